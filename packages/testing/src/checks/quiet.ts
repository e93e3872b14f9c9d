import type { Operator } from '../../../core/src/index.js';
import type { OperatorTest } from '../kit/operator-test.js';
import { differences, listed } from './differences.js';
import { rehearse, type Scenario } from './rehearsal.js';
import { type CheckOptions, readState } from './state.js';
import { describeRequest } from './writes.js';

/**
 * Runs the scenario, and rejects if a resync or a restart makes the operator write anything.
 * Both are tried each time that `reconciled` or `ready` returns, and at the end.
 */
export async function assertQuiet(operator: Operator, scenario: Scenario, options: CheckOptions = {}): Promise<void> {
  const calls: string[] = [];
  const aroundOutsideWrite = async (description: string, write: () => unknown): Promise<unknown> => {
    const result = await write();
    calls.push(description);
    return result;
  };
  let hasReconciled = false;

  const inspect = async (test: OperatorTest, moment: string): Promise<void> => {
    hasReconciled ||= test.runtime.assembly.controllers.some(({ primaries }) => primaries.size > 0);
    const before = await readState(test, options);
    await test.settled();
    const provocations = { resync: () => test.resync(), restart: () => test.restart().then(() => test.settled()) };
    for (const [name, provoke] of Object.entries(provocations)) {
      const [sent, called] = [test.proxy.writes.length, calls.length];
      await provoke();
      // A primary that fails is retried, and what the server refuses changes nothing.
      const accepted = test.proxy.writes.slice(sent).filter(({ status = 200 }) => status < 300);
      const writes = [...accepted.map(describeRequest), ...calls.slice(called)];
      if (writes.length === 0 && !options.outside) continue;
      const changes = differences(before, await readState(test, options)).map(({ text }) => text);
      if (writes.length + changes.length > 0) throw new Error(complaint(`on a ${name} ${moment}`, writes, changes));
    }
  };

  await rehearse(operator, scenario, { ...options, inspect, aroundOutsideWrite });
  if (!hasReconciled)
    throw new Error(
      'Nothing was checked: the scenario must leave a primary, or wait for one with reconciled() or ready().',
    );
}

function complaint(when: string, writes: readonly string[], changes: readonly string[]): string {
  return [
    `The operator is not quiet ${when}.`,
    ...(writes.length > 0 ? [`It wrote:${listed(writes)}`] : []),
    changes.length > 0
      ? `What changed:${listed(changes)}`
      : 'Nothing changed that the check can see, so the write was needless.',
  ].join('\n');
}
