import { describe, expect, test } from '@jest/globals';
import { defineResource, Dependent } from 'kube-tender';
import { ConfigMap, Secret } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { z } from 'zod';
import { Cloud } from './cloud.js';
import { withReleases } from './past-support.js';
import {
  bulk,
  configMap,
  configMapNames,
  expectQuiet,
  GROUP,
  mirror,
  put,
  putFailing,
  readOnly,
  readyOf,
  single,
  Widget,
  widgets,
} from './support.js';

describe('the object of a renamed dependent that has not had its turn', () => {
  const Same = single(ConfigMap, () => ({ metadata: { name: 'same' } }));
  const before = [Dependent(Same, { name: 'before' })];

  test("outlasts another's false existsWhen", () =>
    withReleases(before, async (t, upgrade) => {
      await put(t, 'w');
      await upgrade([
        configMap('gate', { readyWhen: () => false }),
        Dependent(Same, { name: 'after', dependsOn: ['gate'] }),
        configMap('off', { existsWhen: () => false }),
      ]);
      expect(await configMapNames(t)).toEqual(['same', 'w-gate']);
    }));

  test('outlasts a missing CRD that it depends on', () => {
    const Missing = defineResource({ group: GROUP, version: 'v1', kind: 'Missing', spec: z.object({}) });
    const scenario = async (t, upgrade) => {
      await put(t, 'w');
      await upgrade([mirror(Missing, { optional: true }), Dependent(Same, { name: 'after', dependsOn: ['object'] })]);
      expect(await configMapNames(t)).toEqual(['same']);
      await upgrade([mirror(Missing, { optional: true }), configMap('other')]);
      expect(await configMapNames(t)).toEqual(['w-other']);
    };
    return withReleases(before, scenario, { withoutCrds: [Missing] });
  });
});

test.each([
  ['single', single(ConfigMap, () => ({}), { isCurrent: () => true })],
  ['bulk', bulk(ConfigMap, () => [{ metadata: { name: 'w' } }], { isCurrent: () => true })],
])('keepOnDeletion, set later, reaches a %s object that isCurrent', (_, Current) =>
  withReleases([Dependent(Current, { name: 'current' })], async (t, upgrade) => {
    await put(t, 'w');
    await upgrade([Dependent(Current, { name: 'current', keepOnDeletion: true })]);
    expect((await t.get(ConfigMap, 'w')).metadata.ownerReferences).toBeUndefined();
    await expectQuiet(t);
  }),
);

test.each([
  ['read-only', () => readOnly(ConfigMap, { references: () => 'w-gate' })],
  ['external', () => new Cloud().single()],
])('a dependent that reads a waiting %s one waits too, and does not take it for empty', (_, makeInput) => {
  const Input = makeInput();
  const count = (context) => [context.get(Input) ?? []].flat().length;
  const Copies = bulk(ConfigMap, (_primary, context) => (count(context) > 0 ? [{ metadata: { name: 'copy' } }] : []));
  const dependents = [
    configMap('gate', { readyWhen: ({ data }) => !data?.down }),
    Dependent(Input, { name: 'input', dependsOn: ['gate'] }),
    Dependent(Copies, { name: 'copies' }),
  ];
  let read;
  const reconcile = (_primary, context) => void (read = [count(context), context.get(Copies).length]);
  return withOperator(widgets(dependents, { reconcile }), async (t) => {
    await put(t, 'w', { size: 1 });
    const waiting = await put(t, 'w', { size: 1, data: { down: 'yes' } });
    expect(await configMapNames(t)).toEqual(['copy', 'w-gate']);
    expect(readyOf(waiting).message).toBe('Waiting for gate, input (it depends on gate), copies (it reads input)');
    expect(read).toEqual([0, 1]);

    expect(await putFailing(t, 'w', { size: 1, fail: ['gate'] })).toBe('gate: gate broke');
    await put(t, 'w', { size: 1 });
    await t.ready(Widget, 'w');
    expect(t.proxy.find({ method: 'DELETE' })).toEqual([]);
  });
});

