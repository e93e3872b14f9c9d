/**
 * The things that are in progress, such as requests or runs, in the order of their start.
 *
 * A plain Set would hold on to what has ended: V8 leaves the entries in each table that it replaces, and a long-lived
 * Set's tables are freed only by a full collection. So each value sits in a holder, which is emptied at its end.
 */
export class InProgress<T extends object> {
  readonly #holders = new Set<{ value: T | undefined }>();

  /** Gives the function that removes it. */
  add(value: T): () => void {
    const holder: { value: T | undefined } = { value };
    this.#holders.add(holder);
    return () => {
      holder.value = undefined;
      this.#holders.delete(holder);
    };
  }

  *[Symbol.iterator](): Iterator<T> {
    for (const { value } of this.#holders) if (value) yield value;
  }
}
