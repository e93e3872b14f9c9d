import { describe, expect, test } from '@jest/globals';
import { Dependent } from 'kube-tender';
import { ClusterRole, ConfigMap } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { give, holds, pools, sharing, widgetsAndFleets } from './shared-support.js';
import {
  configMapNames,
  dependentWrites,
  expectQuiet,
  Fleet,
  namesOf,
  ownFleets,
  put,
  putFailing,
  putFleet,
  Widget,
  widgets,
} from './support.js';

const ownerNames = ({ metadata }) => metadata.ownerReferences?.map(({ name }) => name).sort();

test('many to many: edits and deletions of owners update the objects, which go with their last contributor', () => {
  const Pools = pools();
  const read = {};
  const reconcile = ({ metadata }, context) => void (read[metadata.name] = namesOf(context.get(Pools)));
  return withOperator(sharing(Pools, {}, { reconcile }), async (t) => {
    await give(t, 'b', { x: 'b', y: 'b' });
    expect((await give(t, 'a', { x: 'a' })).metadata.finalizers).toBeUndefined();
    expect(ownerNames(await holds(t, 'x', 'a b'))).toEqual(['a', 'b']);
    await expectQuiet(t);
    expect(read).toEqual({ a: ['x'], b: ['x', 'y'] });

    await give(t, 'b', { x: 'B' });
    await holds(t, 'x', 'a B');
    expect(await configMapNames(t)).toEqual(['x']);
    await t.delete(Widget, 'a');
    expect(ownerNames(await holds(t, 'x', 'B'))).toEqual(['b']);
    await t.delete(Widget, 'b');
    await t.gone(ConfigMap, 'x');
  });
});

test('a change to the object is repaired, and reconciles its owners of every kind', () => {
  const runs = new Set();
  const operator = widgetsAndFleets(pools(), { reconcile: ({ kind }) => void runs.add(kind) });
  const scenario = async (t) => {
    await give(t, 'w', { x: 'widget' });
    await putFleet(t, { gives: { [`${t.namespace}/x`]: 'fleet' } });
    await holds(t, 'x', 'fleet widget');
    await expectQuiet(t);

    runs.clear();
    await t.patch(ConfigMap, 'x', { data: { words: 'edited' } }, 'editor');
    await holds(t, 'x', 'fleet widget');
    await t.settled();
    expect(runs).toEqual(new Set(['Widget', 'Fleet']));
    expect(dependentWrites(t)).toEqual(['PATCH x']);
    await t.delete(ConfigMap, 'x');
    await holds(t, 'x', 'fleet widget');
    await t.delete(Fleet, t.namespace);
    await holds(t, 'x', 'widget');
  };
  return withOperator(operator, scenario, { config: ownFleets });
});

test('owners that exist at startup cost one write, and one deleted while the operator is down is dropped', () => {
  const scenario = async (t) => {
    const names = Array.from({ length: 30 }, (_, index) => `w${10 + index}`);
    await Promise.all(names.map((name) => t.apply(Widget, name, { spec: { gives: { x: name } } })));
    await t.start();
    await t.settled();
    expect(dependentWrites(t)).toEqual(['PATCH x']);
    await t.stop();
    await t.delete(Widget, names[0]);
    await t.start();
    await holds(t, 'x', names.slice(1).join(' '));
  };
  return withOperator(sharing(), scenario, { start: false });
});

test('the owners of an object that cannot be written share their reads, and recover', () => {
  const operator = widgets([Dependent(pools(), { name: 'pools' })], {}, { concurrency: 1, retry: { maxAttempts: 1 } });
  const scenario = async (t) => {
    const names = Array.from({ length: 40 }, (_, index) => `w${10 + index}`);
    await t.apply(ConfigMap, 'x');
    await Promise.all(names.map((name) => t.apply(Widget, name, { spec: { gives: { x: name } } })));
    await t.start();
    for (const name of names) expect(await t.failed(Widget, name)).toMatch(/not made by this operator/);
    expect(t.proxy.find({ method: 'GET', resource: 'configmaps', name: 'x' }).length).toBeLessThan(10);

    await t.delete(ConfigMap, 'x');
    t.trigger(Widget, names.at(-1));
    await holds(t, 'x', names.join(' '));
    for (const name of names) await t.ready(Widget, name);
  };
  return withOperator(operator, scenario, { start: false });
});

test("an owner held by someone's finalizer gives nothing", () =>
  withOperator(sharing(), async (t) => {
    await t.apply(Widget, 'a', { metadata: { finalizers: ['example.com/hold'] }, spec: { gives: { x: 'a' } } });
    await give(t, 'b', { x: 'b' });
    await holds(t, 'x', 'a b');
    await t.delete(Widget, 'a');
    await holds(t, 'x', 'b');
    await expectQuiet(t);
  }));

