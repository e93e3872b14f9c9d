import type { Awaitable } from './types.js';

/** A part of a running operator. `Runtime` lists them in groups: groups start in order, and stop in reverse. */
export interface Component {
  /** The next group waits for this, so it must return soon after `stopping` aborts. Throwing fails the startup. */
  start?(stopping: AbortSignal): Awaitable<void>;
  /** Finishes its work and frees what it holds. It is called even if `start` was not, and must not reject. */
  stop?(): Awaitable<void>;
  /** Drops its work at once and sends nothing more, as in a crash. `stop` follows. */
  abandon?(): void;
  /** Why it keeps the operator from being ready. */
  problems?(): string[];
}
