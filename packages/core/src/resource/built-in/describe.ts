import { resourceType } from '../names.js';
import type { KubernetesObject } from '../object.js';
import { groupOf, type ResourceType } from '../resource-type.js';

export function builtIn<R extends KubernetesObject>(
  apiVersion: R['apiVersion'],
  kind: R['kind'],
  { scope, hasStatus = false }: Partial<Pick<ResourceType, 'scope' | 'hasStatus'>> = {},
): ResourceType<R> {
  const version = apiVersion.slice(apiVersion.indexOf('/') + 1);
  return resourceType({ group: groupOf(apiVersion), version, kind, scope }, hasStatus);
}
