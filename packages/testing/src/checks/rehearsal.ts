import type { Operator } from '../../../core/src/index.js';
import { applyMergePatch, asError, type JsonObject } from '../../../core/src/internal.js';
import type { OperatorTest } from '../kit/operator-test.js';
import { type Hooks, runTest, type TestOptions } from '../kit/with-operator.js';
import { objectPathOf } from './writes.js';

/** What a test does to the cluster and expects of it. A check may run it many times, each in a fresh namespace. */
export type Scenario = (test: OperatorTest) => unknown;

export interface Rehearsal extends TestOptions, Hooks {
  /** Runs, with the operator settled, whenever the scenario has seen a primary succeed, and at the end. */
  readonly inspect?: (test: OperatorTest, moment: string) => Promise<void>;
  /** What a failure begins with, if anything. */
  readonly circumstance?: () => string | undefined;
}

/** One run of a scenario, for a check. */
export function rehearse(operator: Operator, scenario: Scenario, rehearsal: Rehearsal): Promise<void> {
  const tidyUp = async (test: OperatorTest): Promise<void> => {
    await rehearsal.tidyUp?.(test);
    await removeStrays(test);
  };
  return runTest(operator, (test) => play(test, scenario, rehearsal), { ...rehearsal, tidyUp });
}

async function play(test: OperatorTest, scenario: Scenario, { inspect, circumstance }: Rehearsal): Promise<void> {
  const { interruption } = test;
  const visits = new Map<string, number>();
  let last = Promise.resolve();
  const visit = async (moment: string): Promise<void> => {
    if (!test.isRunning) return;
    const count = (visits.get(moment) ?? 0) + 1;
    visits.set(moment, count);
    await test.settled();
    await inspect?.(test, count > 1 ? `${moment} (time ${count})` : moment);
  };
  if (inspect) {
    test.checkpoint = async (moment) => {
      // Kept in the signal, so that a scenario that catches the finding cannot hide it.
      await (last = last.then(() => visit(moment)).catch((error: unknown) => interruption.abort(error)));
      interruption.signal.throwIfAborted();
    };
  }
  try {
    await scenario(test);
    if (!test.isRunning) await test.start();
    await visit('at the end');
    interruption.signal.throwIfAborted();
  } catch (thrown) {
    const error = asError(interruption.signal.reason ?? thrown);
    const lead = circumstance?.();
    throw lead ? new Error(`${lead}\n${error.message}`, { cause: error }) : error;
  }
}

/** What the operator has made outside the test's namespaces would be in the next run's way. */
async function removeStrays({ proxy, namespaces, controlPlane }: OperatorTest): Promise<void> {
  const strays = proxy.writes.filter(
    ({ status, subresource, namespace = '' }) => status === 201 && !subresource && !namespaces.includes(namespace),
  );
  await Promise.allSettled(
    strays
      .flatMap((request) => objectPathOf(request) ?? [])
      .map(async (path) => {
        await controlPlane.request('PATCH', path, { metadata: { finalizers: null } });
        await controlPlane.request('DELETE', path);
      }),
  );
}

/** Each crash would leave the lease to expire. */
export function withoutLease(test: OperatorTest, { config = {} }: TestOptions): JsonObject {
  const given = typeof config === 'function' ? config(test) : config;
  return applyMergePatch(given, { leaderElection: { enabled: false }, sharding: { enabled: false } }) as JsonObject;
}
