import { BulkDependent, KubernetesDependent } from '../../api/dependents.js';
import { targetOf } from '../../apply/desired-state.js';
import { Section } from '../../config/fields.js';
import type { KubernetesObject } from '../../resource/object.js';
import { DELETION, READ, SOURCE, WORKFLOW, WRITE } from '../../spec/options.js';
import { kindOf } from '../../spec/wired.js';
import { managedPermissions, placed } from '../managed-kind.js';
import type { Role } from '../role.js';
import { OwnedRunner } from './owned-runner.js';

const OPTIONS = { ...WORKFLOW, ...SOURCE, ...WRITE, ...DELETION, toPrimaries: READ.toPrimaries };

export const single: Role = {
  name: 'single',
  base: KubernetesDependent,
  options: new Section(OPTIONS, 'an option of a KubernetesDependent'),
  requiredMethods: ['desired'],
  writes: 'cluster',
  empty: undefined,
  ownsObjects: true,
  wire: (builder) => ({ ...builder.kind(), toPrimaries: builder.mapper('toPrimaries'), matcher: builder.matcher() }),
  permissions(wired, controller) {
    const isReferable = controller.resource.scope === 'Cluster' || kindOf(wired).scope === 'Namespaced';
    return { ...managedPermissions(wired, controller), blocksOwnerDeletion: isReferable && !wired.spec.keepOnDeletion };
  },
  createRunner: (wired, controller) => new OwnedRunner(kindOf(wired), wired, controller),
  async desired(wired, { primary, context }, found) {
    const dependent = wired.instance as KubernetesDependent<KubernetesObject, KubernetesObject>;
    const desired = await dependent.desired(primary, context, found as KubernetesObject | undefined);
    return placed(desired, targetOf(kindOf(wired), desired, primary.metadata));
  },
};

export const bulk: Role = {
  ...single,
  name: 'bulk',
  base: BulkDependent,
  options: new Section(OPTIONS, 'an option of a BulkDependent'),
  empty: Object.freeze([]),
  async desired(wired, { primary, context }, found) {
    const dependent = wired.instance as BulkDependent<KubernetesObject, KubernetesObject>;
    const all = await dependent.desired(primary, context, [found].flat() as KubernetesObject[]);
    return all.map((each) => placed(each, targetOf(kindOf(wired), each, { namespace: primary.metadata.namespace })));
  },
};