describe('an input on which the mapper throws, after a restart', () => {
  const Inputs = readOnly(Secret, { toPrimaries: ({ metadata }) => JSON.parse(metadata.annotations.for) });
  const assign = (t, value) => t.apply(Secret, 'input', { metadata: { annotations: { for: value } } });
  const hasInput = (_primary, context) => context.get(Inputs).length > 0;
  const nameOf = (...call) => (hasInput(...call) ? 'with' : 'without');
  const onConfigMaps = (desired, options = {}, make = single) => ({
    dependent: Dependent(make(ConfigMap, desired), { name: 'output', ...options }),
    exists: async (t) => (await t.list(ConfigMap)).some(({ data }) => data?.input === 'with'),
  });
  const named = (...call) => ({ metadata: { name: nameOf(...call) }, data: { input: nameOf(...call) } });
  const immutable = (...call) => ({ immutable: true, data: { input: nameOf(...call) } });
  const outside = () => {
    const cloud = new Cloud();
    const desired = (...call) => (hasInput(...call) ? { bucket: { size: 1 } } : {});
    return { dependent: Dependent(cloud.bulk({ desired }), { name: 'output' }), exists: () => cloud.buckets.size > 0 };
  };
  const withLostInput = ({ dependent, exists }, scenario) =>
    withOperator(widgets([Dependent(Inputs, { name: 'inputs' }), dependent]), async (t) => {
      await assign(t, '"w"');
      await t.settled();
      await put(t, 'w');
      expect(await exists(t)).toBe(true);
      await t.stop();
      await assign(t, 'not JSON');
      await t.start();
      expect(await t.failed(Widget, 'w')).toMatch(
        /nothing is deleted while the mapper of inputs throws on Secret \S+\/input,/,
      );
      expect(await exists(t)).toBe(true);
      await scenario(t);
    });

  test.each([
    ['a bulk item', onConfigMaps((...call) => [named(...call)], {}, bulk)],
    ['an earlier name', onConfigMaps(named)],
    ['existsWhen', onConfigMaps(named, { existsWhen: hasInput })],
    ['recreate', onConfigMaps(immutable, { recreate: true })],
    ['an external item', outside()],
  ])('holds the deletion for %s, until it is known to be no input', (_, output) =>
    withLostInput(output, async (t) => {
      await assign(t, '"another"');
      await t.reconciled(Widget, 'w');
      expect(await output.exists(t)).toBe(false);
    }),
  );

  test('holds the deletions of an earlier dependent too', () => {
    const Items = bulk(ConfigMap, ({ spec }) => spec.names.map((name) => ({ metadata: { name } })));
    const dependents = [Dependent(Items, { name: 'items' }), Dependent(Inputs, { name: 'inputs' })];
    return withOperator(widgets(dependents), async (t) => {
      await assign(t, 'not JSON');
      await t.restart();
      await put(t, 'w', { names: ['a'] });
      expect(await putFailing(t, 'w', { names: [] })).toMatch(/^items: nothing is deleted/);
      expect(await configMapNames(t)).toEqual(['a']);
    });
  });

  test("is given to its owner's cleanup", () => {
    let read;
    const cleanup = (_primary, context) => void (read = context.get(Inputs).length);
    return withOperator(widgets([Dependent(Inputs)], { cleanup }), async (t) => {
      const { apiVersion, kind, metadata } = await put(t, 'w');
      const ownerReferences = [{ apiVersion, kind, name: 'w', uid: metadata.uid }];
      await t.apply(Secret, 'input', { metadata: { ownerReferences } });
      await t.restart();
      await t.failed(Widget, 'w');
      await t.delete(Widget, 'w');
      await eventually(() => expect(read).toBe(1));
    });
  });

  test('stops no primary that deletes nothing, and no cleanup', () => {
    const output = outside();
    return withLostInput(output, async (t) => {
      await put(t, 'other');
      await t.delete(Widget, 'w');
      await eventually(() => expect(output.exists()).toBe(false));
    });
  });
});
