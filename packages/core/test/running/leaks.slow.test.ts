import { expect, test } from '@jest/globals';
import { Dependent } from 'kube-tender';
import { eventually } from 'kube-tender/testing';
import { mapBounded } from '../../src/support/semaphore.js';
import { put, withWidgets } from '../controller/harness.js';
import { Sheet, Widget } from '../controller/widget.js';
import { startProgram } from './program.js';

const MINUTES = 60_000;

test(
  '200 reconnects leave the number of sockets flat',
  () =>
    withWidgets({}, { dependents: [Dependent(Sheet)] }, async (t) => {
      // A watch that keeps breaking backs off, so many watches break a few times each.
      const namespaces = [t.namespace, ...Array.from({ length: 19 }, (_, index) => `${t.namespace}-${index}`)];
      t.setNamespaces(namespaces);
      const { proxy } = t;
      const untilWatching = (total: number) =>
        eventually(
          () => {
            expect(proxy.find({ watch: true }).length).toBeGreaterThanOrEqual(total);
            expect(proxy.openWatches).toHaveLength(40);
          },
          { timeout: MINUTES },
        );
      const breakLinks = () => (proxy.partition(), proxy.heal());
      const faults = [
        breakLinks,
        ...(['clean', 'mid-line', 'reset'] as const).map((how) => () => proxy.cutWatches(how)),
      ];
      await untilWatching(40);
      for (const fault of [...faults, breakLinks]) {
        const before = proxy.find({ watch: true }).length;
        fault();
        await untilWatching(before + 40);
        // At most one for each informer's list, and one for all the watches.
        await eventually(() => expect(proxy.openSockets).toBeLessThanOrEqual(41));
      }
      expect(proxy.find({ watch: true }).length).toBeGreaterThanOrEqual(240);
      await put(t, 'a');
      await t.ready(Widget, 'a');
      await t.stop();
      await eventually(() => expect(proxy.openSockets).toBe(0));
    }),
  3 * MINUTES,
);

test(
  '2,000 primaries with hour-long timers, created and deleted, leave the heap flat',
  () =>
    withWidgets({}, { kit: { start: false } }, async (t) => {
      const env = { KUBECONFIG: t.controlPlane.kubeconfig, OPERATOR_LOG__LEVEL: 'error' };
      const { child, lines } = await startProgram(t, 'measured', env);
      const patiently = (check: () => Promise<void>) => eventually(check, { timeout: 3 * MINUTES });
      const measure = () => {
        lines.length = 0;
        child.stdin.write('\n');
        return eventually(
          () => lines.find(({ message }) => message === 'heap') ?? Promise.reject(new Error('no answer')),
        );
      };
      const createAndDelete = async (prefix: string, count: number) => {
        const names = Array.from({ length: count }, (_, index) => `${prefix}-${index}`);
        await mapBounded(names, 16, (name) => put(t, name));
        await patiently(async () => expect((await measure()).timers).toBeGreaterThanOrEqual(count));
        await mapBounded(names, 16, (name) => t.delete(Widget, name));
        await patiently(async () => expect((await measure()).timers).toBeLessThan(20));
        await patiently(async () => expect(await t.list(Widget)).toHaveLength(0));
        return (await measure()).bytes;
      };
      // The first round loads the code and fills the history, which is bounded.
      const warm = await createAndDelete('warm', 1000);
      // V8 may keep a grown hash table for a round. A leak shows in every round.
      const rounds = [await createAndDelete('first', 2000), await createAndDelete('second', 2000)];
      expect((Math.min(...rounds) - warm) / 2000).toBeLessThan(300);
    }),
  10 * MINUTES,
);
