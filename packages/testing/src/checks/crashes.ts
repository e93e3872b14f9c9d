import type { Operator } from '../../../core/src/index.js';
import { mapBounded } from '../../../core/src/internal.js';
import { eventually } from '../eventually.js';
import type { OperatorTest } from '../kit/operator-test.js';
import { type CrashPoint, Crasher } from './crasher.js';
import { type Difference, differences, listed } from './differences.js';
import { rehearse, type Scenario, withoutLease } from './rehearsal.js';
import { type CheckOptions, Normaliser, readState, type State } from './state.js';

/** Options of `assertSurvivesCrashes`. */
export interface CrashOptions extends CheckOptions {
  /** How many runs go at once. 1 unless given: raise it if they share nothing but the cluster. */
  readonly concurrency?: number;
}

/** How long retries get to repair a state that differs. */
const GRACE = 3000;

/**
 * Runs the scenario again for a crash just before and just after each of the operator's writes, and rejects unless
 * every run passes with the same states: each time that `reconciled` or `ready` returns, and at the end.
 */
export async function assertSurvivesCrashes(
  operator: Operator,
  scenario: Scenario,
  options: CrashOptions = {},
): Promise<void> {
  const { concurrency = 1 } = options;
  if (!Number.isInteger(concurrency) || concurrency < 1)
    throw new Error(`"concurrency" must be a whole number of 1 or more, not ${concurrency}.`);
  const expected = new Map<string, State>();
  const run = async (point: CrashPoint | undefined, isFirst = false): Promise<number> => {
    const crasher = new Crasher(point);
    const normaliser = new Normaliser(options.random);
    const stateOf = async (test: OperatorTest) => normaliser.normalise(await readState(test, options), test.namespaces);
    await rehearse(operator, scenario, {
      ...options,
      config: (test) => withoutLease(test, options),
      replicas: undefined,
      onBuilt: (_runtime, test) => crasher.arm(test),
      aroundOutsideWrite: (description, write) => crasher.onOutsideWrite(description, write),
      circumstance: () => crasher.crash && `The operator does not survive a crash ${crasher.crash}.`,
      async inspect(test, moment) {
        const wanted = expected.get(moment);
        if (isFirst) expected.set(moment, await stateOf(test));
        else if (wanted) {
          const found = await lastingDifferences(wanted, () => stateOf(test));
          if (found.length > 0) throw new Error(complaint(found, moment, crasher.crash !== undefined));
        }
      },
    });
    return crasher.writes;
  };

  // The second run shows that a difference in a later one is the crash's doing.
  const writes = Math.max(await run(undefined, true), await run(undefined));
  if (writes === 0) throw new Error('Nothing was checked: the scenario makes the operator write nothing.');
  const points: CrashPoint[] = [];
  for (let write = 1; write <= writes; write++) points.push({ side: 'before', write }, { side: 'after', write });
  // After a failure no run begins and all in progress end, so that none outlives the test.
  const failures = new Map<CrashPoint, unknown>();
  await mapBounded(points, concurrency, async (point) => {
    if (failures.size === 0) await run(point).catch((error: unknown) => failures.set(point, error));
  });
  const first = points.find((point) => failures.has(point));
  if (first) throw failures.get(first);
}

async function lastingDifferences(wanted: State, read: () => Promise<State>): Promise<Difference[]> {
  let found = differences(wanted, await read());
  const mended = async (): Promise<void> => {
    if ((found = differences(wanted, await read())).length > 0) throw new Error('The states still differ.');
  };
  if (found.length > 0) await eventually(mended, { timeout: GRACE }).catch(() => {});
  return found;
}

function complaint(found: readonly Difference[], moment: string, hasCrashed: boolean): string {
  const list = listed(found.map(({ text }) => text));
  if (hasCrashed) return `The state ${moment} is not that of a run with no crash:${list}`;
  const field = found.find((each) => each.field)?.field;
  const remedy = field ? `\nIf that is by nature, say so: { random: ['${field}'] }.` : '';
  return `Two runs with no crash differ ${moment}:${list}${remedy}`;
}
