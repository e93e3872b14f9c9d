import { pause } from '../support/clock.js';
import { LeaderElector, type LeaderElectorOptions } from './leader-election.js';
import { ALL_KEYS, type ClaimListener, type OperatorClaim, type WorkClaim } from './work-claim.js';

const LONGEST_WAIT_AT_START = 1000;

/** The claim to all keys or none: the leader's, or that of the only replica if there is no election. */
export class Leadership implements OperatorClaim, WorkClaim {
  readonly listeners = new Set<ClaimListener>();
  readonly elector: LeaderElector | undefined;
  isLeader = false;
  #state: 'new' | 'started' | 'stopped' = 'new';

  constructor(election: Omit<LeaderElectorOptions, 'onStarted' | 'onStopped'> | undefined) {
    this.elector =
      election && new LeaderElector({ ...election, onStarted: () => this.#gain(), onStopped: () => this.#lose() });
  }

  ofKind(): WorkClaim {
    return this;
  }

  holdsAny(): boolean {
    return this.isLeader;
  }

  holds(): boolean {
    return this.isLeader;
  }

  noticeExpiry(): void {
    this.elector?.noticeExpiry();
  }

  assertMayWrite(): void {
    if (this.#state === 'stopped') throw new Error('Not written: the operator has stopped.');
    if (this.elector && this.#state === 'new')
      throw new Error('Not written: this replica does not hold the lease yet.');
    this.elector?.assertLeading();
  }

  assertMayWriteAsLeader(): void {
    this.assertMayWrite();
  }

  /** Waits briefly for a free lease, since caches that are filled before the lease is taken are listed twice. */
  async start(stopping: AbortSignal): Promise<void> {
    this.#state = 'started';
    if (!this.elector) return this.#gain();
    this.elector.start();
    await pause(LONGEST_WAIT_AT_START, AbortSignal.any([stopping, this.elector.firstTryEnded]));
  }

  abandon(): void {
    this.#state = 'stopped';
  }

  async stop(): Promise<void> {
    this.#state = 'stopped';
    await this.elector?.stop();
  }

  problems(): string[] {
    return this.elector?.problem ? [this.elector.problem] : [];
  }

  #gain(): void {
    this.isLeader = true;
    for (const listener of this.listeners) listener.onGained(ALL_KEYS);
  }

  #lose(): void {
    this.isLeader = false;
    for (const listener of this.listeners) listener.onLost(ALL_KEYS, 'the lease was lost');
  }
}
