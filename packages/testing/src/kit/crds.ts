import {
  type Client,
  customResourceDefinition,
  type DefinedResource,
  type ResourceType,
} from '../../../core/src/index.js';
import { isDefined, qualifiedName, type WiredController } from '../../../core/src/internal.js';
import { CustomResourceDefinition } from '../../../core/src/kinds.js';
import { eventually } from '../eventually.js';

/** The kinds made by `defineResource` among the primaries, dependents and permissions, once each. */
export function definedResources(controllers: readonly WiredController[]): DefinedResource[] {
  return [...new Map(usesOfDefinedResources(controllers).map((type) => [qualifiedName(type), type])).values()];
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
export async function installCrds(client: Client, types: readonly DefinedResource[]): Promise<boolean> {
  const install = async (type: DefinedResource): Promise<boolean> => {
    const isNew = !(await client.get(CustomResourceDefinition, { name: qualifiedName(type) }));
    await client.apply(CustomResourceDefinition, customResourceDefinition(type));
    await eventually(() => client.list(type, { fieldSelector: 'metadata.name=-' }));
    return isNew;
  };
  return (await Promise.all(types.map(install))).includes(true);
}
