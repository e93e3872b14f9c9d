import { jittered } from '../support/backoff.js';
import { pause, systemClock, type Cancel, type Clock } from '../support/clock.js';
import { messageOf, StartupError } from '../support/errors.js';
import type { Logger } from '../telemetry/logger.js';
import { LeaseLock, type LeaseLockOptions } from './lease-lock.js';
import { longestElapsed, type Moment, momentOn } from './moment.js';

export interface LeaderElectorOptions extends LeaseLockOptions {
  readonly log: Logger;
  readonly clock?: Clock | undefined;
  /** The longest time between two looks at the lease, in milliseconds. */
  readonly retryPeriod: number;
  onStarted(): void;
  /** Follows each `onStarted`, whether the lease was lost or `stop` was called. */
  onStopped(): void;
}

/** A write was held back, because another replica may be leading. */
export class NotLeaderError extends Error {
  override readonly name = 'NotLeaderError';
}

export const LONGEST_RELEASE = 3000;

/** Competes for a Lease until it is stopped. A leader that loses the lease becomes a candidate again. */
export class LeaderElector {
  readonly #clock: Clock;
  readonly #lock: LeaseLock;
  readonly #lease: string;
  readonly #stopping = new AbortController();
  readonly #firstTry = new AbortController();
  /** When the last successful claim was sent. Absent unless we lead. */
  #renewed: Moment | undefined;
  #cancelExpiry: Cancel | undefined;
  #problem: string | undefined;
  #rival: string | undefined;
  #running: Promise<void> | undefined;
  #stopped: Promise<void> | undefined;

  constructor(private readonly options: LeaderElectorOptions) {
    const { leaseDuration, renewDeadline, retryPeriod } = options;
    if (!(retryPeriod > 0 && retryPeriod < renewDeadline && renewDeadline < leaseDuration)) {
      const given = `${retryPeriod} ms, ${renewDeadline} ms and ${leaseDuration} ms`;
      throw new StartupError(`Leader election needs 0 < retryPeriod < renewDeadline < leaseDuration, not ${given}.`);
    }
    this.#clock = options.clock ?? systemClock;
    this.#lock = new LeaseLock(options, this.#clock);
    this.#lease = `${options.namespace}/${options.name}`;
  }

  get isLeader(): boolean {
    return this.#renewed !== undefined && this.#timeLeft(this.#renewed) > 0;
  }

  /** Aborts when the first attempt to take the lease has ended. */
  get firstTryEnded(): AbortSignal {
    return this.#firstTry.signal;
  }

  /** Why the lease cannot be read or written. Being a standby is no problem. */
  get problem(): string | undefined {
    return this.#problem;
  }

  /** Steps down if the last renewal is too old. */
  noticeExpiry(): void {
    if (!this.isLeader) this.#lose('it was not renewed in time');
  }

  /** Throws once the lease may have expired. It reads the clocks and not a flag, so it holds after a freeze too. */
  assertLeading(): void {
    if (this.isLeader) return;
    // The timer may not have fired yet, and code that catches the refusal should find its signal aborted.
    this.noticeExpiry();
    throw new NotLeaderError(`Not written: this replica does not hold the lease ${this.#lease}.`);
  }

  start(): void {
    this.#running ??= this.#run();
  }

  /** Stops leading, then frees the lease for a standby. It never rejects, and takes at most three seconds. */
  stop(): Promise<void> {
    return (this.#stopped ??= this.#stop());
  }

  async #stop(): Promise<void> {
    const { log } = this.options;
    this.#stopping.abort();
    this.#stepDown();
    await this.#running;
    const deadline = new AbortController();
    const cancel = this.#clock.after(LONGEST_RELEASE, () => deadline.abort(new Error('no answer in time')));
    try {
      if (await this.#lock.release(deadline.signal)) log.info(`Released the lease ${this.#lease}`);
    } catch (error) {
      log.warn(`Cannot release the lease ${this.#lease}, so a standby must wait for it to expire: ${messageOf(error)}`);
    } finally {
      cancel();
    }
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      const next = this.#clock.now() + jittered(this.options.retryPeriod);
      await this.#tryToHold(signal);
      this.#firstTry.abort();
      const { remaining } = this.#lock;
      const wait = Math.min(next - this.#clock.now(), remaining > 0 ? remaining : Infinity);
      await pause(Math.max(wait, 0), signal, this.#clock);
    }
  }

  async #tryToHold(signal: AbortSignal): Promise<void> {
    this.noticeExpiry();
    let sent = momentOn(this.#clock);
    try {
      const isOurs = await this.#lock.claim(signal, () => (sent = momentOn(this.#clock)));
      if (signal.aborted) return;
      this.#problem = undefined;
      // A gap in leadership is reported even if nobody used it, since writes were refused during it.
      this.noticeExpiry();
      if (isOurs) this.#lead(sent);
    } catch (error) {
      if (signal.aborted) return;
      const problem = this.#lock.requests.explain(error);
      if (problem !== this.#problem) this.options.log.warn(problem);
      this.#problem = problem;
    }
    this.#noticeRival();
  }

  #lead(sent: Moment): void {
    const left = this.#timeLeft(sent);
    if (left <= 0) return;
    const isNew = !this.#renewed;
    this.#renewed = sent;
    this.#cancelExpiry?.();
    this.#cancelExpiry = this.#clock.after(left, () => this.#lose('it was not renewed in time'));
    if (!isNew) return;
    this.options.log.info(`Leading, with the lease ${this.#lease}`, { identity: this.options.identity });
    this.#notify('onStarted');
  }

  #noticeRival(): void {
    const { rival } = this.#lock;
    if (rival) this.#lose(`${rival} has taken it`);
    if (rival && rival !== this.#rival) this.options.log.info(`Standing by: ${rival} holds the lease ${this.#lease}`);
    this.#rival = rival;
  }

  #lose(why: string): void {
    if (this.#renewed) this.options.log.warn(`Lost the lease ${this.#lease}: ${why}`);
    this.#stepDown();
  }

  #stepDown(): void {
    if (!this.#renewed) return;
    this.#renewed = undefined;
    this.#cancelExpiry?.();
    this.#notify('onStopped');
  }

  #notify(callback: 'onStarted' | 'onStopped'): void {
    try {
      this.options[callback]();
    } catch (error) {
      this.options.log.error(`Leader election: ${callback} failed: ${messageOf(error)}`);
    }
  }

  #timeLeft(renewed: Moment): number {
    return this.options.renewDeadline - longestElapsed(renewed, momentOn(this.#clock));
  }
}
