/** Protects what a third party writes into one of our objects. Made by `keep`. */
export type KeepRule<R> =
  | { readonly kind: 'field'; readonly select: (object: R) => unknown }
  | {
      readonly kind: 'items';
      readonly select: (object: R) => readonly unknown[] | undefined;
      readonly isTheirs: (item: never) => boolean;
    };

/** Rules for a dependent's `keep` option. */
export const keep = {
  /** Keeps others' items in a list that an apply would replace whole, at their position. */
  items<R, Item>(select: (object: R) => readonly Item[] | undefined, isTheirs: (item: Item) => boolean): KeepRule<R> {
    return { kind: 'items', select, isTheirs };
  },

  /** Sets a field only while it is absent: replicas under an autoscaler, or a generated password. */
  field<R>(select: (object: R) => unknown): KeepRule<R> {
    return { kind: 'field', select };
  },
};
