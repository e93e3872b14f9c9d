export type Cancel = () => void;

/** Monotonic time and timers. Scheduling code takes one, so that tests can run it on a paused clock. */
export interface Clock {
  now(): number;
  after(milliseconds: number, action: () => void): Cancel;
}

/** Node.js fires a longer timer at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => performance.now(),
  after(milliseconds, action) {
    // Whole milliseconds, because Node.js keeps one list per distinct duration.
    const timer = setTimeout(action, Math.min(Math.ceil(milliseconds), LONGEST_TIMER));
    return () => clearTimeout(timer);
  },
};

/** Resolves after the time, or as soon as the signal aborts. It never rejects. */
export function pause(milliseconds: number, signal?: AbortSignal, clock = systemClock): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const cancel = clock.after(milliseconds, finish);
    signal?.addEventListener('abort', finish);
    function finish(): void {
      cancel();
      signal?.removeEventListener('abort', finish);
      resolve();
    }
  });
}

/** Now, in whole seconds, as the server stores times. */
export function timestamp(): string {
  return `${new Date().toISOString().slice(0, 19)}Z`;
}
