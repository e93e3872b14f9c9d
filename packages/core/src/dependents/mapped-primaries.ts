import type { Reference, SecondaryToPrimaryMapper } from '../api/relations.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import { isSecretType, type ResourceType } from '../resource/resource-type.js';
import { asError, messageOf } from '../support/errors.js';

export type ToPrimaries = SecondaryToPrimaryMapper<KubernetesObject>['toPrimaries'];

/** The cache key of what a reference names. `near` is the namespace of the object that refers. */
export function keyOfReference(reference: Reference, type: ResourceType, near: string | undefined): string {
  const { name, namespace = near } = typeof reference === 'string' ? { name: reference, namespace: near } : reference;
  if (typeof name !== 'string') throw new Error(`a reference to a ${type.kind} must be a name, or have one.`);
  if (type.scope === 'Cluster') return name;
  if (!namespace) throw new Error(`the reference to ${type.kind} ${name} needs a namespace.`);
  return keyOf({ name, namespace });
}

/** The keys of the primaries that a user's mapper gives for an object. */
export function mappedPrimaries(mapper: ToPrimaries, object: KubernetesObject, primaryType: ResourceType): string[] {
  const references = [mapper(object) ?? []].flat();
  return [...new Set(references.map((reference) => keyOfReference(reference, primaryType, object.metadata.namespace)))];
}

export function mapperFailure(type: ResourceType, key: string, cause: unknown): Error {
  const message = `the mapper threw on ${type.kind} ${key}: ${quoteError(type, cause)}`;
  return new Error(message, isSecretType(type) ? {} : { cause });
}

/** An error about a Secret may quote a part of it, as JSON.parse does, which no redactor would find. */
export function quoteError(type: ResourceType, error: unknown): string {
  return isSecretType(type) ? asError(error).name : messageOf(error);
}
