/**
 * - `failed`: it could not be read.
 * - `waiting`: it has not been read, because it waits for something else.
 * - `partial`: some of it was read, and objects may be missing.
 */
export type Uncertainty = 'failed' | 'waiting' | 'partial';

/** Stands in for a value that is not known, since an empty one would read as "there are none". */
export class Unknown {
  constructor(
    readonly kind: Uncertainty,
    /** Why it is not known, in words that are safe to show in a primary's status. */
    readonly reason: string,
    /** What is known of it, for a reader that deletes nothing. */
    readonly part?: unknown,
  ) {}
}

/** A value, or the reason why it is not known. */
export type Knowable<T> = T | Unknown;

export const knownPart = (value: unknown): unknown => (value instanceof Unknown ? value.part : value);
