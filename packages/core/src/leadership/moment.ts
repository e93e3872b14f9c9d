import type { Clock } from '../support/clock.js';

/** One instant on two clocks. */
export interface Moment {
  readonly monotonic: number;
  readonly wall: number;
}

export function momentOn(clock: Clock): Moment {
  return { monotonic: clock.now(), wall: Date.now() };
}

/** The longer of the two readings, since the monotonic clock stands still while the machine is suspended. */
export function longestElapsed(since: Moment, now: Moment): number {
  return Math.max(now.monotonic - since.monotonic, now.wall - since.wall);
}
