// The garbage collector looks an owner up in the version that the reference names, so it needs one that is served.
import type { KubernetesObject, OwnerReference, ResourceType } from '../../../core/src/index.js';
import { type Assembly, hasCode, isOfType, qualifiedName, type ServerClient } from '../../../core/src/internal.js';

const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';

/** The kinds on which the operator may have set an owner reference, those of controllers that are switched off too. */
export function ownableKinds({ spec, wiring }: Assembly): ResourceType[] {
  const kinds = [
    ...spec.controllers.flatMap(({ resource, dependents, permissions }) => [
      resource,
      ...[...dependents, ...permissions].flatMap((each) => each.resource ?? []),
    ]),
    ...wiring.controllers.flatMap(({ dependents }) => dependents.flatMap((dependent) => dependent.kinds)),
  ];
  return [...new Map(kinds.map((kind) => [qualifiedName(kind), kind])).values()];
}

/** The objects of a kind that pass the test, in all namespaces and with only their metadata. */
export async function findByMetadata(
  client: ServerClient,
  kind: ResourceType,
  isWanted: (object: KubernetesObject) => boolean,
): Promise<KubernetesObject[]> {
  const found: KubernetesObject[] = [];
  try {
    for await (const { items } of client.pages(kind, { accept: METADATA_ONLY })) found.push(...items.filter(isWanted));
  } catch (error) {
    // The kind is not installed, or is one like TokenReview that stores nothing.
    if (!hasCode(error, 404) && !hasCode(error, 405)) throw error;
  }
  return found;
}

/** An object's owner references with those to `owner` in its current version, or nothing if they all are. */
export function withCurrentReferences(object: KubernetesObject, owner: ResourceType): OwnerReference[] | undefined {
  const references = object.metadata.ownerReferences ?? [];
  const isOld = (reference: OwnerReference) => isOfType(owner, reference) && reference.apiVersion !== owner.apiVersion;
  if (!references.some(isOld)) return undefined;
  return references.map((reference) => (isOld(reference) ? { ...reference, apiVersion: owner.apiVersion } : reference));
}
