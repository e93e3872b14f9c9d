import { finalizerPrefix } from '../config/names.js';
import type { ControllerSpec, OperatorSpec } from '../spec/specs.js';
import type { KubernetesObject } from '../resource/object.js';
import { qualifiedName, type ResourceType } from '../resource/resource-type.js';

type Names = Pick<ControllerSpec, 'finalizer' | 'formerFinalizers'>;

export function isFinalizerOf({ finalizer, formerFinalizers }: Names, name: string): boolean {
  return name === finalizer || formerFinalizers.includes(name);
}

/** Whether the primary carries the controller's finalizer, under its present name or a former one. */
export function isHeldBy(controller: Names, { metadata }: KubernetesObject): boolean {
  return metadata.finalizers?.some((name) => isFinalizerOf(controller, name)) ?? false;
}

/** Says of each finalizer that is named after this operator, but that none of its controllers would remove, what to do. */
export function unclaimedFinalizers(operator: OperatorSpec, type: ResourceType, primary: KubernetesObject): string[] {
  const isClaimed = (name: string): boolean =>
    operator.controllers.some(
      (each) => qualifiedName(each.resource) === qualifiedName(type) && isFinalizerOf(each, name),
    );
  return (primary.metadata.finalizers ?? [])
    .filter((name) => name.startsWith(finalizerPrefix(operator.name)) && !isClaimed(name))
    .map(
      (name) =>
        `No controller removes the finalizer ${name}, so it blocks deletion. ` +
        'If a controller was renamed, list the finalizer in its "formerFinalizers".',
    );
}
