import type { Component } from '../support/component.js';
import { LeaderElector, type LeaderElectorOptions } from './leader-election.js';

/** Some keys of primaries, given as a test, since it covers primaries that do not exist yet. */
export type KeySet = (key: string) => boolean;
export const ALL_KEYS: KeySet = () => true;

/** It is told after the claim has changed, so `holds` gives the new answer. */
export interface ClaimListener {
  onGained(keys: KeySet): void;
  /** Another replica may hold them already, so their runs must be aborted. */
  onLost(keys: KeySet, why: string): void;
}

/** This replica's right to work on primaries, by their key. No two replicas hold a key at once. */
export interface WorkClaim extends Component {
  readonly listeners: Set<ClaimListener>;
  readonly holdsAny: boolean;
  /** Whether a run of this primary may start here. */
  holds(key: string): boolean;
  /** Throws unless a write for this primary may be sent at this instant. With no key, the write is for no one primary. */
  assertMayWrite(key: string | undefined): void;
}

/** The claim to all keys or none: the leader's, or that of the only replica if there is no election. */
export class Leadership implements WorkClaim {
  readonly listeners = new Set<ClaimListener>();
  readonly elector: LeaderElector | undefined;
  holdsAny = false;
  #state: 'new' | 'started' | 'stopped' = 'new';

  constructor(election: Omit<LeaderElectorOptions, 'onStarted' | 'onStopped'> | undefined) {
    this.elector =
      election && new LeaderElector({ ...election, onStarted: () => this.#gain(), onStopped: () => this.#lose() });
  }

  holds(): boolean {
    return this.holdsAny;
  }

  assertMayWrite(): void {
    if (this.#state === 'stopped') throw new Error('Not written: the operator has stopped.');
    if (this.elector && this.#state === 'new')
      throw new Error('Not written: this replica does not hold the lease yet.');
    this.elector?.assertLeading();
  }

  start(): void {
    this.#state = 'started';
    if (this.elector) this.elector.start();
    else this.#gain();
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
    this.holdsAny = true;
    for (const listener of this.listeners) listener.onGained(ALL_KEYS);
  }

  #lose(): void {
    this.holdsAny = false;
    for (const listener of this.listeners) listener.onLost(ALL_KEYS, 'the lease was lost');
  }
}
