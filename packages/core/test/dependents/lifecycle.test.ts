import { describe, expect, test } from '@jest/globals';
import { Dependent, DependentsError } from 'kube-tender';
import { ClusterRole, ConfigMap, Deployment } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import {
  configMap,
  configMapNames,
  dependentWrites,
  deployment,
  expectQuiet,
  Fleet,
  GROUP,
  hasData,
  mirror,
  operatorOf,
  ownFleets,
  put,
  putFailing,
  putFleet,
  reconciler,
  single,
  Widget,
  widgets,
} from './support.js';

describe('results', () => {
  test('each outcome can be read from the context', () => {
    // Of each generation's first run: a deletion's event brings another.
    const outcomes = [];
    const reconcile = ({ metadata }, { results }) =>
      void (outcomes[metadata.generation] ??= results.map(({ outcome }) => outcome).join(' '));
    const dependents = [configMap('a'), configMap('b', { existsWhen: ({ spec }) => !spec.without })];
    return withOperator(widgets(dependents, { reconcile }), async (t) => {
      const after = (spec) => put(t, 'w', spec).then(({ metadata }) => outcomes[metadata.generation]);
      expect(await after({})).toBe('created created');
      expect(await after({ data: { k: '1' } })).toBe('updated updated');
      expect(await after({ data: { k: '1' }, without: 1 })).toBe('unchanged deleted');
      expect(await after({ data: { k: '1' }, without: 2 })).toBe('unchanged skipped');
      await putFailing(t, 'w', { fail: ['a'] });
      expect(outcomes.at(-1)).toBe('failed created');
    });
  });

  test('errors are gathered by name, and stop no independent dependent', () => {
    let seen;
    const onError = (_, error) => void (seen = error);
    return withOperator(widgets([configMap('a'), configMap('b'), configMap('c')], { onError }), async (t) => {
      expect(await putFailing(t, 'w', { fail: ['a', 'c'] })).toBe('a: a broke; c: c broke');
      expect(seen).toBeInstanceOf(DependentsError);
      expect([...seen.errors.keys()]).toEqual(['a', 'c']);
      expect(await configMapNames(t)).toEqual(['w-b']);
    });
  });
});

describe('ownership', () => {
  const object = { metadata: { name: 'taken' }, data: { a: 'ours' } };

  test("someone else's object is neither changed nor deleted", () =>
    withOperator(widgets([mirror(ConfigMap)], {}, { orderedCleanup: true }), async (t) => {
      const theirs = await t.apply(ConfigMap, 'taken', { data: { a: 'theirs' } });
      expect(await putFailing(t, 'w', { object })).toMatch(/was not made by this operator.*"adopt"/);
      await t.delete(Widget, 'w');
      await t.gone(Widget, 'w');
      expect(await t.get(ConfigMap, 'taken')).toEqual(theirs);
    }));

  test("adopt takes an object over, but not another primary's or another controller's", () =>
    withOperator(widgets([mirror(ConfigMap, { adopt: true })]), async (t) => {
      const { metadata } = await t.apply(ConfigMap, 'taken', { data: { a: 'theirs', b: 'theirs' } });
      await put(t, 'w', { object });
      expect(await t.get(ConfigMap, 'taken')).toMatchObject({
        metadata: { uid: metadata.uid, ownerReferences: [{ name: 'w', controller: true }] },
        data: { a: 'ours', b: 'theirs' },
      });
      await expectQuiet(t);
      expect(await putFailing(t, 'rival', { object })).toMatch(/belongs to Widget w/);

      const ownerReferences = [
        { apiVersion: 'v1', kind: 'ConfigMap', name: 'taken', uid: metadata.uid, controller: true },
      ];
      await t.apply(ConfigMap, 'controlled', { metadata: { ownerReferences } });
      expect(await putFailing(t, 'controlled', { object: {} })).toMatch(/is controlled by ConfigMap taken/);
    }));

  test('an owner reference to an older API version still triggers', () =>
    withOperator(widgets([mirror(ConfigMap)]), async (t) => {
      await put(t, 'w', { object });
      const [reference] = (await t.get(ConfigMap, 'taken')).metadata.ownerReferences;
      await t.stop();
      const ownerReferences = [{ ...reference, apiVersion: `${GROUP}/v1alpha1` }];
      await t.patch(ConfigMap, 'taken', { metadata: { ownerReferences } });
      await t.start();
      await t.settled();
      await t.patch(ConfigMap, 'taken', { data: { a: 'edited' } });
      await t.waitFor(ConfigMap, 'taken', hasData({ a: 'ours' }));
    }));
});

