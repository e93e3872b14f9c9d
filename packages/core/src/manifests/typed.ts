import type { BundleObject } from '../api/bundle.js';
import type { Desired, DesiredMeta, KubernetesObject } from '../resource/object.js';
import { isOfType, type ResourceType } from '../resource/resource-type.js';

/** An object for a bundle, checked against its kind's type. */
export function manifest<R extends KubernetesObject>(
  { apiVersion, kind }: ResourceType<R>,
  object: NoInfer<Desired<R>> & { metadata: { name: string } },
): BundleObject {
  return { ...object, apiVersion, kind };
}

/** The objects of one kind, with that kind's type. They are not copies, so a change to one changes the list's. */
export function objectsOfKind<R extends KubernetesObject>(
  type: ResourceType<R>,
  objects: readonly BundleObject[],
): (Desired<R> & { metadata: DesiredMeta })[] {
  return objects.filter((object): object is BundleObject & Desired<R> => isOfType(type, object));
}
