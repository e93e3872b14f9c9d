import { fieldOwnersOf } from '../cache/compact.js';
import type { KubernetesObject, OwnerReference } from '../resource/object.js';
import { ourFields } from './drift.js';
import {
  BUCKET_LABEL,
  canReference,
  DEPENDENT_ANNOTATION,
  OPERATOR_LABEL,
  type Owner,
  OWNER_LABEL,
  OWNERS_ANNOTATION,
  referenceTo,
} from './marks.js';

/** What ties an object to this operator, its dependent and its owners. */
export interface Ownership {
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly references: readonly OwnerReference[];
  /** Uids whose references must go. */
  readonly formerOwners: readonly string[];
}

export interface Maker {
  readonly operator: string;
  readonly mark: string;
  /** The owner's, under sharding. */
  readonly bucket?: number | undefined;
}

/** The ownership of an object with one owner. A kept object gets no reference, or the garbage collector would take it. */
export function soleOwnership(
  { operator, mark, bucket }: Maker,
  owner: Owner,
  namespace: string | undefined,
  kept: boolean,
): Ownership {
  const labels: Record<string, string> = { [OPERATOR_LABEL]: operator };
  if (bucket !== undefined) labels[BUCKET_LABEL] = String(bucket);
  const annotations: Record<string, string> = { [DEPENDENT_ANNOTATION]: mark };
  if (!kept && canReference(owner, namespace)) {
    return { labels, annotations, references: [referenceTo(owner, true)], formerOwners: [] };
  }
  if (!kept) labels[OWNER_LABEL] = owner.uid;
  annotations[OWNERS_ANNOTATION] = JSON.stringify([owner]);
  return { labels, annotations, references: [], formerOwners: [owner.uid] };
}

/** Lists all owners by reference, or all by annotation. With a mix, the garbage collector would ignore the annotated ones. */
export function sharedOwnership(
  { operator, mark }: Maker,
  owners: readonly Owner[],
  namespace: string | undefined,
  listed: readonly Owner[],
): Ownership {
  const byReference = owners.every((owner) => canReference(owner, namespace));
  const references = byReference ? owners.map((owner) => referenceTo(owner, false)) : [];
  const referenced = new Set(references.map(({ uid }) => uid));
  return {
    labels: { [OPERATOR_LABEL]: operator },
    annotations: { [DEPENDENT_ANNOTATION]: mark, ...(!byReference && { [OWNERS_ANNOTATION]: JSON.stringify(owners) }) },
    references,
    formerOwners: listed.map(({ uid }) => uid).filter((uid) => !referenced.has(uid)),
  };
}

export function hasOwnership({ metadata }: KubernetesObject, ownership: Ownership): boolean {
  const { labels = {}, annotations = {}, ownerReferences = [] } = metadata;
  if (labels[OPERATOR_LABEL] !== ownership.labels[OPERATOR_LABEL]) return false;
  if (labels[OWNER_LABEL] !== ownership.labels[OWNER_LABEL]) return false;
  // An object with no bucket is seen by every replica, so switching sharding on or off need not rewrite it.
  const wantedBucket = ownership.labels[BUCKET_LABEL];
  if (wantedBucket !== undefined && (labels[BUCKET_LABEL] ?? wantedBucket) !== wantedBucket) return false;
  if (annotations[DEPENDENT_ANNOTATION] !== ownership.annotations[DEPENDENT_ANNOTATION]) return false;
  if (annotations[OWNERS_ANNOTATION] !== ownership.annotations[OWNERS_ANNOTATION]) return false;
  const uids = new Set(ownerReferences.map(({ uid }) => uid));
  return ownership.references.every(({ uid }) => uids.has(uid)) && !ownership.formerOwners.some((uid) => uids.has(uid));
}

/** For comparing whole objects, where a bucket label that is missing or not needed must not count as a difference. */
export function withBucketOf({ metadata }: KubernetesObject, ownership: Ownership): Ownership {
  const { [BUCKET_LABEL]: _wanted, ...labels } = ownership.labels;
  const bucket = metadata.labels?.[BUCKET_LABEL];
  return { ...ownership, labels: bucket === undefined ? labels : { ...labels, [BUCKET_LABEL]: bucket } };
}

/** The merge patch that sets the ownership and nothing else. */
export function ownershipPatch({ metadata }: KubernetesObject, ownership: Ownership): object {
  const replaced = new Set([...ownership.formerOwners, ...ownership.references.map(({ uid }) => uid)]);
  const others = (metadata.ownerReferences ?? []).filter(({ uid }) => !replaced.has(uid));
  return {
    metadata: {
      uid: metadata.uid,
      resourceVersion: metadata.resourceVersion,
      labels: { [OWNER_LABEL]: null, ...ownership.labels },
      annotations: { [OWNERS_ANNOTATION]: null, ...ownership.annotations },
      ownerReferences: [...others, ...ownership.references],
    },
  };
}

/** Whether this operator made the object, by its label or, if someone has changed that, by its field manager. */
export function isMadeBy(operator: string, object: KubernetesObject): boolean {
  const label = object.metadata.labels?.[OPERATOR_LABEL];
  if (label === operator) return true;
  const isTakenOver = label !== undefined && fieldOwnersOf(object).some(({ manager }) => manager === label);
  return !isTakenOver && ourFields(object, operator) !== undefined;
}

/** Whether this field manager wrote the annotation's present value. */
export function holdsAnnotation(manager: string, object: KubernetesObject, name: string): boolean {
  return fieldOwnersOf(object).some(
    (owner) => owner.manager === manager && owner.fields['f:metadata']?.['f:annotations']?.[`f:${name}`],
  );
}
