import { defaultFinalizer, isDnsLabel } from '../config/names.js';
import type { KubernetesObject, OwnerReference } from '../resource/object.js';
import { isOfType, type ResourceType } from '../resource/resource-type.js';
import { isObject, isText, parseJson } from '../support/json.js';

// These are stored in users' clusters, so every later release must read them. docs/stored-data.md lists them.
// Anyone who can write an object can write its marks, so their text is parsed here and nowhere else.

export const MARK_PREFIX = 'kube-tender/';
/** Label: the operator's name. Our watches on what we write select on it. */
export const OPERATOR_LABEL = 'kube-tender/operator';
/** Label: the uid of an owner that no reference can express, so that cleanup can ask the server for its objects. */
export const OWNER_LABEL = 'kube-tender/owner';
/** Label, under sharding: the bucket of the object's primary, so that a replica can watch only its own objects. */
export const BUCKET_LABEL = 'kube-tender/bucket';
/** Annotation: `<controller>/<dependent>`, with `*` as the controller of a shared dependent. */
export const DEPENDENT_ANNOTATION = 'kube-tender/dependent';
/** Annotation: a digest of the desired state. Secrets get none, since a short value could be guessed from it. */
export const HASH_ANNOTATION = 'kube-tender/hash';
/** Annotation: a JSON list of the owners, where they are not in ownerReferences. */
export const OWNERS_ANNOTATION = 'kube-tender/owners';
/** Annotation on a primary: JSON, the ids that outside systems generated for it. */
export const EXTERNAL_IDS_ANNOTATION = 'kube-tender/external-ids';
/** Annotation on a primary: JSON, the kinds and namespaces in which its bundles have objects. */
export const BUNDLES_ANNOTATION = 'kube-tender/bundles';
/** Annotation on a primary, set by users: `true` stops its reconciliation. */
export const PAUSED_ANNOTATION = 'kube-tender/paused';

/** Annotation in a Pod template: it changes with the content that `restartOn` names. */
export const CONTENT_ANNOTATION = 'kube-tender/content';
/** Annotation on a workload: JSON, the Secrets that its Pods were last restarted for. */
export const SECRETS_ANNOTATION = 'kube-tender/secrets-seen';
/** Annotation on a Secret of ours that `restartOn` names: a random key for the digest of its data. */
export const RESTART_KEY_ANNOTATION = 'kube-tender/restart-key';
/** Annotation on the object of a `once` dependent: a digest of the value that it runs for. */
export const ONCE_ANNOTATION = 'kube-tender/once';
/** Annotation on the Job of a `once` dependent: the TTL that it gets when its success is recorded. */
export const TTL_ANNOTATION = 'kube-tender/ttl';

/** Annotation on a primary: a `once` dependent has finished. A long name is cut as a finalizer's is. */
export function doneAnnotation(controller: string, dependent: string): string {
  return defaultFinalizer(`done.${controller}`, dependent);
}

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

/** Whether the object is marked to go with this owner. A kept object names its owner only in an annotation. */
export function isDeletedWith({ metadata: { uid } }: KubernetesObject, { metadata }: KubernetesObject): boolean {
  return metadata.labels?.[OWNER_LABEL] === uid || Boolean(metadata.ownerReferences?.some((each) => each.uid === uid));
}

export function referenceTo({ apiVersion, kind, name, uid }: Owner, isController: boolean): OwnerReference {
  return isController
    ? { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }
    : { apiVersion, kind, name, uid };
}

/** An object's owners of one kind, by reference or by annotation. Entries that no such owner could have are left out. */
export function ownersOf(object: KubernetesObject, type: ResourceType): Owner[] {
  const isNamespaced = type.scope === 'Namespaced';
  const { namespace, ownerReferences = [] } = object.metadata;
  const referenced = ownerReferences.map(({ apiVersion, kind, name, uid }) => {
    return { apiVersion, kind, namespace: isNamespaced ? namespace : undefined, name, uid };
  });
  return [...annotatedOwners(object), ...referenced.filter(({ name }) => isName(name))].filter(
    (owner) => isOfType(type, owner) && isNamespaced === (owner.namespace !== undefined),
  );
}