describe('scopes', () => {
  test.each([
    ['in another namespace', ConfigMap],
    ['that is cluster-scoped', ClusterRole],
  ])('a dependent %s is repaired, and goes with a primary deleted while the operator is down', (_, kind) =>
    withOperator(widgets([mirror(kind, { namespaces: 'all' })]), async (t) => {
      const key = { name: t.namespace, namespace: await t.createNamespace() };
      await put(t, 'w', { object: { metadata: { ...key, labels: { a: 'ours' } } } });
      await t.patch(kind, key, { metadata: { labels: { a: 'edited' } } });
      const repaired = await t.waitFor(kind, key, ({ metadata }) => metadata.labels.a === 'ours');
      expect(repaired.metadata.ownerReferences).toBeUndefined();
      await expectQuiet(t);

      await t.stop();
      await t.delete(Widget, 'w');
      await t.start();
      await t.gone(Widget, 'w');
      expect(await t.get(kind, key)).toBeUndefined();
    }),
  );

  test('a namespace that is not watched is refused, with the mend', () =>
    withOperator(widgets([mirror(ConfigMap)]), async (t) => {
      const object = { metadata: { namespace: await t.createNamespace() } };
      expect(await putFailing(t, 'w', { object })).toMatch(/not watched in namespace .*"namespaces"/);
    }));

  test('a cluster-scoped primary is woken by its namespaced dependent, and needs no finalizer', () =>
    withOperator(
      operatorOf(reconciler([mirror(ConfigMap)], {}, { resource: Fleet })),
      async (t) => {
        await putFleet(t, { object: { metadata: { name: 'part', namespace: t.namespace }, data: { a: '1' } } });
        expect((await t.reconciled(Fleet, t.namespace)).metadata.finalizers).toBeUndefined();
        await t.patch(ConfigMap, 'part', { data: { a: 'edited' } });
        await t.waitFor(ConfigMap, 'part', hasData({ a: '1' }));
      },
      { config: ownFleets },
    ));
});

