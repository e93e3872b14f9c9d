import { withDeadline } from '../../support/deadline.js';
import { bucketOf, LEADER_BUCKET } from '../../support/buckets.js';
import { ALL_KEYS, type ClaimListener, type KeySet } from '../work-claim.js';
import type { CachedBuckets } from './cached-buckets.js';

/** Runs start while a bucket is `working`, and may still write while it is `finishing`. */
type Stage = 'loading' | 'working' | 'finishing' | 'ended';

/** Buckets that entered a stage together. A step that awaited something applies only to those still in its batch. */
interface Batch {
  readonly stage: Stage;
}

interface HandoverOutcomes {
  onHandedOver(released: readonly number[], busy: readonly number[]): void;
  /** These stay at work here, so others must move in their place. */
  onKept(buckets: readonly number[]): void;
}

/** The milliseconds that aborted runs get to return. The bucket of one that takes longer does not move. */
const ABORT_GRACE = 1000;

/** Takes each bucket that this replica holds through its stages, and tells the controllers. */
export class Handovers {
  readonly dividedListeners = new Set<ClaimListener>();
  readonly leaderListeners = new Set<ClaimListener>();
  readonly #batches = new Map<number, Batch>();
  #abortedRunsEnded: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly cached: CachedBuckets,
    /** How long runs get to finish. */
    private readonly timeout: number,
    private readonly outcomes: HandoverOutcomes,
  ) {}

  mayStart(bucket: number): boolean {
    return this.#batches.get(bucket)?.stage === 'working';
  }

  mayWrite(bucket: number): boolean {
    const stage = this.#batches.get(bucket)?.stage;
    return stage === 'working' || stage === 'finishing';
  }

  /** Brings the stages in line with what the protocol says. */
  follow(held: ReadonlySet<number>, surplus: ReadonlySet<number>): void {
    const lost = [...this.#batches.keys()].filter((bucket) => !held.has(bucket));
    if (lost.length > 0) this.#lose(lost);
    const isLeaving = (bucket: number) => ['finishing', 'ended'].includes(this.#batches.get(bucket)?.stage ?? '');
    const due = [...surplus].filter((bucket) => !isLeaving(bucket));
    const kept = this.#keep(due);
    if (due.length > kept.length) void this.#handOver(due.filter((bucket) => !kept.includes(bucket)));
    const gained = [...held].filter((bucket) => !this.#batches.has(bucket));
    if (gained.length > 0) void this.#takeOn(gained);
  }

  /** Calls the listeners that have primaries in these buckets. */
  tell<T>(buckets: readonly number[], call: (listener: ClaimListener, keys: KeySet) => T): T[] {
    const set = new Set(buckets);
    const toLeader = set.delete(LEADER_BUCKET) ? [...this.leaderListeners] : [];
    const toDivided = set.size > 0 ? [...this.dividedListeners] : [];
    return [
      ...toLeader.map((listener) => call(listener, ALL_KEYS)),
      ...toDivided.map((listener) => call(listener, (key) => set.has(bucketOf(key)))),
    ];
  }

  async #takeOn(buckets: readonly number[]): Promise<void> {
    const remaining = this.#enter(buckets, 'loading');
    // A write through an injected Client names no key, so it is let through again once any bucket is working.
    await Promise.all([this.cached.add(buckets), this.#abortedRunsEnded]);
    this.#work(remaining());
  }

  #work(buckets: readonly number[]): void {
    this.#enter(buckets, 'working');
    this.tell(buckets, (listener, keys) => listener.onGained(keys));
  }

  /** Takes the buckets that hold a key to keep out of the surplus, and gives them. */
  #keep(buckets: readonly number[]): number[] {
    if (buckets.length === 0) return [];
    const keys = [...this.dividedListeners].flatMap((listener) => listener.keysToKeep?.() ?? []);
    const needed = new Set(keys.map(bucketOf));
    const kept = buckets.filter((bucket) => needed.has(bucket));
    this.outcomes.onKept(kept);
    return kept;
  }

  async #handOver(buckets: readonly number[]): Promise<void> {
    const remaining = this.#enter(
      buckets.filter((bucket) => this.mayWrite(bucket)),
      'finishing',
    );
    const unstarted = this.#enter(
      buckets.filter((bucket) => !this.mayWrite(bucket)),
      'ended',
    );
    await this.#runsEnded(buckets, this.timeout);
    this.#work(this.#keep(remaining()));
    const finished = [...remaining(), ...unstarted()];
    const stillHeld = this.#enter(finished, 'ended');
    this.#abort(finished, 'its primary moves to another replica');
    // A run that goes on can still write through a Client, which names no key, or to an outside system.
    const hasEnded = await Promise.all(finished.map((bucket) => this.#runsEnded([bucket], ABORT_GRACE)));
    const busy = new Set(finished.filter((_, index) => !hasEnded[index]));
    const held = stillHeld();
    for (const bucket of held) this.#batches.delete(bucket);
    this.outcomes.onHandedOver(
      held.filter((bucket) => !busy.has(bucket)),
      held.filter((bucket) => busy.has(bucket)),
    );
  }

  #lose(buckets: readonly number[]): void {
    for (const bucket of buckets) this.#batches.delete(bucket);
    this.#abort(buckets, 'the lease was lost');
    const ended = this.#runsEnded(buckets, this.timeout);
    this.#abortedRunsEnded = this.#abortedRunsEnded.then(() => ended);
  }

  #abort(buckets: readonly number[], why: string): void {
    this.tell(buckets, (listener, keys) => listener.onLost(keys, why));
    this.cached.remove(buckets);
  }

  /** Gives false after the timeout, since a run may ignore its signal. */
  #runsEnded(buckets: readonly number[], timeout: number): Promise<boolean> {
    const ended = () => Promise.all(this.tell(buckets, async (listener, keys) => listener.runsEnded?.(keys)));
    return withDeadline(timeout, 'handing over', ended).then(
      () => true,
      () => false,
    );
  }

  /** Gives a function that lists those of the buckets which have not moved on since. */
  #enter(buckets: readonly number[], stage: Stage): () => number[] {
    const batch = { stage };
    for (const bucket of buckets) this.#batches.set(bucket, batch);
    return () => buckets.filter((bucket) => this.#batches.get(bucket) === batch);
  }
}
