import type { KubernetesObject } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';

/** Protects what a third party writes into one of our objects. Made by `keep`. */
export type KeepRule<R> = {
  /** In a bundle: the one kind that it applies to. */
  readonly resource?: ResourceType;
} & (
  | { readonly kind: 'field'; readonly select: (object: R) => unknown }
  | {
      readonly kind: 'items';
      readonly select: (object: R) => readonly unknown[] | undefined;
      readonly isTheirs: (item: never) => boolean;
      /** Set when `select` gives the parents of the lists, and not a list itself. */
      readonly nested?: Omit<NestedItems<never, unknown>, 'isTheirs'>;
    }
);

/** Others' items in a list that each item of an outer list, its parent, has. */
interface NestedItems<Parent, Item> {
  /** Pairs a live parent with a desired one. The keys are compared as JSON values. */
  readonly key: (parent: Parent) => unknown;
  readonly items: (parent: Parent) => readonly Item[] | undefined;
  readonly isTheirs: (item: Item) => boolean;
}

/** Keeps others' items in a list that an apply would replace whole, at their position. */
function items<R, Item>(
  select: (object: R) => readonly Item[] | undefined,
  isTheirs: (item: Item) => boolean,
): KeepRule<R>;
/** Keeps others' items under each parent with the same key, and any other parent for as long as it has such items. */
function items<R, Parent, Item>(
  parents: (object: R) => readonly Parent[] | undefined,
  nested: NestedItems<Parent, Item>,
): KeepRule<R>;
function items<R>(
  select: (object: R) => readonly unknown[] | undefined,
  theirs: ((item: unknown) => boolean) | NestedItems<unknown, unknown>,
): KeepRule<R> {
  if (typeof theirs !== 'object') return { kind: 'items', select, isTheirs: theirs };
  return { kind: 'items', select, isTheirs: theirs.isTheirs, nested: theirs };
}

/** Rules for a dependent's `keep` option. */
export const keep = {
  /** Keeps others' items in a list, or in the list that each item of an outer list has. */
  items,

  /** Sets a field only while it is absent: replicas under an autoscaler, or a generated password. */
  field<R>(select: (object: R) => unknown): KeepRule<R> {
    return { kind: 'field', select };
  },

  /** Limits a rule of a bundle to the objects of one kind, whose type it then has. */
  ofKind<R extends KubernetesObject>(
    resource: ResourceType<R>,
    rule: NoInfer<KeepRule<R>>,
  ): KeepRule<KubernetesObject> {
    return { ...(rule as KeepRule<KubernetesObject>), resource };
  },
};
