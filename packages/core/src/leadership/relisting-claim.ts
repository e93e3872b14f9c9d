import type { CacheView } from '../cache/cache-view.js';
import type { Informer } from '../cache/informer.js';
import { parseKey } from '../resource/object.js';
import type { ClaimListener, KeySet, Placement, WorkClaim } from './work-claim.js';

/** Gained keys that wait for a list. */
interface Wait {
  readonly keys: KeySet;
}

export const STILL_LISTING = 'This replica has just taken it over, and is still listing. Ask again in a few seconds.';

/**
 * The claim to one kind, as its controllers see it. A cache that was filled before a key was gained may lag behind the
 * former holder, and a run from it would undo that holder's work, or revive what it has cleaned up. So the key is held
 * only once such caches have been listed again.
 */
export class RelistingClaim implements WorkClaim {
  readonly listeners = new Set<ClaimListener>();
  /** The caches that keep all primaries, whoever holds them. */
  readonly warmCaches = new Set<CacheView>();
  readonly shares: WorkClaim['shares'];
  readonly #waits = new Set<Wait>();
  #isAtWork = false;
  #attempts: Promise<unknown> = Promise.resolve();

  constructor(private readonly claim: WorkClaim) {
    this.shares = claim.shares;
    claim.listeners.add({
      onGained: (keys) => this.#gain(keys),
      onLost: (keys, why) => this.#lose(keys, why),
      runsEnded: async (keys) => void (await Promise.all([...this.listeners].map((each) => each.runsEnded?.(keys)))),
      onForwarded: (kind, keys) => this.listeners.forEach((each) => each.onForwarded?.(kind, keys)),
    });
  }

  holdsAny(): boolean {
    return this.#isAtWork && this.claim.holdsAny();
  }

  holds(key: string): boolean {
    return this.claim.holds(key) && !this.#isWaiting(key);
  }

  isListing(key: string): boolean {
    return this.claim.isListing?.(key) ?? false;
  }

  assertMayWrite(key: string): void {
    this.claim.assertMayWrite(key);
  }

  forward(key: string): boolean {
    return this.claim.forward?.(key) ?? false;
  }

  placementOf(key: string): Placement | undefined {
    const placement = this.claim.placementOf?.(key);
    return placement && this.claim.holds(key) && this.#isWaiting(key)
      ? { ...placement, waiting: STILL_LISTING }
      : placement;
  }

  /** Resolves when the lists for the gains so far have ended, or have failed once. */
  async relisted(): Promise<void> {
    await this.#attempts;
  }

  #isWaiting(key: string): boolean {
    return this.#waits.size > 0 && [...this.#waits].some(({ keys }) => keys(key));
  }

  #gain(keys: KeySet): void {
    const informers = new Set([...this.warmCaches].flatMap((view) => view.informers()));
    if (informers.size === 0) return this.#start(keys);
    const attempt = this.#startAfter(keys, () => Promise.all([...informers].map((each) => this.#relist(each, keys))));
    this.#attempts = Promise.all([attempt, this.#attempts]).then(() => {});
  }

  /** A namespace that cannot be listed waits on by itself, so that it does not hold up the others. */
  async #relist(informer: Informer, keys: KeySet): Promise<void> {
    await informer.listAgain();
    const { state, selection } = informer;
    if (state === 'synced') return;
    const isInScope = (key: string) => !selection.namespace || parseKey(key).namespace === selection.namespace;
    void this.#startAfter(
      (key) => keys(key) && isInScope(key),
      () => informer.nextList(),
    );
  }

  async #startAfter(keys: KeySet, list: () => Promise<unknown>): Promise<void> {
    const wait = { keys };
    this.#waits.add(wait);
    await list();
    if (this.#waits.delete(wait) && this.claim.holdsAny()) this.#start((key) => keys(key) && this.holds(key));
  }

  #start(keys: KeySet): void {
    this.#isAtWork = true;
    for (const listener of this.listeners) listener.onGained(keys);
  }

  #lose(keys: KeySet, why: string): void {
    if (!this.claim.holdsAny()) {
      this.#isAtWork = false;
      this.#waits.clear();
    }
    for (const listener of this.listeners) listener.onLost(keys, why);
  }
}
