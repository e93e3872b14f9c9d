import { Fifo } from './fifo.js';

/** Bounds how many tasks run at once. The rest wait in order. */
export class Semaphore {
  readonly #waiting = new Fifo<() => void>();
  #free: number;

  constructor(limit: number) {
    this.#free = limit;
  }

  async run<T>(task: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await task();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    }
  }
}

/** Runs a task for each item, at most `limit` at once, and gives the results in order. */
export function mapBounded<T, U>(items: readonly T[], limit: number, task: (item: T) => Promise<U>): Promise<U[]> {
  if (items.length <= limit) return Promise.all(items.map((item) => task(item)));
  const semaphore = new Semaphore(limit);
  return Promise.all(items.map((item) => semaphore.run(() => task(item))));
}
