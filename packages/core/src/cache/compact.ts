import type { KubernetesObject, ManagedFieldsEntry } from '../resource/object.js';
import { freezeSharing } from '../support/freeze.js';
import { jsonEqual } from '../support/json.js';
import { cutAtNestingLimit } from '../support/nesting.js';

/** A node of `fieldsV1`: `f:name` is a field, `k:{…}` a keyed item, `v:…` a set's value, `.` the node itself. */
export interface FieldSet {
  readonly [step: string]: FieldSet | undefined;
}

export interface FieldOwner {
  readonly manager: string;
  readonly isApply: boolean;
  /** Written through a subresource, such as `scale`. */
  readonly isSubresource: boolean;
  readonly fields: FieldSet;
}

const NO_OWNERS: readonly FieldOwner[] = [];
const MOST_SHAPES = 2000;
// Both hold only immutable values that follow from their keys, so operators in one process can share them.
const ownersByObject = new WeakMap<KubernetesObject, readonly FieldOwner[]>();
const shapes = new Map<string, readonly FieldOwner[]>();

/**
 * Makes an object fit for a cache, in place: frozen, and without managedFields, which are half its size.
 * Objects of one dependent are much alike, so whatever equals the same part of `peer`, compacted before, is shared.
 */
export function compact<R extends KubernetesObject>(object: R, keepFieldOwners: boolean, peer?: KubernetesObject): R {
  if (Object.isFrozen(object)) return object;
  cutAtNestingLimit(object);
  const { managedFields } = object.metadata;
  if (managedFields) {
    if (keepFieldOwners) ownersByObject.set(object, shapeOf(managedFields, peer && ownersByObject.get(peer)));
    object.metadata = withoutManagedFields(object.metadata);
  }
  const shared = freezeSharing(object, peer);
  return shared === object ? object : Object.freeze(object);
}

/** A copy, since `delete` would turn the object into a hash table of several times its size. */
function withoutManagedFields<Meta extends object>(metadata: Meta): Meta {
  const copy = {} as Meta;
  for (const name in metadata) if (name !== 'managedFields') copy[name] = metadata[name];
  return copy;
}

/** Who owns which fields of a compacted object, but for its status and its owner references. */
export function fieldOwnersOf(object: KubernetesObject): readonly FieldOwner[] {
  return ownersByObject.get(object) ?? NO_OWNERS;
}

function shapeOf(
  entries: readonly ManagedFieldsEntry[],
  likely: readonly FieldOwner[] | undefined,
): readonly FieldOwner[] {
  const owners: FieldOwner[] = [];
  for (const { manager = 'unknown', operation, subresource, fieldsV1 } of entries) {
    if (subresource === 'status' || !fieldsV1) continue;
    const fields = fieldsV1 as { 'f:metadata'?: Record<string, FieldSet | undefined> };
    // They hold uids, which would make every shape unique.
    if (fields['f:metadata']) fields['f:metadata']['f:ownerReferences'] = undefined;
    owners.push({
      manager,
      isApply: operation === 'Apply' && !subresource,
      isSubresource: Boolean(subresource),
      fields,
    });
  }
  if (likely && jsonEqual(owners, likely)) return likely;
  const text = JSON.stringify(owners);
  const known = shapes.get(text);
  if (known) return known;
  if (shapes.size >= MOST_SHAPES) shapes.clear();
  shapes.set(text, owners);
  return owners;
}
