import { systemClock } from '../../support/clock.js';
import type { ItemResult } from '../steps.js';

const FRESH_FOR = 5000;

/**
 * Remembers the last sync of each shared object, if it read all the owners and wrote nothing, as when it failed.
 * Each owner reuses that result once. Otherwise each of a thousand owners would start a sync that reads all the others.
 */
export class ReusableResults<SyncResult extends ItemResult> {
  readonly #last = new Map<string, { result: SyncResult; at: number; seenBy: Set<string> }>();
  /** The keys being synced whose object and contributions have not changed since the sync began. */
  readonly #undisturbed = new Set<string>();

  begin(key: string): void {
    this.#undisturbed.add(key);
  }

  end(key: string, result: SyncResult): void {
    if (!this.#undisturbed.delete(key) || result.action) this.#last.delete(key);
    else this.#last.set(key, { result, at: systemClock.now(), seenBy: new Set() });
  }

  forget(key: string): void {
    this.#undisturbed.delete(key);
    this.#last.delete(key);
  }

  /** Gives nothing to an owner that has had the result already, so that its retry is a real one. */
  unseenBy(owner: string, key: string): SyncResult | undefined {
    const last = this.#last.get(key);
    return last && !last.seenBy.has(owner) && systemClock.now() - last.at < FRESH_FOR ? last.result : undefined;
  }

  markSeen(owner: string, key: string): void {
    this.#last.get(key)?.seenBy.add(owner);
  }
}
