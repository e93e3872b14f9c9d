import type { CacheView } from '../cache/cache-view.js';
import type { Informer } from '../cache/informer.js';
import { parseKey } from '../resource/object.js';
import { withDeadline } from '../support/deadline.js';
import type { ClaimListener, KeySet, Placement, WorkClaim } from './work-claim.js';

/** Gained keys that wait for a list. */
interface Wait {
  readonly keys: KeySet;
}

/** The milliseconds for which a slow list holds up the other namespaces and controllers of its kind. */
const LONGEST_JOINT_WAIT = 5000;

/**
 * One controller's claim. A cache that was filled before a key was gained may lag behind the former holder, and a run
 * from it would undo that holder's work, or revive what it has cleaned up. So the key is held only once such a cache
 * has been listed again.
 */
export class RelistingClaim {
  /** The controller, once it runs. */
  listener: Required<ClaimListener> | undefined;
  readonly shares: WorkClaim['shares'];
  readonly #waits = new Set<Wait>();
  #ownCache: CacheView | undefined;
  #isAtWork = false;
  #jointWaits: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly claim: WorkClaim,
    /** Those of all controllers of the kind. They join their verdicts, so they start together if they can. */
    private readonly cachesOfKind: Set<CacheView>,
  ) {
    this.shares = claim.shares;
    claim.listeners.add({
      onGained: (keys) => this.#gain(keys),
      onLost: (keys, why) => this.#lose(keys, why),
      runsEnded: async (keys) => this.listener?.runsEnded(keys),
      keysToKeep: () => this.listener?.keysToKeep() ?? [],
      onForwarded: (kind, keys) => this.listener?.onForwarded(kind, keys),
    });
  }

  /** Names the controller's cache, if that keeps all primaries, whoever holds them. */
  relistAtGains(primaries: CacheView): void {
    this.#ownCache = primaries;
    this.cachesOfKind.add(primaries);
  }

  holdsAny(): boolean {
    return this.#isAtWork && this.claim.holdsAny();
  }

  holds(key: string): boolean {
    return this.claim.holds(key) && !this.#isWaiting(key);
  }

  /** Whether the key is this replica's, and is held as soon as a list has ended. */
  isRelisting(key: string): boolean {
    return this.#isWaiting(key) && this.claim.holds(key);
  }

  isFinishing(key: string): boolean {
    return this.claim.isFinishing?.(key) ?? false;
  }

  isListing(key: string): boolean {
    return this.claim.isListing?.(key) ?? false;
  }

  noticeExpiry(): void {
    this.claim.noticeExpiry();
  }

  forward(key: string): boolean {
    return this.claim.forward?.(key) ?? false;
  }

  placementOf(key: string): Placement | undefined {
    return this.claim.placementOf?.(key);
  }

  /** Resolves when the lists for the gains so far have ended, have failed once, or have proved slow. */
  async relisted(): Promise<void> {
    await this.#jointWaits;
  }

  #isWaiting(key: string): boolean {
    return this.#waits.size > 0 && [...this.#waits].some(({ keys }) => keys(key));
  }

  #gain(keys: KeySet): void {
    const informers = [...this.cachesOfKind].flatMap((view) => view.informers());
    if (informers.length === 0) return this.#start(keys);
    const started = this.#startAfter(keys, () => this.#relist(informers, keys));
    this.#jointWaits = this.#jointWaits.then(() => started);
  }

  /** A namespace whose list fails or is slow is left waiting by itself. */
  async #relist(informers: readonly Informer[], keys: KeySet): Promise<void> {
    const own = this.#ownCache?.informers() ?? [];
    const unlisted = new Map(own.map((each) => [each, each.listUntilSuccess().then(() => void unlisted.delete(each))]));
    const attempts = () => Promise.all(informers.map((informer) => informer.listAgain()));
    await withDeadline(LONGEST_JOINT_WAIT, 'listing', attempts).catch(() => {});
    for (const [{ selection }, listed] of unlisted) {
      const isInScope = (key: string) => !selection.namespace || parseKey(key).namespace === selection.namespace;
      void this.#startAfter(
        (key) => keys(key) && isInScope(key),
        () => listed,
      );
    }
  }

  async #startAfter(keys: KeySet, list: () => Promise<unknown>): Promise<void> {
    const wait = { keys };
    this.#waits.add(wait);
    await list();
    if (this.#waits.delete(wait) && this.claim.holdsAny()) this.#start((key) => keys(key) && this.holds(key));
  }

  #start(keys: KeySet): void {
    this.#isAtWork = true;
    this.listener?.onGained(keys);
  }

  #lose(keys: KeySet, why: string): void {
    if (!this.claim.holdsAny()) {
      this.#isAtWork = false;
      this.#waits.clear();
    }
    this.listener?.onLost(keys, why);
  }
}
