import type { Operator } from '../../../../core/src/index.js';
import { rehearse, type Scenario, withoutLease } from '../rehearsal.js';
import type { CheckOptions } from '../state.js';
import { copyDependent, copyPrimary, renameDependent, renamePrimary } from './copies.js';
import { editField, editListKey, removeField } from './edits.js';
import { garbleIds, garbleMark, stripFinalizer, stripMarks } from './marks.js';
import { restoreAll, restoreDependent } from './restores.js';
import { MeddlingSession } from './session.js';

/** Options of `assertSurvivesMeddling`. */
export interface MeddlingOptions extends CheckOptions {
  /** Decides the colleague's steps. 1 unless given. */
  readonly seed?: number;
  /** How many steps it takes each time that `reconciled` or `ready` returns, and at the end. 6 unless given. */
  readonly steps?: number;
  /** Kinds of step to leave out, for an operator that does not promise to survive them. */
  readonly except?: readonly ('copy' | 'rename' | 'restore' | 'edit' | 'marks')[];
}

const ACTIONS = {
  copy: [copyDependent, copyPrimary],
  rename: [renameDependent, renamePrimary],
  restore: [restoreDependent, restoreAll],
  edit: [editField, editListKey, removeField],
  marks: [stripMarks, garbleMark, stripFinalizer, garbleIds],
};

/**
 * Runs the scenario while a careless colleague copies, renames, restores and edits its objects. It rejects if the
 * operator deletes what it did not write, replaces a generated value, or does not bring the state back after a step.
 */
export async function assertSurvivesMeddling(
  operator: Operator,
  scenario: Scenario,
  options: MeddlingOptions = {},
): Promise<void> {
  const { seed = 1, steps = 6 } = options;
  const except: readonly string[] = options.except ?? [];
  if (!Number.isInteger(steps) || steps < 1)
    throw new Error(`"steps" must be a whole number of 1 or more, not ${steps}.`);
  const unknown = except.find((kind) => !Object.hasOwn(ACTIONS, kind));
  if (unknown !== undefined) throw new Error(`"except" takes ${Object.keys(ACTIONS).join(', ')}, not "${unknown}".`);
  const actions = Object.entries(ACTIONS).flatMap(([kind, ofKind]) => (except.includes(kind) ? [] : ofKind));

  let session: MeddlingSession | undefined;
  await rehearse(operator, scenario, {
    ...options,
    config: (test) => withoutLease(test, options),
    replicas: undefined,
    onBuilt: (runtime, test) => (session ??= new MeddlingSession(test, actions, { ...options, seed })).prepare(runtime),
    inspect: async (_test, moment) => session?.meddle(steps, moment),
    tidyUp: async () => session?.tidyUp(),
    circumstance: () =>
      session?.account.length
        ? [`The operator does not survive meddling with { seed: ${seed} }. The steps:`, ...session.account].join('\n  ')
        : undefined,
  });
  if (!session?.account.length)
    throw new Error(
      'Nothing was checked: the scenario must leave a primary, or wait for one with reconciled() or ready().',
    );
}
