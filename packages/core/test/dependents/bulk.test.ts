import { expect, test } from '@jest/globals';
import { Dependent } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { bulk, configMapNames, dependentWrites, expectQuiet, namesOf, put, putFailing, widgets } from './support.js';

const Shards = bulk(ConfigMap, ({ spec }) => {
  if (spec.fail) throw new Error('no shards today');
  return spec.names?.map((name) => ({ metadata: { name } }));
});
const operator = widgets([Dependent(Shards, { name: 'shards' })]);

test('a count of 3, 1, 5, 0 gives that many objects', () => {
  let read;
  const reconcile = (_, context) => void (read = namesOf(context.get(Shards)));
  return withOperator(widgets([Dependent(Shards)], { reconcile }), async (t) => {
    for (const count of [3, 1, 5, 0]) {
      const names = Array.from({ length: count }, (_, index) => `shard-${index}`);
      await put(t, 'w', { names });
      expect(await configMapNames(t)).toEqual(names);
      expect(read).toEqual(names);
    }
  });
});

test('a shuffled order is quiet, and a deleted item comes back', () =>
  withOperator(operator, async (t) => {
    await put(t, 'w', { names: ['a', 'b', 'c'] });
    await put(t, 'w', { names: ['c', 'a', 'b'] });
    expect(dependentWrites(t)).toHaveLength(3);
    await expectQuiet(t);
    await t.delete(ConfigMap, 'b');
    await t.waitFor(ConfigMap, 'b');
  }));

test('one failing item stops no other, nor the pruning', () =>
  withOperator(operator, async (t) => {
    await put(t, 'w', { names: ['old'] });
    const message = await putFailing(t, 'w', { names: ['a', 'Not Valid', 'with/slash', 'b'] });
    expect(message).toMatch(/^shards: ConfigMap \S+\/Not Valid: .*; ConfigMap \S+\/with\/slash: /);
    expect(await configMapNames(t)).toEqual(['a', 'b']);
  }));

test("only the primary's own objects are pruned", () =>
  withOperator(operator, async (t) => {
    await t.apply(ConfigMap, 'foreign');
    await put(t, 'one', { names: ['a'] });
    await put(t, 'two', { names: ['b'] });
    await put(t, 'one', { names: [] });
    expect(await configMapNames(t)).toEqual(['b', 'foreign']);
  }));

test('a desired that throws, gives no list or gives a name twice deletes nothing', () =>
  withOperator(operator, async (t) => {
    await put(t, 'w', { names: ['a', 'b'] });
    expect(await putFailing(t, 'w', { fail: true })).toBe('shards: no shards today');
    expect(await putFailing(t, 'w', {})).toMatch(/must give a list/);
    expect(await putFailing(t, 'w', { names: ['a', 'a'] })).toMatch(/\/a twice/);
    expect(await configMapNames(t)).toEqual(['a', 'b']);
  }));

test('with late watches, an item that was just made is still pruned', () =>
  withOperator(operator, async (t) => {
    t.proxy.pauseWatches({ resource: 'configmaps' });
    await put(t, 'w', { names: ['a', 'b'] });
    await put(t, 'w', { names: ['b'] });
    await put(t, 'w', { names: ['a'] });
    t.proxy.resumeWatches();
    await t.settled();
    expect(await configMapNames(t)).toEqual(['a']);
    expect(dependentWrites(t)).toHaveLength(5);
  }));
