import type { KubernetesObject, OwnerReference } from '../resource/object.js';
import { isOfType, type ResourceType } from '../resource/resource-type.js';
import { isObject } from '../support/json.js';

// These are stored in users' clusters, so every later release must read them. docs/stored-data.md lists them.

export const MARK_PREFIX = 'kube-tender/';
/** Label: the operator's name. Our watches on what we write select on it. */
export const OPERATOR_LABEL = 'kube-tender/operator';
/** Label: the uid of an owner that no reference can express, so that cleanup can ask the server for its objects. */
export const OWNER_LABEL = 'kube-tender/owner';
/** Annotation: `<controller>/<dependent>`, with `*` as the controller of a shared dependent. */
export const DEPENDENT_ANNOTATION = 'kube-tender/dependent';
/** Annotation: a digest of the desired state. Secrets get none, since a short value could be guessed from it. */
export const HASH_ANNOTATION = 'kube-tender/hash';
/** Annotation: a JSON list of the owners, where they are not in ownerReferences. */
export const OWNERS_ANNOTATION = 'kube-tender/owners';
/** Annotation on a primary: JSON, the ids that outside systems generated for it. */
export const EXTERNAL_IDS_ANNOTATION = 'kube-tender/external-ids';
/** Annotation on a primary, set by users: `true` stops its reconciliation. */
export const PAUSED_ANNOTATION = 'kube-tender/paused';

export interface Owner {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name: string;
  readonly uid: string;
}

export function isPaused({ metadata }: KubernetesObject): boolean {
  return metadata.annotations?.[PAUSED_ANNOTATION]?.toLowerCase() === 'true';
}

export function markOf({ metadata }: KubernetesObject): string | undefined {
  return metadata.annotations?.[DEPENDENT_ANNOTATION];
}

export function asOwner({ apiVersion, kind, metadata: { namespace, name, uid } }: KubernetesObject): Owner {
  return { apiVersion, kind, namespace, name, uid };
}

/** The garbage collector deletes an object whose reference points into another namespace. */
export function canReference(owner: Pick<Owner, 'namespace'>, objectNamespace: string | undefined): boolean {
  return owner.namespace === undefined || owner.namespace === objectNamespace;
}

export function referenceTo({ apiVersion, kind, name, uid }: Owner, isController: boolean): OwnerReference {
  return isController
    ? { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }
    : { apiVersion, kind, name, uid };
}

/** An object's owners of one kind, by reference or by annotation. */
export function ownersOf(object: KubernetesObject, type: ResourceType): Owner[] {
  const namespace = type.scope === 'Namespaced' ? object.metadata.namespace : undefined;
  const owners = annotatedOwners(object).filter((owner) => isOfType(type, owner));
  for (const { apiVersion, kind, name, uid } of object.metadata.ownerReferences ?? []) {
    if (isOfType(type, { apiVersion, kind })) owners.push({ apiVersion, kind, namespace, name, uid });
  }
  return owners;
}

export function annotatedOwners({ metadata }: KubernetesObject): Owner[] {
  const text = metadata.annotations?.[OWNERS_ANNOTATION];
  if (text === undefined) return [];
  try {
    return (JSON.parse(text) as unknown[]).filter(isOwner);
  } catch {
    // Someone has mangled it. The next write restores it.
    return [];
  }
}

function isOwner(value: unknown): value is Owner {
  return isObject(value) && ['apiVersion', 'kind', 'name', 'uid'].every((field) => typeof value[field] === 'string');
}
