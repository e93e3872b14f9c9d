import type { KubernetesObject, ManagedFieldsEntry } from '../resource/object.js';
import { deepFreeze } from '../support/json.js';

/** A node of `fieldsV1`: `f:name` is a field, `k:{…}` a keyed item, `v:…` a set's value, `.` the node itself. */
export interface FieldSet {
  readonly [step: string]: FieldSet | undefined;
}

export interface FieldOwner {
  readonly manager: string;
  readonly isApply: boolean;
  readonly fields: FieldSet;
}

const NO_OWNERS: readonly FieldOwner[] = [];
const MOST_SHAPES = 2000;
// Both hold only immutable values that follow from their keys, so operators in one process can share them.
const ownersByObject = new WeakMap<KubernetesObject, readonly FieldOwner[]>();
const shapes = new Map<string, readonly FieldOwner[]>();

/**
 * Makes an object fit for a cache, in place: frozen, and without managedFields, which are half its size.
 * Objects of one dependent nearly always have the same managed fields, so those are kept once for all of them.
 */
export function compact<R extends KubernetesObject>(object: R, keepFieldOwners: boolean): R {
  if (Object.isFrozen(object)) return object;
  const { managedFields } = object.metadata;
  if (managedFields) {
    if (keepFieldOwners) ownersByObject.set(object, shapeOf(managedFields));
    // The server sends it last, and deleting the last property keeps V8's fast layout.
    delete object.metadata.managedFields;
  }
  return deepFreeze(object);
}

/** Who owns which fields of a compacted object, but for its status and its owner references. */
export function fieldOwnersOf(object: KubernetesObject): readonly FieldOwner[] {
  return ownersByObject.get(object) ?? NO_OWNERS;
}

function shapeOf(entries: readonly ManagedFieldsEntry[]): readonly FieldOwner[] {
  const owners: FieldOwner[] = [];
  for (const { manager = 'unknown', operation, subresource, fieldsV1 } of entries) {
    if (subresource === 'status' || !fieldsV1) continue;
    const fields = fieldsV1 as { 'f:metadata'?: Record<string, FieldSet | undefined> };
    // They hold uids, which would make every shape unique.
    if (fields['f:metadata']) fields['f:metadata']['f:ownerReferences'] = undefined;
    owners.push({ manager, isApply: operation === 'Apply' && !subresource, fields });
  }
  const text = JSON.stringify(owners);
  const known = shapes.get(text);
  if (known) return known;
  if (shapes.size >= MOST_SHAPES) shapes.clear();
  shapes.set(text, owners);
  return owners;
}
