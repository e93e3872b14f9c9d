import { qualifiedName } from '../../resource/resource-type.js';
import { nameOf } from '../../config/names.js';
import type { WiredController, WiredDependent } from '../../spec/wired.js';
import type { ControllerOutline } from '../../spec/declarations.js';
import type { Class } from '../../support/types.js';

/**
 * A shared object is marked with its dependent's name alone, so two classes of one name and kind would each take
 * the other's objects for their own. The kind is only known once the classes have been built.
 */
export function classesOfOneName(controllers: readonly WiredController[]): string[] {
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

/** A shared object is marked with its dependent's name, so all controllers must declare the class under one name. */
export function namesOfOneClass(controllers: readonly ControllerOutline[]): string[] {
  const first = new Map<unknown, { name: string; owner: Class }>();
  return controllers.flatMap(({ class: owner, dependents }) =>
    dependents.flatMap(({ role, name, class: type }) => {
      if (role.name !== 'shared') return [];
      const earlier = first.get(type) ?? { name, owner };
      first.set(type, earlier);
      if (earlier.name === name) return [];
      return (
        `${nameOf(owner)}: the shared dependent ${nameOf(type)} is named "${name}" here and "${earlier.name}" on ` +
        `${nameOf(earlier.owner)}. Use one name everywhere, or a class for each.`
      );
    }),
  );
}
