import { describe, expect, test } from '@jest/globals';
import { eventually, withOperator } from 'kube-tender/testing';
import { cloud, deleteWidget, hasSizes, IDS, idsOf, operatorWith, recordsId, runs } from './external-support.js';
import { put, putFailing, Widget } from './support.js';

describe('a generated id', () => {
  test('that was recorded under an earlier name of the dependent is reported', () =>
    withOperator(operatorWith(cloud.single()), async (t) => {
      const ids = { 'widget/earlier': { '': 'id-old' }, 'foreign/bucket': { '': 'id-theirs' } };
      const annotations = { [IDS]: JSON.stringify({ primary: `${t.namespace}/w`, ids }) };
      await t.apply(Widget, 'w', { metadata: { annotations }, spec: { size: 1 } });
      await t.reconciled(Widget, 'w');
      const warnings = t.logs.filter(({ message }) => message.includes('is not declared'));
      expect(warnings.map(({ message }) => message)).toEqual([expect.stringContaining('"widget/earlier"')]);
    }));

  test('is created exactly once with watches 3 s late', () => {
    const scenario = async (t) => {
      await t.apply(Widget, 'w', { spec: { size: 1 } });
      t.proxy.watchDelay = () => 3000;
      await t.start();
      for (let again = 0; again < 3; again++) {
        await eventually(() => expect(runs.length).toBeGreaterThan(again));
        t.trigger(Widget, 'w');
      }
      await put(t, 'w', { size: 2 });
      expect([cloud.created, cloud.sizes]).toEqual([1, [2]]);
    };
    return withOperator(operatorWith(cloud.single()), scenario, { start: false });
  });

  test.each([
    ['goes on', (t) => t.reconciled(Widget, 'w'), [1]],
    ['is deleted', deleteWidget, []],
  ])('leaks nothing after a crash before it is recorded, if fetch looks by key and the primary %s', (_, next, sizes) =>
    withOperator(operatorWith(cloud.single({ byKey: true })), async (t) => {
      const allow = t.proxy.inject(recordsId, { refuse: 403 });
      await putFailing(t, 'w', { size: 1 });
      await t.crash();
      allow();
      await Promise.all([next(t), t.start()]);
      expect([cloud.created, cloud.sizes]).toEqual([1, sizes]);
    }),
  );

  test('is remembered while it cannot be recorded', () =>
    withOperator(operatorWith(cloud.single()), async (t) => {
      const allow = t.proxy.inject(recordsId, { refuse: 403 });
      await t.apply(Widget, 'w', { spec: { size: 1 } });
      await eventually(() => expect(t.proxy.find(recordsId).length).toBeGreaterThan(2));
      allow();
      await t.reconciled(Widget, 'w');
      expect([cloud.created, await idsOf(t)]).toEqual([1, { 'widget/bucket': { '': 'id-1' } }]);
    }));

  test('is read from the server before an object is made again, since another process may have replaced it', () =>
    withOperator(operatorWith(cloud.single()), async (t) => {
      const { metadata } = await put(t, 'w', { size: 1 });
      t.proxy.pauseWatches();
      cloud.buckets.clear();
      cloud.buckets.set('id-new', { id: 'id-new', size: 1 });
      await t.patch(Widget, 'w', {
        metadata: { annotations: { [IDS]: metadata.annotations[IDS].replace('id-1', 'id-new') } },
      });
      t.trigger(Widget, 'w');
      await eventually(() => expect(runs).toHaveLength(2));
      expect([...cloud.buckets.keys()]).toEqual(['id-new']);
    }));

  test.each([
    ['idOf does not give', { idOf: ({ typo }) => typo }, /idOf must give the object's id as text/],
    ['idOf throws on', { idOf: ({ typo }) => typo.id }, /idOf threw: /],
    ['apply does not give', { apply: () => {} }, /apply must give the object's state/],
  ])('that %s is an error, and is not retried', (_, members, message) =>
    withOperator(operatorWith(cloud.single(members)), async (t) => {
      expect(await putFailing(t, 'w', { size: 1 })).toMatch(message);
      await t.settled();
      expect(t.explain(Widget, 'w')[0].runs.at(-1).next?.reason).not.toBe('retry');
    }),
  );

  test('does not pass to a copy of the manifest, and a damaged record is reported', () =>
    withOperator(operatorWith(cloud.single()), async (t) => {
      const { annotations } = (await put(t, 'w', { size: 1 })).metadata;
      await t.apply(Widget, 'copy', { metadata: { annotations }, spec: { size: 2 } });
      await hasSizes(1, 2);
      await t.patch(Widget, 'w', { metadata: { annotations: { [IDS]: '{' } } });
      expect(await putFailing(t, 'w', { size: 3 })).toMatch(/external-ids is damaged/);
      expect(cloud.created).toBe(2);
    }));
});
