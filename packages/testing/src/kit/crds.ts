import {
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
  const admitted = admissions
    .filter(({ enabled }) => enabled)
    .flatMap(({ resource, permissions }) => [resource, ...permissions.map((each) => each.resource)]);
  const uses = [...admitted.filter(isDefined), ...usesOfDefinedResources(controllers)];
  return [...new Map(uses.map((type) => [qualifiedName(type), type])).values()];
}

/** The same, as often as each is used. */
export function usesOfDefinedResources(controllers: readonly WiredController[]): DefinedResource[] {
  const all = controllers.flatMap(({ spec, dependents }): ResourceType[] => [
    spec.resource,
    ...dependents.flatMap(({ kinds }) => kinds),
    ...spec.permissions.map(({ resource }) => resource),
  ]);
  return all.filter(isDefined);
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
    if (!crd.spec.conversion && present?.metadata.labels?.[LOOPBACK_LABEL])
      await client.patch(CustomResourceDefinition, key, { spec: { conversion: { strategy: 'None', webhook: null } } });
    await client.apply(CustomResourceDefinition, crd);
    await eventually(() => client.list(type, { fieldSelector: 'metadata.name=-' }));
    return !present;
  };
  return (await Promise.all(types.map(install))).includes(true);
}