describe('lifecycle options', () => {
  test('createOnly never updates, but creates again', () =>
    withOperator(widgets([configMap('a', { createOnly: true })]), async (t) => {
      await put(t, 'w', { data: { k: 'first' } });
      await put(t, 'w', { data: { k: 'second' } });
      await t.patch(ConfigMap, 'w-a', { data: { k: 'edited' } });
      await expectQuiet(t);
      expect((await t.get(ConfigMap, 'w-a')).data).toEqual({ k: 'edited' });
      await t.delete(ConfigMap, 'w-a');
      await t.waitFor(ConfigMap, 'w-a', hasData({ k: 'second' }));
    }));

  test('keepOnDeletion never deletes, and a new primary of that name takes the object back', () => {
    const kept = mirror(ConfigMap, { keepOnDeletion: true, existsWhen: ({ spec }) => Boolean(spec.object) });
    return withOperator(widgets([kept], {}, { orderedCleanup: true }), async (t) => {
      await put(t, 'w', { object: { metadata: { name: 'a' } } });
      await put(t, 'w', { object: { metadata: { name: 'b' } } });
      await put(t, 'w', {});
      await t.delete(Widget, 'w');
      await t.gone(Widget, 'w');
      expect(await configMapNames(t)).toEqual(['a', 'b']);
      expect((await t.get(ConfigMap, 'b')).metadata.ownerReferences).toBeUndefined();

      await put(t, 'w', { object: { metadata: { name: 'b' }, data: { k: '1' } } });
      expect((await t.get(ConfigMap, 'b')).data).toEqual({ k: '1' });
      await expectQuiet(t);
    });
  });

  const selecting = (app, container = {}) => {
    const object = deployment(container, { selector: { matchLabels: { app } } });
    object.spec.template.metadata.labels = { app };
    return { object };
  };

  test('a change to an immutable field names it, and deletes nothing', () =>
    withOperator(widgets([mirror(Deployment)]), async (t) => {
      await put(t, 'w', selecting('a'));
      expect(await putFailing(t, 'w', selecting('b'))).toMatch(/spec\.selector.*immutable.*"recreate"/);
      expect(t.proxy.find({ method: 'DELETE' })).toEqual([]);
    }));

  test('recreate makes the object anew, but never for an unrelated 422', () =>
    withOperator(widgets([mirror(Deployment, { recreate: true })]), async (t) => {
      await put(t, 'w', selecting('a'));
      const invalid = { imagePullPolicy: 'Sometimes' };
      expect(await putFailing(t, 'w', selecting('a', invalid))).toMatch(/imagePullPolicy/);
      expect(await putFailing(t, 'w', selecting('b', invalid))).toMatch(/imagePullPolicy/);
      expect(t.proxy.find({ method: 'DELETE' })).toEqual([]);

      await put(t, 'w', selecting('b'));
      expect((await t.get(Deployment, 'w')).spec.selector.matchLabels).toEqual({ app: 'b' });
      await expectQuiet(t);
    }));

  test('recreate is not fooled by a refused value that says "immutable"', () =>
    withOperator(widgets([mirror(Deployment, { recreate: true })]), async (t) => {
      await put(t, 'w', selecting('a'));
      expect(await putFailing(t, 'w', selecting('a', { imagePullPolicy: 'immutable' }))).toMatch(/imagePullPolicy/);
      expect(t.proxy.find({ method: 'DELETE' })).toEqual([]);
    }));
});

describe('renaming', () => {
  test('an object of an earlier name goes once its successor exists', () =>
    withOperator(widgets([mirror(ConfigMap)]), async (t) => {
      await put(t, 'w', { object: { metadata: { name: 'old' } } });
      await putFailing(t, 'w', { object: { metadata: { name: 'Not Valid' } } });
      expect(await configMapNames(t)).toEqual(['old']);
      await put(t, 'w', { object: { metadata: { name: 'new' } } });
      expect(dependentWrites(t).slice(-2)).toEqual(['PATCH new', 'DELETE old']);
    }));

  test("a renamed dependent keeps its object, and a dropped one's goes after a whole pass", () => {
    const Same = single(ConfigMap, () => ({ metadata: { name: 'same' } }));
    let release = reconciler([Dependent(Same, { name: 'before' }), configMap('dropped'), configMap('c')]);
    const scenario = async (t) => {
      await put(t, 'w');
      const { uid } = (await t.get(ConfigMap, 'same')).metadata;
      await putFailing(t, 'w', { fail: ['c'] });
      release = reconciler([configMap('c'), Dependent(Same, { name: 'after' })]);
      await t.restart();
      await t.waitFor(
        ConfigMap,
        'same',
        ({ metadata }) => metadata.annotations['kube-tender/dependent'] === 'widget/after',
      );
      expect(await configMapNames(t)).toEqual(['same', 'w-c', 'w-dropped']);

      await put(t, 'w');
      expect(await configMapNames(t)).toEqual(['same', 'w-c']);
      expect((await t.get(ConfigMap, 'same')).metadata.uid).toBe(uid);
    };
    return withOperator(operatorOf(), scenario, { customize: (operator) => operator.register(release) });
  });
});
