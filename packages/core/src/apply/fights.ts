import { type Clock, systemClock } from '../support/clock.js';
import { RecentMap } from '../support/recent-map.js';

const FREE_REPAIRS = 5;
const CALM = 60_000;
const FIRST_DELAY = 1000;
const LONGEST_DELAY = 30_000;
const MOST_OBJECTS = 1000;

interface Bout {
  readonly hash: string;
  readonly since: number;
  repairs: number;
  lastRepair: number;
}

/** Slows down repairs of an object that another party keeps changing back. */
export class Fights {
  readonly #bouts = new RecentMap<Bout>(MOST_OBJECTS);

  constructor(private readonly clock: Clock = systemClock) {}

  /** How long a repair must wait. A new desired state never waits. */
  delay(key: string, hash: string): number {
    const bout = this.#current(key, hash);
    if (!bout || bout.repairs < FREE_REPAIRS) return 0;
    const gap = Math.min(FIRST_DELAY * 2 ** (bout.repairs - FREE_REPAIRS), LONGEST_DELAY);
    return Math.max(0, bout.lastRepair + gap - this.clock.now());
  }

  repaired(key: string, hash: string): void {
    const now = this.clock.now();
    const bout = this.#current(key, hash) ?? { hash, since: now, repairs: 0, lastRepair: now };
    bout.repairs++;
    bout.lastRepair = now;
    this.#bouts.set(key, bout);
  }

  /** A few repairs within a minute begin a fight, and a minute with none ends it. */
  #current(key: string, hash: string): Bout | undefined {
    const bout = this.#bouts.get(key);
    if (bout?.hash !== hash) return undefined;
    return this.clock.now() - (bout.repairs < FREE_REPAIRS ? bout.since : bout.lastRepair) < CALM ? bout : undefined;
  }
}
