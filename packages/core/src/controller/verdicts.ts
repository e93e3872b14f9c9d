import type { KubernetesObject } from '../resource/object.js';
import type { Verdict } from './status.js';
import type { TriggerReason } from '../dependents/trigger-reason.js';

/** One of the controllers that write the conditions of a kind. */
export interface Voter {
  readonly name: string;
  isQueued(key: string): boolean;
  trigger(key: string, reason: TriggerReason): void;
}

interface VoterState {
  /** The latest verdict on each primary. */
  readonly votes: Map<string, Verdict & { readonly uid: string }>;
  /** Primaries whose run has begun, and has no verdict yet. */
  readonly undecided: Set<string>;
}

/** A primary has one `Ready` condition, however many controllers its kind has. This joins their verdicts: the worst wins. */
export class Verdicts {
  /** In the order of registration, so that the result does not depend on who ran last. */
  readonly #voters = new Map<Voter, VoterState>();

  get isEmpty(): boolean {
    return this.#voters.size === 0;
  }

  join(voter: Voter): void {
    this.#voters.set(voter, { votes: new Map(), undecided: new Set() });
  }

  runStarted(voter: Voter, key: string): void {
    this.#stateOf(voter)?.undecided.add(key);
  }

  runEnded(voter: Voter, key: string): void {
    this.#stateOf(voter)?.undecided.delete(key);
  }

  record(voter: Voter, key: string, { metadata: { uid } }: KubernetesObject, verdict: Verdict): void {
    this.#stateOf(voter)?.votes.set(key, { ...verdict, uid });
    this.runEnded(voter, key);
  }

  /** What to write now. Nothing while it would be a success that another controller has yet to confirm. */
  joint(key: string, { metadata }: KubernetesObject, own: Verdict): Verdict | undefined {
    if (this.#voters.size < 2) return own;
    const all = [...this.#voters].map(([voter, { votes, undecided }]) => {
      const vote = votes.get(key);
      const isDue = undecided.has(key) || voter.isQueued(key);
      return { isDue, vote: vote?.uid === metadata.uid ? signed(vote, voter.name) : undefined };
    });
    const generation = Math.max(own.generation ?? 0, ...all.map(({ vote }) => vote?.generation ?? 0));
    // A controller with no finalizer has no more to say of a primary that is being deleted.
    const decided = all.filter(
      ({ isDue, vote }) => !isDue || vote?.generation === generation || metadata.deletionTimestamp,
    );
    const votes = decided.flatMap(({ vote }) => vote ?? []);
    const failed = votes.find(({ failure }) => failure?.isTerminal) ?? votes.find(({ failure }) => failure);
    if (!failed && decided.length < all.length) return undefined;
    const worst = failed ?? votes.find(isUnready) ?? votes.find(({ ready }) => ready) ?? votes[0];
    return worst && { ...worst, generation };
  }

  forget(voter: Voter, key: string): void {
    this.#stateOf(voter)?.votes.delete(key);
  }

  /** The primary has left one controller's watch. The others may have waited for its verdict, or repeated it. */
  withdraw(voter: Voter, key: string): void {
    if (!this.#stateOf(voter)) return;
    for (const other of this.#voters.keys()) if (other !== voter) other.trigger(key, { leftController: voter.name });
  }

  /** Nothing is kept for the only controller of a kind. */
  #stateOf(voter: Voter): VoterState | undefined {
    return this.#voters.size > 1 ? this.#voters.get(voter) : undefined;
  }
}

function isUnready({ ready, waiting }: Verdict): boolean {
  return ready ? ready.status !== 'True' : waiting !== undefined;
}

function signed({ failure, waiting, ...rest }: Verdict, controller: string): Verdict {
  return {
    ...rest,
    failure: failure && { ...failure, message: `${controller}: ${failure.message}` },
    waiting: waiting && { ...waiting, message: `${controller}: ${waiting.message}` },
  };
}
