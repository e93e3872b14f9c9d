import { backoffDelay, jittered } from '../../support/backoff.js';
import { type Cancel, pause, systemClock } from '../../support/clock.js';
import { withDeadline } from '../../support/deadline.js';
import { messageOf } from '../../support/errors.js';
import type { Logger } from '../../telemetry/logger.js';
import { LONGEST_RELEASE } from '../leader-election.js';
import type { LeaseRequestOptions } from '../lease-requests.js';
import { momentOn } from '../moment.js';
import { type Obstacle, type ProtocolSettings, ShardProtocol } from './protocol.js';
import { SharedLease } from './shared-lease.js';
import type { ForwardedTrigger } from './table.js';
import { watchVacancies } from './vacancy-watch.js';

export interface MembershipOptions extends ProtocolSettings, LeaseRequestOptions {
  readonly log: Logger;
}

export interface MembershipListener {
  /** The held buckets or the surplus may have changed. */
  onChange(): void;
  onTriggers(triggers: readonly ForwardedTrigger[]): void;
}

const now = () => momentOn(systemClock);

/** Runs the protocol against the API server: reads the Lease twice in each retry period, and writes it when that is due. */
export class Membership {
  readonly protocol: ShardProtocol;
  /** Why the Lease cannot be read or written. */
  problem: string | undefined;
  /** Why this replica takes no part, which does not keep it from being ready: a rollout has to go on. */
  waiting: string | undefined;
  readonly #lease: SharedLease;
  readonly #stopping = new AbortController();
  #hurry = new AbortController();
  #cancelExpiry: Cancel | undefined;
  #running: Promise<unknown> | undefined;

  constructor(
    private readonly options: MembershipOptions,
    private readonly listener: MembershipListener,
  ) {
    this.protocol = new ShardProtocol(options);
    this.#lease = new SharedLease(options);
  }

  /** It reads the clocks and not a flag, so it holds after a freeze too. */
  get isRenewed(): boolean {
    return this.protocol.timeLeft(now()) > 0;
  }

  start(): void {
    const watching = () => watchVacancies(this.options, this.#stopping.signal, () => void this.#hurryInTurn());
    this.#running ??= Promise.all([this.#run(), watching()]);
  }

  /** Brings the next read and write forward, since there is news. */
  hurry(): void {
    this.#hurry.abort();
  }

  /** Gives up all buckets if the last renewal is too old. */
  noticeExpiry(): void {
    if (this.isRenewed || this.protocol.held.size === 0) return;
    this.options.log.warn('Lost all primaries: the lease was not renewed in time');
    this.protocol.expire(now());
    this.listener.onChange();
  }

  /** Sends nothing more, so that others must wait for our row to expire. */
  abandon(): void {
    this.#stopping.abort();
    this.hurry();
    this.#cancelExpiry?.();
  }

  /** Removes our row. It never rejects, and takes at most three seconds. */
  async leave(): Promise<void> {
    const wasRunning = this.#running !== undefined && !this.#stopping.signal.aborted;
    this.abandon();
    await this.#running;
    if (!wasRunning) return;
    await withDeadline(LONGEST_RELEASE, 'leaving', (signal) => this.#removeRow(signal)).catch((error: unknown) =>
      this.options.log.warn(
        `Cannot hand over, so other replicas must wait for the lease to expire: ${messageOf(error)}`,
      ),
    );
  }

  /** All replicas hear of a vacancy at once, and the more of them there are, the more writes would collide. */
  async #hurryInTurn(): Promise<void> {
    const rivals = Math.max(this.protocol.table.rows.length - 2, 0);
    await pause(this.options.retryPeriod * Math.min(rivals / 20, 0.5) * Math.random(), this.#stopping.signal);
    this.hurry();
  }

  async #removeRow(signal: AbortSignal): Promise<void> {
    for (;;) {
      this.protocol.observe(await this.#lease.read(signal), now());
      const proposal = this.protocol.proposeLeaving(now());
      if (!proposal) return;
      if (await this.#lease.write(proposal.table, signal)) return this.options.log.info('Handed over all primaries');
    }
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    const { retryPeriod } = this.options;
    // A flood of triggers must not flood the server.
    const gap = retryPeriod / 20;
    const backoff = { initialInterval: gap, maxInterval: retryPeriod, multiplier: 3 };
    let lostRaces = 0;
    while (!signal.aborted) {
      const next = systemClock.now() + jittered(retryPeriod / 2);
      this.#hurry = new AbortController();
      const lostRace = await this.#exchange(signal).catch((error: unknown) => this.#report(error));
      lostRaces = lostRace ? lostRaces + 1 : 0;
      // Replicas that collided spread over the whole delay, since quick retries by many would only collide more.
      await pause(lostRace ? backoffDelay(backoff, lostRaces, () => 0) * Math.random() : gap, signal);
      const wait = Math.min(next, this.protocol.nextExpiry(now())) - systemClock.now();
      if (!lostRace && wait > 0) await pause(wait, this.#hurry.signal);
    }
  }

  /** One read, and the write that it calls for. True if another replica wrote in between. */
  async #exchange(signal: AbortSignal): Promise<boolean> {
    const reading = await this.#lease.read(signal);
    this.noticeExpiry();
    this.protocol.observe(reading, now());
    const sent = now();
    const proposal = this.protocol.propose(sent);
    this.listener.onChange();
    this.#noticeObstacle(this.protocol.obstacle);
    if (proposal) {
      this.listener.onTriggers(proposal.received);
      if (!(await this.#lease.write(proposal.table, signal))) return true;
      this.noticeExpiry();
      this.protocol.confirm(proposal, sent, now());
      this.#cancelExpiry?.();
      if (signal.aborted) return false;
      this.#cancelExpiry = systemClock.after(this.protocol.timeLeft(now()) + 1, () => this.noticeExpiry());
      this.listener.onChange();
    }
    if (proposal ?? this.waiting) this.problem = undefined;
    return false;
  }

  #noticeObstacle(obstacle: Obstacle | undefined): void {
    const waiting = obstacle && this.#describe(obstacle);
    if (waiting && waiting !== this.waiting) this.options.log.warn(waiting);
    this.waiting = waiting;
  }

  #describe(obstacle: Obstacle): string {
    const { namespace, name, undivided } = this.options;
    if ('unshardedHolder' in obstacle)
      return `Waiting: ${obstacle.unshardedHolder} holds the lease ${namespace}/${name} without sharding, and does all the work.`;
    const list = (kinds: readonly string[]) => kinds.join(', ') || 'no kind';
    return (
      `Waiting until the other replicas stop: they keep ${list(obstacle.otherUndivided)} on the leader, ` +
      `and this one would keep ${list(undivided)} there.`
    );
  }

  #report(error: unknown): false {
    const problem = this.#lease.requests.explain(error);
    if (this.#stopping.signal.aborted) return false;
    if (problem !== this.problem) this.options.log.warn(problem);
    this.problem = problem;
    return false;
  }
}
