// What a migration changes in managedFields, the server's record of who set which field.
import type { KubernetesObject } from '../../../core/src/index.js';
import { type FieldSet, isObject, own } from '../../../core/src/internal.js';

type Entry = NonNullable<KubernetesObject['metadata']['managedFields']>[number];

export const MIGRATION_MANAGER = 'tender-migrate';

/**
 * Once a version is removed from a CRD, the server fails every apply to an object whose managedFields name it.
 * This gives an object's managedFields with each entry of a retired version moved to the object's own version, or nothing if
 * there is no such entry. Its manager keeps the fields that have the same path in both, such as labels and finalizers.
 */
export function withoutRetiredEntries(
  object: KubernetesObject,
  isRetired: (apiVersion: string) => boolean,
): Entry[] | undefined {
  const entries = object.metadata.managedFields ?? [];
  if (!entries.some(({ apiVersion = '' }) => isRetired(apiVersion))) return undefined;
  const moved = entries.flatMap((entry) => {
    if (!isRetired(entry.apiVersion ?? '')) return [entry];
    const fieldsV1 = presentIn(object, (entry.fieldsV1 ?? {}) as FieldSet);
    return fieldsV1 ? [{ ...entry, apiVersion: object.apiVersion, fieldsV1 }] : [];
  });
  return mergedEntries(moved);
}

/**
 * A patch takes the owner references that it changes from their manager, whose later applies then cannot remove them.
 * This gives the managedFields of the patched object with those references returned, or nothing if none was taken.
 */
export function withReferencesReturned(patched: KubernetesObject, before: KubernetesObject): Entry[] | undefined {
  const entries = patched.metadata.managedFields ?? [];
  const ours = entries.filter(({ manager }) => manager === MIGRATION_MANAGER);
  if (ours.length === 0) return undefined;
  const taken = new Set(ours.flatMap((entry) => Object.keys(referencesIn(entry))));
  const returned = (before.metadata.managedFields ?? []).flatMap((entry): Entry[] => {
    const references = Object.entries(referencesIn(entry)).filter(([key]) => taken.has(key));
    const fieldsV1 = { 'f:metadata': { 'f:ownerReferences': Object.fromEntries(references) } };
    return references.length > 0 ? [{ ...entry, fieldsV1 }] : [];
  });
  return mergedEntries([...returned, ...entries].filter(({ manager }) => manager !== MIGRATION_MANAGER));
}

function referencesIn({ fieldsV1 }: Entry): FieldSet {
  return (fieldsV1 as FieldSet | undefined)?.['f:metadata']?.['f:ownerReferences'] ?? {};
}

/** The server keeps only one of two entries with the same identity. */
function mergedEntries(entries: readonly Entry[]): Entry[] {
  const merged = new Map<string, Entry>();
  for (const entry of entries) {
    const identity = JSON.stringify([entry.manager, entry.operation, entry.apiVersion, entry.subresource]);
    const fieldsV1 = union(merged.get(identity)?.fieldsV1 as FieldSet | undefined, (entry.fieldsV1 ?? {}) as FieldSet);
    merged.set(identity, { ...entry, fieldsV1 });
  }
  // The server takes an empty list to mean "no change", and one empty entry to mean "none".
  return merged.size > 0 ? [...merged.values()] : [{}];
}

/** The part of a field set that names something in the value, or nothing if no field is left. */
function presentIn(value: unknown, fields: FieldSet): FieldSet | undefined {
  if (value === undefined) return undefined;
  const steps = Object.entries(fields);
  if (steps.length === 0) return fields;
  const kept = steps.flatMap(([step, below = {}]): [string, FieldSet][] => {
    if (!step.startsWith('f:')) return step === '.' || Array.isArray(value) ? [[step, below]] : [];
    const rest = presentIn(isObject(value) ? own(value, step.slice(2)) : undefined, below);
    return rest ? [[step, rest]] : [];
  });
  return kept.some(([step]) => step !== '.') ? Object.fromEntries(kept) : undefined;
}

function union(a: FieldSet | undefined, b: FieldSet): FieldSet {
  if (!a) return b;
  return { ...a, ...Object.fromEntries(Object.entries(b).map(([step, below = {}]) => [step, union(a[step], below)])) };
}
