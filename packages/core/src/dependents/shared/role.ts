import { isMap } from 'node:util/types';
import { SharedDependent } from '../../api/dependents.js';
import type { Reference } from '../../api/relations.js';
import { Section } from '../../config/fields.js';
import { type KubernetesObject, parseKey } from '../../resource/object.js';
import { POLL, SOURCE, WORKFLOW, WRITE } from '../../spec/options.js';
import { kindOf } from '../../spec/wired.js';
import { managedPermissions, placed } from '../managed-kind.js';
import { keyOfReference } from '../mapped-primaries.js';
import type { Role } from '../role.js';
import { classesOfOneName, namesOfOneClass } from './name-clashes.js';
import { SharedObjects } from './shared-objects.js';
import { SharedRunner } from './shared-runner.js';

export const shared: Role = {
  name: 'shared',
  base: SharedDependent,
  options: new Section(
    { readyWhen: WORKFLOW.readyWhen, ...SOURCE, ...WRITE, ...POLL },
    'an option of a SharedDependent',
  ),
  requiredMethods: ['contribute', 'merge'],
  writes: 'cluster',
  empty: Object.freeze([]),
  spansControllers: true,
  // A merge over one replica's owners would drop the parts of the others.
  underSharding: 'staysOnLeader',
  checkDeclared: namesOfOneClass,
  checkWired: classesOfOneName,
  wire(builder) {
    const parts = { ...builder.kind(), matcher: builder.matcher() };
    const problem = 'a shared object has no single primary, so isCurrent() cannot judge it. Use matches().';
    if (typeof parts.matcher === 'object' && parts.matcher.isCurrent) builder.report(problem, builder.spec.matcher);
    return parts;
  },
  permissions(wired, controller) {
    const { onKinds, onPrimary } = managedPermissions(wired, controller);
    // It reads the owners from the server before each write.
    return { onKinds, onPrimary: [...onPrimary, 'get'] };
  },
  createRunner(wired, controller, byClass) {
    const objects = byClass.of(
      wired.spec,
      () => new SharedObjects(kindOf(wired), wired, controller, byClass.switchedOff),
    );
    return new SharedRunner(objects, wired, controller);
  },
  async desired(wired, { primary }) {
    const dependent = wired.instance as SharedDependent<KubernetesObject, KubernetesObject, unknown>;
    const parts = await dependent.contribute(primary);
    const entries = isMap(parts) ? [...(parts as ReadonlyMap<Reference, unknown>)] : Object.entries(parts);
    const merged = entries.map(async ([reference, part]) => {
      const target = parseKey(keyOfReference(reference, kindOf(wired), primary.metadata.namespace));
      return placed(await dependent.merge([part], target), target);
    });
    return Promise.all(merged);
  },
};
