import { describe, expect, test } from '@jest/globals';
import { Dependent } from 'kube-tender';
import { withOperator } from 'kube-tender/testing';
import { cloud, deleteWidget, hasSizes, idsOf, operatorWith, runs } from './external-support.js';
import { expectQuiet, operatorOf, put, putFailing, readyOf, reconciler, Widget } from './support.js';

describe('a single object', () => {
  test('is created, updated and deleted with its primary, also if that went while the operator was down', () =>
    withOperator(operatorWith(cloud.single()), async (t) => {
      await put(t, 'w', { size: 1 });
      await put(t, 'w', { size: 2 });
      await expectQuiet(t);
      expect(runs.map(({ outcome }) => outcome)).toEqual(['created', 'updated', 'unchanged', 'unchanged']);
      expect(runs.at(-1).value).toMatchObject({ id: 'id-1', size: 2 });
      await t.stop();
      await t.delete(Widget, 'w');
      await t.start();
      await t.gone(Widget, 'w');
      expect(cloud.sizes).toEqual([]);
    }));

  test('is not created before the finalizer is stored', () =>
    withOperator(operatorWith(cloud.single()), async (t) => {
      const allow = t.proxy.inject(({ body }) => body.includes('finalizers'), { refuse: 403 });
      await putFailing(t, 'w', { size: 1 });
      expect(cloud.created).toBe(0);
      allow();
      await hasSizes(1);
    }));

  test('outlasts an outage during creation and during deletion', () =>
    withOperator(operatorWith(cloud.single()), async (t) => {
      cloud.isDown = true;
      expect(await putFailing(t, 'w', { size: 1 })).toBe('bucket: the cloud is down');
      cloud.isDown = false;
      await t.reconciled(Widget, 'w');
      cloud.isDown = true;
      await t.delete(Widget, 'w');
      expect(await t.failed(Widget, 'w')).toBe('bucket: the cloud is down');
      cloud.isDown = false;
      await t.gone(Widget, 'w');
      expect(cloud.sizes).toEqual([]);
    }));

  test('holds its primary until fetch no longer finds it', () =>
    withOperator(operatorWith(cloud.single()), async (t) => {
      await put(t, 'w', { size: 1 });
      cloud.isSlow = true;
      await t.delete(Widget, 'w');
      await t.waitFor(Widget, 'w', (widget) => readyOf(widget).message.includes('bucket (it is being deleted)'));
      cloud.buckets.clear();
      t.trigger(Widget, 'w');
      await t.gone(Widget, 'w');
    }));

  test('goes with its id when existsWhen is false', () =>
    withOperator(operatorWith(cloud.single(), { existsWhen: ({ spec }) => spec.size > 0 }), async (t) => {
      await put(t, 'w', { size: 1 });
      await put(t, 'w', { size: 0 });
      expect([cloud.sizes, await idsOf(t)]).toEqual([[], undefined]);
    }));

  test('stays with keepOnDeletion, which needs no finalizer', () =>
    withOperator(operatorWith(cloud.single(), { keepOnDeletion: true }), async (t) => {
      expect((await put(t, 'w', { size: 1 })).metadata.finalizers).toBeUndefined();
      await deleteWidget(t);
      expect(cloud.sizes).toEqual([1]);
    }));
});

describe('a set of objects', () => {
  test('follows desired, with an id for each item, and one failing item stops no other', () =>
    withOperator(operatorWith(cloud.bulk()), async (t) => {
      await put(t, 'w', { sizes: { a: 1, b: 2 } });
      expect(runs[0].value).toMatchObject({ a: { size: 1 }, b: { size: 2 } });
      expect(await putFailing(t, 'w', { sizes: { b: 3, bad: -1, c: 4 } })).toBe('bucket: bad: no such size');
      expect(cloud.sizes).toEqual([3, 4]);
      await put(t, 'w', { sizes: { c: 4 } });
      expect(await idsOf(t)).toEqual({ 'widget/bucket': { c: 'id-3' } });
      await expectQuiet(t);
      await deleteWidget(t);
      expect(cloud.sizes).toEqual([]);
    }));

  test('an extra item is waited for until fetch no longer finds it', () =>
    withOperator(operatorWith(cloud.bulk()), async (t) => {
      await put(t, 'w', { sizes: { a: 1 } });
      cloud.isSlow = true;
      expect(readyOf(await put(t, 'w', { sizes: {} })).message).toBe('Waiting for bucket (a is being deleted)');
      cloud.isSlow = false;
      t.trigger(Widget, 'w');
      await t.ready(Widget, 'w');
      expect([cloud.sizes, await idsOf(t)]).toEqual([[], undefined]);
    }));

  test('a Map from desired is refused, and not taken for an empty set', () =>
    withOperator(operatorWith(cloud.bulk({ desired: () => new Map() })), async (t) => {
      expect(await putFailing(t, 'w')).toMatch(/desired must give a plain object/);
    }));

  test("no dependent's key is the start of another's, in any controller", () => {
    const sets = (...names) => names.map((name) => Dependent(cloud.bulk(), { name }));
    const operator = operatorOf(reconciler(sets('dns', 'dns-extra')), reconciler(sets('dns'), {}, { name: 'second' }));
    return withOperator(operator, async (t) => {
      await put(t, 'w', { sizes: { a: 1 } });
      await t.resync();
      expect([cloud.created, cloud.sizes]).toEqual([3, [1, 1, 1]]);
    });
  });
});
