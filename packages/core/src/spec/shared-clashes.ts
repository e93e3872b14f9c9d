import { qualifiedName } from '../resource/resource-type.js';
import { nameOf } from '../config/names.js';
import type { WiredController, WiredDependent } from './wired.js';

/**
 * A shared object is marked with its dependent's name alone, so two classes of one name and kind would each take
 * the other's objects for their own. The kind is only known once the classes have been built.
 */
export function sharedClashes(controllers: readonly WiredController[]): string[] {
  const first = new Map<string, { dependent: WiredDependent; controller: WiredController }>();
  return controllers.flatMap((controller) =>
    controller.dependents.flatMap((dependent) => {
      const { spec, resource } = dependent;
      if (spec.role !== 'shared' || !resource) return [];
      const key = `${qualifiedName(resource)} ${spec.name}`;
      const earlier = first.get(key) ?? { dependent, controller };
      first.set(key, earlier);
      if (earlier.dependent.spec.class === spec.class) return [];
      return (
        `${nameOf(controller.spec.class)}: two shared dependents of ${resource.kind} are named "${spec.name}" ` +
        `(${nameOf(spec.class)} here, and ${nameOf(earlier.dependent.spec.class)} on ` +
        `${nameOf(earlier.controller.spec.class)}). ` +
        `Give one a name: @Dependent(${nameOf(spec.class)}, { name: '${spec.name}-2' }).`
      );
    }),
  );
}
