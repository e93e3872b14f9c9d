import { systemClock } from '../../support/clock.js';
import type { ItemResult } from '../steps.js';

const FRESH_FOR = 5000;

/**
 * Rounds that read all of an object's owners and wrote nothing, such as those that failed.
 * Each owner may take such a result once. Else a thousand owners would each read all the others.
 */
export class IdleRounds<Round extends ItemResult> {
  readonly #last = new Map<string, { round: Round; at: number; told: Set<string> }>();
  /** Rounds in progress whose object and contributions have not changed since they began. */
  readonly #undisturbed = new Set<string>();

  begin(key: string): void {
    this.#undisturbed.add(key);
  }

  end(key: string, round: Round): void {
    if (!this.#undisturbed.delete(key) || round.action) this.#last.delete(key);
    else this.#last.set(key, { round, at: systemClock.now(), told: new Set() });
  }

  forget(key: string): void {
    this.#undisturbed.delete(key);
    this.#last.delete(key);
  }

  /** Gives nothing to an owner that has had the result already, so that its retry is a real one. */
  newTo(owner: string, key: string): Round | undefined {
    const last = this.#last.get(key);
    return last && !last.told.has(owner) && systemClock.now() - last.at < FRESH_FOR ? last.round : undefined;
  }

  told(owner: string, key: string): void {
    this.#last.get(key)?.told.add(owner);
  }
}
