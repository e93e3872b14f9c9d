import { nameOf } from '../config/names.js';
import { messageOf } from '../support/errors.js';

/** The instances that an operator disposes of when it stops. */
export class Disposables {
  /** Each instance with the values that it took, in the order in which they were built. */
  readonly #built = new Map<unknown, readonly unknown[]>();
  readonly #exempt = new Set<unknown>();

  add(instance: unknown, dependencies: readonly unknown[]): void {
    if (!this.#built.has(instance) && !this.#exempt.has(instance)) this.#built.set(instance, dependencies);
  }

  /** Marks values that belong to someone else, with all that was built for them. Gives those that were listed here. */
  release(...values: unknown[]): unknown[] {
    return values.flatMap((value) => {
      this.#exempt.add(value);
      const dependencies = this.#built.get(value);
      this.#built.delete(value);
      return dependencies ? [value, ...this.release(...dependencies)] : [];
    });
  }

  /** Calls each `dispose()`, last built first. A failure stops no other, and is thrown at the end. */
  async dispose(): Promise<void> {
    const built = [...this.#built.keys()].reverse() as ({ dispose?: unknown } | undefined)[];
    this.#built.clear();
    const failures: Error[] = [];
    for (const service of built) {
      try {
        if (typeof service?.dispose === 'function') await service.dispose();
      } catch (cause) {
        failures.push(new Error(`${nameOf(service?.constructor)}.dispose() failed: ${messageOf(cause)}`, { cause }));
      }
    }
    if (failures.length > 0) throw new AggregateError(failures, failures.map(messageOf).join('; '));
  }
}
