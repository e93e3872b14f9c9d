import { randomUUID } from 'node:crypto';
import {
  ApiError,
  type Client,
  type CrdManifest,
  customResourceDefinition,
  type DefinedResource,
  type ResourceType,
} from '../../../core/src/index.js';
import { type AdmissionSpec, isDefined, qualifiedName, type WiredController } from '../../../core/src/internal.js';
import { CustomResourceDefinition } from '../../../core/src/kinds.js';
import { eventually } from '../eventually.js';

/** Marks a CRD whose conversion webhook is on loopback. */
export const LOOPBACK_LABEL = 'kube-tender/loopback';

/** The kinds made by `defineResource` among the primaries, dependents, admitted kinds and permissions, once each. */
export function definedResources(
  controllers: readonly WiredController[],
  admissions: readonly AdmissionSpec[] = [],
): DefinedResource[] {
  const uses = usesOfDefinedResources(controllers, admissions);
  return [...new Map(uses.map((type) => [qualifiedName(type), type])).values()];
}

/** The same, as often as each is used. */
export function usesOfDefinedResources(
  controllers: readonly WiredController[],
  admissions: readonly AdmissionSpec[],
): DefinedResource[] {
  const admitted = admissions
    .filter(({ enabled }) => enabled)
    .flatMap(({ resource, permissions }) => [resource, ...permissions.map((each) => each.resource)]);
  const all = controllers.flatMap(({ spec, dependents }): ResourceType[] => [
    spec.resource,
    ...dependents.flatMap(({ kinds }) => kinds),
    ...spec.permissions.map(({ resource }) => resource),
  ]);
  return [...admitted, ...all].filter(isDefined);
}

/** Applies the CRDs and waits until their kinds are served. True if any of them was new. */
export async function installCrds(
  client: Client,
  types: readonly DefinedResource[],
  complete = (crd: CrdManifest) => crd,
): Promise<boolean> {
  const install = async (type: DefinedResource): Promise<boolean> => {
    const key = { name: qualifiedName(type) };
    const present = await client.get(CustomResourceDefinition, key);
    const crd = complete(customResourceDefinition(type));
    // The caBundle that a local operator has added would block an apply that has no conversion webhook.
    // The versions go in the same write: if they were refused later, the old ones would be left with no conversion.
    if (!crd.spec.conversion && present?.metadata.labels?.[LOOPBACK_LABEL]) {
      const spec = { versions: crd.spec.versions, conversion: { strategy: 'None', webhook: null } };
      await client.patch(CustomResourceDefinition, key, { spec });
    }
    await client.apply(CustomResourceDefinition, crd);
    await eventually(() => assertServed(client, type));
    return !present;
  };
  return (await Promise.all(types.map(install))).includes(true);
}

/** It asks for an object that does not exist, since a list could need a conversion webhook that is not up yet. */
async function assertServed(client: Client, type: DefinedResource): Promise<void> {
  const key = { name: randomUUID(), namespace: type.scope === 'Namespaced' ? 'default' : undefined };
  await client.patch(type, key, {}, { dryRun: true }).catch((error: unknown) => {
    if (!(error instanceof ApiError && error.objectName === key.name)) throw error;
  });
}
