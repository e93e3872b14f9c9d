import { BundleDependent } from '../../api/bundle.js';
import { Section } from '../../config/fields.js';
import { nameOf } from '../../config/names.js';
import { isOfType, type ResourceType } from '../../resource/resource-type.js';
import { isResourceType } from '../../spec/declarations.js';
import { DELETION, SOURCE, WORKFLOW, WRITE } from '../../spec/options.js';
import type { Builder } from '../builder.js';
import { managedPermissions, placed } from '../managed-kind.js';
import type { Role } from '../role.js';

// Every operator loads this file, so the rest of the folder is imported on use.

const OPTIONS = { ...WORKFLOW, namespaces: SOURCE.namespaces, ...WRITE, ...DELETION };

export const bundle: Role = {
  name: 'bundle',
  base: BundleDependent,
  options: new Section(OPTIONS, 'an option of a BundleDependent'),
  requiredMethods: ['desired'],
  writes: 'cluster',
  empty: Object.freeze([]),
  ownsObjects: true,
  mayLackCrds: true,
  wire: (builder) => ({ kinds: kindsOf(builder), matcher: builder.matcher() }),
  permissions(wired, controller) {
    const { onKinds } = managedPermissions(wired, controller);
    if (wired.spec.keepOnDeletion) return { onKinds, onPrimary: [] };
    const isReferable = controller.resource.scope === 'Cluster' || wired.kinds.some(({ scope }) => scope !== 'Cluster');
    // The kinds in use are recorded in an annotation of the primary.
    return { onKinds, onPrimary: ['get', 'patch'], blocksOwnerDeletion: isReferable };
  },
  createRunner: {
    async load() {
      const { BundleRunner } = await import('./bundle-runner.js');
      return (wired, controller) => new BundleRunner(wired, controller);
    },
  },
  async desired(wired, run) {
    const { Renderer } = await import('./renderer.js');
    const items = await new Renderer(wired).render(run);
    return items.map(({ desired, target }) => placed(desired, target));
  },
};

function kindsOf(builder: Builder): readonly ResourceType[] {
  const given: unknown = builder.instance && Reflect.get(builder.instance, 'kinds');
  if (!Array.isArray(given) || given.length === 0) {
    builder.report('it must list the kinds of its objects: readonly kinds = [ConfigMap, Deployment].');
    return [];
  }
  const kinds: ResourceType[] = [];
  for (const [index, kind] of (given as unknown[]).entries()) {
    if (!isResourceType(kind)) builder.report(`its kinds hold ${nameOf(kind)} at position ${index + 1}, not a kind.`);
    else if (kinds.some((other) => isOfType(other, kind))) builder.report(`its kinds hold ${kind.kind} twice.`);
    else kinds.push(kind);
  }
  for (const { resource } of builder.spec.keep ?? []) {
    if (resource && !kinds.some((kind) => isOfType(kind, resource)))
      builder.report(`a keep rule is for ${resource.kind}, which is not among its kinds.`);
  }
  return Object.freeze(kinds);
}
