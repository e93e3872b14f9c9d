import { type Clock, systemClock } from '../support/clock.js';
import { RecentMap } from '../support/recent-map.js';

const FREE_REPAIRS = 5;
const FIGHT_WINDOW = 60_000;
const FIRST_DELAY = 1000;
const LONGEST_DELAY = 30_000;
const MOST_OBJECTS = 1000;

interface Repairs {
  readonly hash: string;
  readonly since: number;
  count: number;
  lastRepair: number;
}

/** Slows down repairs, which are writes of a desired state that we have written before. */
export class Fights {
  readonly #repairs = new RecentMap<Repairs>(MOST_OBJECTS);

  constructor(private readonly clock: Clock = systemClock) {}

  /** Whether this desired state has been repaired recently. */
  has(key: string, hash: string): boolean {
    return this.#current(key, hash) !== undefined;
  }

  /** How long a repair must wait. A new desired state never waits. */
  delay(key: string, hash: string): number {
    const recent = this.#current(key, hash);
    if (!recent || recent.count < FREE_REPAIRS) return 0;
    const gap = Math.min(FIRST_DELAY * 2 ** (recent.count - FREE_REPAIRS), LONGEST_DELAY);
    return Math.max(0, recent.lastRepair + gap - this.clock.now());
  }

  repaired(key: string, hash: string): void {
    const now = this.clock.now();
    const recent = this.#current(key, hash) ?? { hash, since: now, count: 0, lastRepair: now };
    recent.count++;
    recent.lastRepair = now;
    this.#repairs.set(key, recent);
  }

  /** A few repairs within a minute begin a fight, and a minute with none ends it. */
  #current(key: string, hash: string): Repairs | undefined {
    const recent = this.#repairs.get(key);
    if (recent?.hash !== hash) return undefined;
    return this.clock.now() - (recent.count < FREE_REPAIRS ? recent.since : recent.lastRepair) < FIGHT_WINDOW
      ? recent
      : undefined;
  }
}
