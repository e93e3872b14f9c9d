import { BulkExternalDependent, ExternalDependent } from '../../api/external-dependents.js';
import { Section } from '../../config/fields.js';
import type { KubernetesObject } from '../../resource/object.js';
import { DELETION, POLL, WORKFLOW } from '../../spec/options.js';
import type { Role } from '../role.js';
import { IdHolders } from './external-id-holders.js';
import { ExternalRunner } from './external-runner.js';

const OPTIONS = { ...WORKFLOW, ...DELETION, ...POLL };

export const external: Role = {
  name: 'external',
  base: ExternalDependent,
  options: new Section(OPTIONS, 'an option of an ExternalDependent'),
  requiredMethods: ['desired', 'fetch', 'apply', 'delete'],
  writes: 'outside',
  empty: undefined,
  // An id must not be handed out while a primary on another replica holds it.
  underSharding: 'readsAllPrimaries',
  wire: () => ({}),
  // Generated ids are recorded in an annotation of the primary.
  permissions: ({ instance }) => ({ onKinds: [], onPrimary: instance && 'idOf' in instance ? ['get', 'patch'] : [] }),
  needsFinalizer: (spec) => !spec.keepOnDeletion,
  createRunner(wired, controller, byClass) {
    const holders = byClass.of(
      wired.spec,
      () => new IdHolders(Boolean(wired.instance && Reflect.get(wired.instance, 'idsMayRepeat'))),
    );
    return new ExternalRunner(wired, controller, holders);
  },
  desired: async ({ instance }, { primary, context }) =>
    (instance as ExternalDependent<KubernetesObject, unknown>).desired(primary, context),
};

export const bulkExternal: Role = {
  ...external,
  name: 'bulk-external',
  base: BulkExternalDependent,
  options: new Section(OPTIONS, 'an option of a BulkExternalDependent'),
  empty: Object.freeze({}),
};
