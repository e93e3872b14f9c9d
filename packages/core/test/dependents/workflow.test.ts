import { expect, test } from '@jest/globals';
import { customResourceDefinition, defineResource, Dependent, Watch } from 'kube-tender';
import { ConfigMap, CustomResourceDefinition, Secret } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { z } from 'zod';
import {
  configMap,
  configMapNames,
  dependentWrites,
  GROUP,
  mirror,
  put,
  putFailing,
  readyOf,
  single,
  Widget,
  widgets,
} from './support.js';

const chain = (first = {}) => [
  configMap('a', first),
  configMap('b', { dependsOn: ['a'] }),
  configMap('c', { dependsOn: ['b'] }),
];
const waitsFor = (t, text) => t.waitFor(Widget, 'w', (widget) => expect(readyOf(widget).message).toContain(text));
const setFinalizers = (t, name, finalizers) => t.patch(ConfigMap, name, { metadata: { finalizers } });

test('dependsOn waits for readyWhen, and Ready says for which dependent', () =>
  withOperator(widgets([...chain({ readyWhen: ({ data }) => data?.up === 'yes' }), configMap('free')]), async (t) => {
    expect(readyOf(await put(t, 'w'))).toMatchObject({
      status: 'False',
      message: 'Waiting for a, b (it depends on a), c (it depends on b)',
    });
    expect(await configMapNames(t)).toEqual(['w-a', 'w-free']);
    await t.patch(ConfigMap, 'w-a', { data: { up: 'yes' } });
    await t.ready(Widget, 'w');
    expect(dependentWrites(t)).toEqual(['PATCH w-a', 'PATCH w-free', 'PATCH w-b', 'PATCH w-c']);
  }));

test('a failed dependent skips those that depend on it, and deletes none', () =>
  withOperator(widgets([...chain(), configMap('free')]), async (t) => {
    await put(t, 'w');
    t.proxy.requests = [];
    expect(await putFailing(t, 'w', { fail: ['a'], data: { k: '1' } })).toBe('a: a broke');
    expect(dependentWrites(t)).toEqual(['PATCH w-free']);
  }));

test('a false existsWhen deletes the dependent after those that depend on it', () =>
  withOperator(widgets(chain({ existsWhen: ({ spec }) => !spec.off })), async (t) => {
    await put(t, 'w');
    t.proxy.requests = [];
    expect(readyOf(await put(t, 'w', { off: true })).status).toBe('True');
    expect(dependentWrites(t)).toEqual(['DELETE w-c', 'DELETE w-b', 'DELETE w-a']);
    await put(t, 'w');
    expect(await configMapNames(t)).toEqual(['w-a', 'w-b', 'w-c']);
  }));

test('an existsWhen that throws deletes nothing', () =>
  withOperator(widgets(chain({ existsWhen: ({ spec }) => spec.settings.on })), async (t) => {
    await put(t, 'w', { settings: { on: true } });
    expect(await putFailing(t, 'w', {})).toMatch(/^a: /);
    expect(await configMapNames(t)).toHaveLength(3);
  }));

test("cleanup runs in reverse, and a dependent held by someone's finalizer holds up what it depends on", () =>
  withOperator(widgets(chain(), {}, { orderedCleanup: true }), async (t) => {
    await put(t, 'w');
    await setFinalizers(t, 'w-b', ['example.com/hold']);
    await t.settled();
    t.proxy.requests = [];
    await t.delete(Widget, 'w');
    await waitsFor(t, 'a (it is deleted after b)');
    expect(await configMapNames(t)).toEqual(['w-a', 'w-b']);

    await setFinalizers(t, 'w-b', null);
    await t.gone(Widget, 'w');
    expect(dependentWrites(t)).toEqual(['DELETE w-c', 'DELETE w-b', 'DELETE w-a']);
  }));

test('deletedWhen can count an object that is still held as deleted', () =>
  withOperator(
    widgets([configMap('a', { deletedWhen: (left) => !left || Boolean(left.metadata.deletionTimestamp) })]),
    async (t) => {
      await put(t, 'w');
      await setFinalizers(t, 'w-a', ['example.com/hold']);
      await t.delete(Widget, 'w');
      await t.gone(Widget, 'w');
      expect(await configMapNames(t)).toEqual(['w-a']);
    },
  ));

test('deletedWhen holds up cleanup, and can read watches and earlier dependents', () => {
  const Earlier = single(ConfigMap, () => ({}));
  const deletedWhen = (_left, _widget, context) => context.get(Earlier) && context.secondaries(Secret).length === 0;
  const dependents = [
    Watch(Secret, { toPrimaries: () => 'w' }),
    Dependent(Earlier, { name: 'earlier' }),
    configMap('a', { deletedWhen, dependsOn: [Earlier] }),
  ];
  return withOperator(widgets(dependents), async (t) => {
    await t.apply(Secret, 'in-use');
    await put(t, 'w');
    await t.delete(Widget, 'w');
    await waitsFor(t, 'a (deletedWhen is false)');
    await t.delete(Secret, 'in-use');
    await t.gone(Widget, 'w');
  });
});

test('parallel runs independent dependents at once, and keeps to dependsOn', () =>
  withOperator(widgets([...chain(), configMap('free')], {}, { parallel: true }), async (t) => {
    const release = t.proxy.hold({ name: 'w-a', write: true });
    await t.apply(Widget, 'w', { spec: {} });
    await t.waitFor(ConfigMap, 'w-free');
    expect(await configMapNames(t)).toEqual(['w-free']);
    release();
    await t.ready(Widget, 'w');
    expect(dependentWrites(t).slice(2)).toEqual(['PATCH w-b', 'PATCH w-c']);
  }));

test('reading a dependent before its turn says what to change', () => {
  const Later = single(Secret, () => ({}));
  const Early = single(ConfigMap, (_, context) => ({ data: context.get(Later).data }));
  return withOperator(
    widgets([Dependent(Early, { name: 'early' }), Dependent(Later, { name: 'later' })]),
    async (t) => {
      expect(await putFailing(t, 'w')).toMatch(/"later" has not had its turn yet\. Declare it earlier/);
    },
  );
});

test('an optional dependent follows its CRD being installed, removed and installed again', () => {
  const Addon = defineResource({ group: GROUP, version: 'v1', kind: 'Addon', spec: z.object({}) });
  const crd = customResourceDefinition(Addon);
  const scenario = async (t) => {
    const isSkipped = () =>
      eventually(() => {
        const { dependents, error } = t.explain(Widget, 'w')[0].runs.at(-1);
        expect([error, dependents[0].reason]).toEqual([undefined, 'its CRD is not installed']);
      });
    const install = async () => {
      await t.client.apply(CustomResourceDefinition, crd);
      await t.waitFor(Addon, 'w');
      await t.ready(Widget, 'w');
    };
    expect(readyOf(await put(t, 'w', { object: { spec: {} } })).status).toBe('True');
    await isSkipped();
    expect(await configMapNames(t)).toEqual([]);
    await install();
    await t.waitFor(ConfigMap, 'w-after');

    await t.delete(CustomResourceDefinition, crd.metadata.name);
    await t.gone(CustomResourceDefinition, crd.metadata.name);
    await isSkipped();
    expect(t.problems()).toEqual([]);
    await install();
  };
  const dependents = [mirror(Addon, { optional: true }), configMap('after', { dependsOn: ['object'] })];
  return withOperator(widgets(dependents), scenario, { withoutCrds: [Addon] });
});
