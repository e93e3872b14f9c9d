import { ReadOnlyDependent } from '../../api/dependents.js';
import { Section } from '../../config/fields.js';
import { READ, REQUIRED, SOURCE, WORKFLOW } from '../../spec/options.js';
import { kindOf } from '../../spec/wired.js';
import type { Parts } from '../builder.js';
import type { Role } from '../role.js';
import { ReadRunner } from './read-runner.js';

export const watch: Role = {
  name: 'watch',
  base: undefined,
  options: new Section({ ...SOURCE, ...READ }, 'an option of a watch'),
  requiredMethods: [],
  writes: 'nothing',
  empty: Object.freeze([]),
  wire: (builder) => ({
    ...builder.kind(),
    toPrimaries: builder.mapper('toPrimaries'),
    toSecondaries: builder.mapper('toSecondaries') ?? (builder.method('references') as Parts['toSecondaries']),
  }),
  permissions: () => ({ onKinds: ['list', 'watch'], onPrimary: [] }),
  createRunner: (wired, controller) => new ReadRunner(kindOf(wired), wired, controller),
};

export const readOnly: Role = {
  ...watch,
  name: 'read-only',
  base: ReadOnlyDependent,
  options: new Section({ ...WORKFLOW, ...SOURCE, ...READ, ...REQUIRED }, 'an option of a ReadOnlyDependent'),
  wire(builder) {
    const parts = watch.wire(builder);
    if (![parts, builder.spec].some(({ toPrimaries, toSecondaries }) => toPrimaries ?? toSecondaries))
      builder.report('nothing says which objects it reads. Implement references(), or give it a mapper.');
    return parts;
  },
};
