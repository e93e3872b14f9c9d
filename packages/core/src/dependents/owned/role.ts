import { BulkDependent, KubernetesDependent } from '../../api/dependents.js';
import { targetOf } from '../../apply/desired-state.js';
import { Section } from '../../config/fields.js';
import type { KubernetesObject } from '../../resource/object.js';
import { DELETION, ONCE, READ, SOURCE, WORKFLOW, WORKLOAD, WRITE } from '../../spec/options.js';
import { kindOf } from '../../spec/wired.js';
import { managedPermissions, placed } from '../managed-kind.js';
import type { Role } from '../role.js';
import { OnceRunner } from './once-runner.js';
import { OwnedRunner } from './owned-runner.js';
import { workloadPermissions, workloadProblems } from './workload-options.js';

const OPTIONS = { ...WORKFLOW, ...SOURCE, ...WRITE, ...WORKLOAD, ...DELETION, toPrimaries: READ.toPrimaries };

export const single: Role = {
  name: 'single',
  base: KubernetesDependent,
  options: new Section({ ...OPTIONS, ...ONCE }, 'an option of a KubernetesDependent'),
  requiredMethods: ['desired'],
  writes: 'cluster',
  empty: undefined,
  ownsObjects: true,
  wire: (builder) => ({ ...builder.kind(), toPrimaries: builder.mapper('toPrimaries'), matcher: builder.matcher() }),
  checkWired: workloadProblems,
  permissions(wired, controller) {
    const isReferable = controller.resource.scope === 'Cluster' || kindOf(wired).scope === 'Namespaced';
    return {
      ...workloadPermissions(wired, managedPermissions(wired, controller)),
      blocksOwnerDeletion: isReferable && !wired.spec.keepOnDeletion,
    };
  },
  createRunner: (wired, controller) =>
    new (wired.spec.once ? OnceRunner : OwnedRunner)(kindOf(wired), wired, controller),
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
  // The check of single dependents covers these too.
  checkWired: () => [],
  options: new Section(OPTIONS, 'an option of a BulkDependent'),
  empty: Object.freeze([]),
  async desired(wired, { primary, context }, found) {
    const dependent = wired.instance as BulkDependent<KubernetesObject, KubernetesObject>;
    const all = await dependent.desired(primary, context, [found].flat() as KubernetesObject[]);
    return all.map((each) => placed(each, targetOf(kindOf(wired), each, { namespace: primary.metadata.namespace })));
  },
};
