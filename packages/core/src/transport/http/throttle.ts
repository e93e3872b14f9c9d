import { systemClock, type Cancel, type Clock } from '../../support/clock.js';

/** Admits requests in order: so many at once and, if a rate is set, so many a second after a second's burst. */
export class Throttle {
  readonly #waiting = new Set<() => void>();
  #active = 0;
  #tokens = Infinity;
  #filledAt: number;
  #cancelTimer: Cancel | undefined;

  constructor(
    private readonly mostActive: number,
    private readonly perSecond?: number,
    private readonly clock: Clock = systemClock,
  ) {
    this.#filledAt = clock.now();
  }

  get active(): number {
    return this.#active;
  }

  /** Takes a place if one is free now. Give it back with `leave`. */
  tryEnter(): boolean {
    return this.#waiting.size === 0 && this.#take();
  }

  /** Calls back once a place has been taken for the caller. */
  enqueue(admit: () => void): Cancel {
    this.#waiting.add(admit);
    this.#drain();
    return () => {
      this.#waiting.delete(admit);
      if (this.#waiting.size > 0) return;
      this.#cancelTimer?.();
      this.#cancelTimer = undefined;
    };
  }

  leave(): void {
    this.#active--;
    if (this.#waiting.size > 0) this.#drain();
  }

  #take(): boolean {
    if (this.#active >= this.mostActive) return false;
    if (this.perSecond) {
      const now = this.clock.now();
      const earned = ((now - this.#filledAt) * this.perSecond) / 1000;
      this.#tokens = Math.min(this.#tokens + earned, Math.max(this.perSecond, 1));
      this.#filledAt = now;
      if (this.#tokens < 1) return false;
      this.#tokens--;
    }
    this.#active++;
    return true;
  }

  #drain(): void {
    for (const admit of this.#waiting) {
      if (!this.#take()) break;
      this.#waiting.delete(admit);
      admit();
    }
    if (this.#waiting.size === 0 || !this.perSecond || this.#active >= this.mostActive) return;
    this.#cancelTimer ??= this.clock.after(Math.ceil(((1 - this.#tokens) * 1000) / this.perSecond), () => {
      this.#cancelTimer = undefined;
      this.#drain();
    });
  }
}