/** The owners in the annotation. One that is malformed in any part lists nobody. */
export function annotatedOwners(object: KubernetesObject): readonly Owner[] {
  return parseOwners(object) ?? [];
}

export function hasMalformedOwners(object: KubernetesObject): boolean {
  return parseOwners(object) === undefined;
}

function parseOwners({ metadata }: KubernetesObject): readonly Owner[] | undefined {
  const text = metadata.annotations?.[OWNERS_ANNOTATION];
  if (text === undefined) return [];
  const value = parseJson(text);
  if (!Array.isArray(value) || !value.every(isOwner)) return undefined;
  return value.map(({ apiVersion, kind, namespace, name, uid }) => ({ apiVersion, kind, namespace, name, uid }));
}

function isOwner(value: unknown): value is Owner {
  if (!isObject(value)) return false;
  const { apiVersion, kind, namespace, name, uid } = value;
  const isNamespace = namespace === undefined || isDnsLabel(namespace);
  return isNamespace && isName(name) && [apiVersion, kind, uid].every(isText);
}

/** Far beyond the 253 characters of most kinds, and short enough for a URL. */
const LONGEST_NAME = 1024;

/** Whether an object of some kind could have this name. RBAC's kinds take nearly any text. */
function isName(value: unknown): boolean {
  return isText(value) && value.length <= LONGEST_NAME && !/^\.\.?$|[/%\p{Cc}\p{Cs}]/u.test(value);
}

/** Ids by item name, which is empty for a single dependent. */
export type Ids = Readonly<Record<string, string>>;

/** The format of the external-ids annotation. */
export interface IdRecord {
  /** The primary's namespace and name. A copy under another name does not take over the original's objects. */
  readonly primary: string;
  /** The primary's uid when the record was written, which a restore changes. Earlier releases wrote none. */
  readonly uid?: string | undefined;
  /** By `<controller>/<dependent>`. */
  readonly ids: Readonly<Record<string, Ids>>;
}

/** The record in an external-ids annotation: empty if it is absent or another primary's, and nothing if it is malformed. */
export function parseIdRecord(text: string | undefined, primary: string): IdRecord | undefined {
  if (text === undefined) return { primary, ids: {} };
  const value = parseJson(text);
  if (!isObject(value) || !isObject(value['ids'])) return undefined;
  if (value['primary'] !== primary) return { primary, ids: {} };
  const { uid, ids } = value;
  if (!Object.values(ids).every((items) => isObject(items) && Object.values(items).every(isText))) return undefined;
  return { primary, uid: isText(uid) ? uid : undefined, ids: ids as IdRecord['ids'] };
}

/** The format of the secrets-seen annotation. */
export interface SecretsRecord {
  /** The primary's uid when the record was written, which a restore changes. */
  readonly primary: string;
  /** Each is `<id of a key>:<keyed digest>`. */
  readonly seen: readonly string[];
  /** Counts the changes of content, from 1. */
  readonly revision: number;
}

export function parseSecretsRecord({ metadata }: KubernetesObject): SecretsRecord | undefined {
  const value = parseJson(metadata.annotations?.[SECRETS_ANNOTATION] ?? '');
  if (!isObject(value)) return undefined;
  const { primary, seen, revision } = value;
  const isCount = typeof revision === 'number' && Number.isInteger(revision) && revision > 0 && revision < 1e9;
  return isText(primary) && Array.isArray(seen) && seen.every(isText) && isCount
    ? { primary, seen, revision }
    : undefined;
}

/** Only a UUID is taken for a key, since text that someone typed there could be guessed. */
export function restartKeyOf({ metadata }: KubernetesObject): string | undefined {
  const key = metadata.annotations?.[RESTART_KEY_ANNOTATION];
  return key && /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(key) ? key : undefined;
}
