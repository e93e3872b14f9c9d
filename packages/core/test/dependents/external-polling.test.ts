import { describe, expect, test } from '@jest/globals';
import { Triggers } from 'kube-tender';
import { eventually, withOperator } from 'kube-tender/testing';
import { cloud, deleteWidget, hasSizes, IDS, idsOf, operatorWith, runs } from './external-support.js';
import { put, Widget } from './support.js';

describe('noticing changes', () => {
  const polls = async (count, counter = () => cloud.fetches) => {
    const before = counter();
    await eventually(() => expect(counter()).toBeGreaterThan(before + count));
  };

  test.each([
    ['single', (size) => ({ size })],
    ['bulk', (size) => ({ sizes: { a: size } })],
  ])('polling a %s dependent triggers only on a change, only its primary, and ends with it', (role, specOf) =>
    withOperator(operatorWith(cloud[role](), { poll: 40 }), async (t) => {
      await put(t, 'w', specOf(1));
      await put(t, 'other', specOf(2));
      await polls(6);
      expect(runs).toHaveLength(2);
      cloud.buckets.get('id-1').size = 9;
      await hasSizes(1, 2);
      await polls(6);
      expect(runs.slice(2)).toMatchObject([{ name: 'w', outcome: 'updated' }]);

      cloud.isDown = true;
      await t.failed(Widget, 'w');
      cloud.isDown = false;
      await deleteWidget(t);
      await polls(6);
      expect(cloud.sizes).toEqual([2]);
    }),
  );

  test('fetchAll polls for all primaries in one call, and a damaged record spoils it for no other', () => {
    const batches = [];
    const fetchAll = (calls) => (batches.push(calls.length), calls.map(({ id }) => cloud.buckets.get(id)));
    return withOperator(operatorWith(cloud.single({ fetchAll }), { poll: 40 }), async (t) => {
      for (const [size, name] of ['w', 'x', 'y'].entries()) await put(t, name, { size });
      await polls(3, () => batches.length);
      expect([batches.at(-1), runs.length]).toEqual([3, 3]);

      await t.patch(Widget, 'w', { metadata: { annotations: { [IDS]: '{' } } });
      await t.failed(Widget, 'w');
      cloud.buckets.get('id-2').size = 9;
      await hasSizes(0, 1, 2);
      await polls(3, () => batches.length);
      expect(runs.slice(3).filter(({ name }) => name !== 'w')).toMatchObject([{ name: 'x' }]);
    });
  });

  test('injected Triggers reconcile a primary from outside', () => {
    let triggers;
    class Hooked extends cloud.single() {
      static inject = [Triggers];
      constructor(given) {
        super();
        triggers = given;
      }
    }
    return withOperator(operatorWith(Hooked), async (t) => {
      await put(t, 'w', { size: 1 });
      cloud.buckets.clear();
      expect(triggers.reconcile(Widget, { name: 'unknown', namespace: t.namespace })).toBe(false);
      expect(triggers.reconcile(Widget, { name: 'w', namespace: t.namespace }, 'a webhook')).toBe(true);
      await eventually(async () => expect(await idsOf(t)).toEqual({ 'widget/bucket': { '': 'id-2' } }));
    });
  });
});
