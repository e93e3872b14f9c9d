import type { Reference, SecondaryToPrimaryMapper } from '../api/relations.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import { quoteError } from '../resource/quote-error.js';
import { isSecretType, type ResourceType } from '../resource/resource-type.js';

export type ToPrimaries = SecondaryToPrimaryMapper<KubernetesObject>['toPrimaries'];

/** The cache key of what a reference names. `near` is the namespace of the object that refers. */
export function keyOfReference(reference: Reference, type: ResourceType, near: string | undefined): string {
  const { name, namespace = near } = typeof reference === 'string' ? { name: reference, namespace: near } : reference;
  if (typeof name !== 'string') throw new Error(`a reference to a ${type.kind} must be a name, or have one.`);
  if (type.scope === 'Cluster') return name;
  if (!namespace) throw new Error(`the reference to ${type.kind} ${name} needs a namespace.`);
  return keyOf({ name, namespace });
}

/** The keys of the primaries that a user's mapper gives for an object. What it throws is safe to report. */
export function mappedPrimaries(
  mapper: ToPrimaries,
  object: KubernetesObject,
  type: ResourceType,
  primaryType: ResourceType,
): string[] {
  try {
    const references = [mapper(object) ?? []].flat();
    return [
      ...new Set(references.map((reference) => keyOfReference(reference, primaryType, object.metadata.namespace))),
    ];
  } catch (cause) {
    const message = `the mapper threw on ${type.kind} ${keyOf(object.metadata)}: ${quoteError(type, cause)}`;
    throw new Error(message, isSecretType(type) ? {} : { cause });
  }
}
