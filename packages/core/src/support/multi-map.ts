const NONE: readonly never[] = Object.freeze([]);

/** Keys to sets of strings. Most keys have one value, which is stored bare: a Set costs some 200 bytes. */
export class MultiMap {
  readonly #values = new Map<string, string | Set<string>>();

  add(key: string, value: string): void {
    const present = this.#values.get(key);
    if (present === undefined) this.#values.set(key, value);
    else if (typeof present !== 'string') present.add(value);
    else if (present !== value) this.#values.set(key, new Set([present, value]));
  }

  delete(key: string, value: string): void {
    const present = this.#values.get(key);
    if (typeof present === 'object') present.delete(value);
    if (present === value || (typeof present === 'object' && present.size === 0)) this.#values.delete(key);
  }

  get(key: string): readonly string[] {
    const present = this.#values.get(key);
    if (present === undefined) return NONE;
    return typeof present === 'string' ? [present] : [...present];
  }
}

/** A many-to-many relation that can be read from both sides. */
export class Relation {
  readonly #rights = new Map<string, readonly string[]>();
  readonly #lefts = new MultiMap();

  /** Replaces all that `left` is related to. */
  set(left: string, rights: readonly string[]): void {
    for (const right of this.rightOf(left)) this.#lefts.delete(right, left);
    for (const right of rights) this.#lefts.add(right, left);
    if (rights.length > 0) this.#rights.set(left, rights);
    else this.#rights.delete(left);
  }

  rightOf(left: string): readonly string[] {
    return this.#rights.get(left) ?? NONE;
  }

  leftOf(right: string): readonly string[] {
    return this.#lefts.get(right);
  }
}