describe('owners that a reference cannot express', () => {
  test('one in another namespace is listed in an annotation, and holds a finalizer', () =>
    withOperator(sharing(pools(), { namespaces: 'all' }), async (t) => {
      const far = { name: 'far', namespace: await t.createNamespace() };
      t.setNamespaces([t.namespace, far.namespace]);
      await give(t, 'near', { x: 'word' });
      expect((await give(t, far, { [`${t.namespace}/x`]: 'word' })).metadata.finalizers).toHaveLength(1);
      const { metadata } = await holds(t, 'x', 'word word');
      expect(metadata.ownerReferences).toBeUndefined();
      expect(JSON.parse(metadata.annotations['kube-tender/owners'])).toHaveLength(2);

      await t.delete(Widget, far);
      await t.gone(Widget, far);
      const after = await t.get(ConfigMap, 'x');
      expect([after.data.words, ownerNames(after)]).toEqual(['word', ['near']]);
      expect(after.metadata.annotations).not.toHaveProperty(['kube-tender/owners']);
    }));

  test('a cluster-scoped object goes with its last owner, deleted while the operator is down', () => {
    const merge = (verbs) => ({ rules: [{ apiGroups: [''], resources: ['pods'], verbs }] });
    return withOperator(sharing(pools({ resource: ClusterRole, merge })), async (t) => {
      await give(t, 'a', { [t.namespace]: 'get' });
      await give(t, 'b', { [t.namespace]: 'list' });
      expect((await t.get(ClusterRole, t.namespace)).rules[0].verbs).toEqual(['get', 'list']);
      await expectQuiet(t);
      await t.stop();
      for (const name of ['a', 'b']) await t.delete(Widget, name);
      await t.start();
      for (const name of ['a', 'b']) await t.gone(Widget, name);
      expect(await t.get(ClusterRole, t.namespace)).toBeUndefined();
    });
  });
});

test('contributions may come from an outside source, which is asked again before every write', () => {
  const outside = new Map([['a', { x: 'a' }]]);
  return withOperator(sharing(pools({ outside })), async (t) => {
    await put(t, 'a');
    outside.set('a', { y: 'a' });
    t.trigger(Widget, 'a');
    await holds(t, 'y', 'a');
    await t.gone(ConfigMap, 'x');
    await t.settled();

    outside.set('a', { z: 'a' });
    await give(t, 'b', { y: 'b' });
    expect((await t.get(ConfigMap, 'y')).data.words).toBe('b');
    await holds(t, 'z', 'a');
  });
});

describe('bad input', () => {
  test('an owner whose contribute throws says so, keeps its share and stops no other', () =>
    withOperator(sharing(), async (t) => {
      await give(t, 'a', { x: 'a', own: 'a' });
      expect(await putFailing(t, 'a', { fail: true })).toBe('pools: cannot tell');
      await give(t, 'b', { x: 'b' });
      await holds(t, 'x', 'a b');

      // After a restart its share is unknown, so its objects stay as they are.
      await t.restart();
      await give(t, 'c', { other: 'c' });
      expect(await putFailing(t, 'b', { gives: { x: 'B' } })).toMatch(
        /ConfigMap \S+\/x is left as it is, since the part of Widget \S+\/a is unknown.*mend or delete it/,
      );
      expect(t.proxy.find({ method: 'DELETE' })).toEqual([]);
      await t.delete(Widget, 'a');
      await holds(t, 'x', 'B');
      await t.reconciled(Widget, 'b');
    }));

  test('a merge that throws, a bad name and a foreign object each spoil only their own object', () => {
    const merge = (words, { name }) => (name === 'cursed' ? JSON.parse('{') : { data: { words: words.join(' ') } });
    return withOperator(sharing(pools({ merge })), async (t) => {
      const foreign = await t.apply(ConfigMap, 'foreign');
      const message = await putFailing(t, 'a', { gives: { cursed: 'a', 'Not Valid': 'a', foreign: 'a', x: 'a' } });
      expect(message).toMatch(/Not Valid: .*cursed: .*foreign exists and was not made by this operator/);
      await holds(t, 'x', 'a');
      await give(t, 'a', {});
      expect(await t.list(ConfigMap)).toContainEqual(foreign);
    });
  });
});

describe('two overlapping operators', () => {
  /** Runs a second process of the same operator, on the first one's namespace. */
  const overlapping = (scenario) => {
    const operator = sharing();
    return withOperator(operator, (t) =>
      withOperator(operator, (late) => scenario(t, late), {
        config: { controllers: { widget: { namespaces: [t.namespace] } } },
      }),
    );
  };
  const storedWords = ({ proxy }) =>
    proxy
      .find(({ resource, write, status }) => resource === 'configmaps' && write && status < 300)
      .map(({ body }) => JSON.parse(body).data?.words);

  test('one that has not heard of a revocation does not undo it', () =>
    overlapping(async (t, late) => {
      await give(t, 'a', { x: 'revoked' });
      await give(t, 'b', { x: 'b' });
      await Promise.all([t.settled(), late.settled()]);
      late.proxy.pauseWatches({ resource: 'widgets' });
      late.proxy.requests = [];
      await give(t, 'a', {});
      await eventually(() => expect(late.proxy.find({ method: 'GET', name: 'a' })).not.toEqual([]));
      await late.resync();
      expect(storedWords(late)).toEqual([]);
      await holds(t, 'x', 'b');
    }));

  test('a write that was worked out before a revocation is refused after it', () =>
    overlapping(async (t, late) => {
      await give(t, 'a', { x: 'revoked' });
      await Promise.all([t.settled(), late.settled()]);
      await t.stop();
      late.proxy.requests = [];
      const release = late.proxy.hold({ resource: 'configmaps', write: true });
      await t.apply(Widget, 'b', { spec: { gives: { x: 'b' } } });
      await eventually(() => expect(dependentWrites(late)).toHaveLength(1));
      late.proxy.pauseWatches();
      await t.start();
      await give(t, 'a', {});
      await holds(t, 'x', 'b');

      release();
      await eventually(() => expect(late.proxy.find({ method: 'PATCH', name: 'x' })[0].status).toBe(409));
      late.proxy.resumeWatches();
      await late.settled();
      expect(storedWords(late)).toEqual([]);
    }));
});
