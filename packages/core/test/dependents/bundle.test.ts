import { expect, test } from '@jest/globals';
import { customResourceDefinition, defineResource, Dependent, externalResource, isReady, keep } from 'kube-tender';
import { manifest } from 'kube-tender/bundles';
import { ConfigMap, CustomResourceDefinition, Deployment, Namespace, Secret, Service } from 'kube-tender/kinds';
import { assertRunsUnderRbac, render, withOperator } from 'kube-tender/testing';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { bucketOf } from '../../src/support/buckets.js';
import { configMap, listed, secret, service, USUAL_KINDS, workload } from './bundle-support.js';
import { createFrom, deletionsOf, named, withReleases } from './past-support.js';
import {
  bundle,
  configMapNames,
  dependentWrites,
  expectQuiet,
  put,
  putFailing,
  readyOf,
  Widget,
  widgets,
} from './support.js';

const RECORD = 'kube-tender/bundles';
const recordOf = async (t) => JSON.parse((await t.get(Widget, 'w')).metadata.annotations?.[RECORD] ?? '{}');
const recordedKinds = async (t) => (await recordOf(t))['widget/app'].kinds.map(({ kind }) => kind);

test('a bundle is recorded, written in order, repaired, quiet and pruned in reverse, under its generated role', () =>
  assertRunsUnderRbac(widgets([listed()]), async (t) => {
    await put(t, 'w', { objects: [workload('d'), service('s'), configMap('c', { namespace: '' }), secret('x')] });
    expect(t.proxy.writes[0].body).toContain(RECORD);
    expect(dependentWrites(t)).toEqual(['PATCH x', 'PATCH c', 'PATCH s', 'PATCH d']);
    await t.settled();
    expect(t.explain(Widget, 'w')[0].runs[0].actions).toHaveLength(4);
    await t.delete(Service, 's');
    await t.waitFor(Service, 's');
    await expectQuiet(t);
    await put(t, 'w', { objects: [configMap('c')] });
    expect(deletionsOf(t)).toEqual(['d', 's', 'x']);
    expect(await recordedKinds(t)).toEqual(['ConfigMap']);
  }));

test('a failed render writes and prunes nothing, and a failed write prunes nothing', () =>
  withOperator(widgets([listed()]), async (t) => {
    await put(t, 'w', { objects: [configMap('old')] });
    t.proxy.requests = [];
    const beside = (object) => putFailing(t, 'w', { objects: [configMap('new'), object] });
    const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'j' } };
    expect(await beside(job)).toContain('does not declare: Job j (batch/v1)');
    expect(await beside({ ...workload('d'), apiVersion: 'apps/v1beta1' })).toContain('where kinds has apps/v1');
    expect(await beside(configMap('new'))).toContain(`ConfigMap ${t.namespace}/new twice`);
    expect(await beside({ metadata: { name: 'n' } })).toContain('item 2 of what desired gives');
    expect(await beside({ ...job, metadata: {} })).toContain('(Job) needs text as its metadata.name');
    expect(await putFailing(t, 'w', {})).toContain('must give a list');
    expect(dependentWrites(t)).toEqual([]);
    expect(await beside(service('s', 99_999))).toContain(`Service ${t.namespace}/s`);
    expect(await beside(workload('d', { replicas: '2' }))).toMatch(/Deployment .*replicas/);
    expect(await configMapNames(t)).toEqual(['new', 'old']);
  }));

test('a render that differs each time is named, unless a keep rule covers the field', async () => {
  const Random = bundle(USUAL_KINDS, ({ spec }) => [
    secret(spec.name ?? randomUUID(), `canary-${randomUUID()}`),
    workload('d', { replicas: 1 }),
  ]);
  const rendering = (spec) => render(widgets([Dependent(Random)]), Widget, 'w', { spec });
  await expect(rendering({})).rejects.toThrow(/the name of Secret default\//);
  await withReleases([Dependent(Random, { name: 'app' })], async (t, upgrade) => {
    const message = await putFailing(t, 'w', { name: 'x' });
    expect(message).toContain(`nothing is written: data.value of Secret ${t.namespace}/x.`);
    expect(dependentWrites(t)).toEqual([]);
    const rules = [
      keep.ofKind(
        Secret,
        keep.field(({ data }) => data.value),
      ),
      keep.ofKind(
        Deployment,
        keep.field(({ spec }) => spec.replicas),
      ),
    ];
    await upgrade([Dependent(Random, { name: 'app', keep: rules })]);
    await t.client.patch(Deployment, { namespace: t.namespace, name: 'd' }, { spec: { replicas: 5 } });
    await expectQuiet(t);
    expect((await t.get(Deployment, 'd')).spec.replicas).toBe(5);
  });
});

test('Namespaces and CRDs go first and stay, and what lies elsewhere goes with the primary', () => {
  const names = { group: `b${randomUUID().slice(0, 8)}.example.com`, version: 'v1', kind: 'Gear' };
  const crd = customResourceDefinition(defineResource({ ...names, spec: z.object({}) }));
  const Gear = externalResource(names);
  const Unused = externalResource({ ...names, kind: 'Unused' });
  const operator = widgets([listed([Gear, Unused, ConfigMap, CustomResourceDefinition, Namespace])]);
  const config = { controllers: { widget: { dependents: { app: { namespaces: 'all' } } } } };
  const scenario = async (t) => {
    const namespace = `${t.namespace}-own`;
    const precious = configMap('precious', { annotations: { 'helm.sh/resource-policy': 'keep' } });
    const gear = manifest(Gear, { metadata: { name: 'g', namespace }, spec: {} });
    expect(t.problems()).toEqual([]);
    await t.apply(Widget, 'w', {
      spec: { objects: [gear, precious, crd, manifest(Namespace, { metadata: { name: namespace } })] },
    });
    await t.ready(Widget, 'w');
    expect(dependentWrites(t)).toEqual([namespace, crd.metadata.name, 'precious', 'g'].map((name) => `PATCH ${name}`));
    await put(t, 'w', { objects: [gear] });
    await t.delete(Widget, 'w');
    await t.gone(Widget, 'w');
    expect(deletionsOf(t)).toEqual(['g']);
    expect((await t.get(ConfigMap, 'precious')).metadata.ownerReferences).toBeUndefined();
  };
  return withOperator(operator, scenario, { config });
});

test('a kind is deleted only when the later ones are gone, and a copy is left alone', () =>
  withOperator(widgets([listed()]), async (t) => {
    const held = service('s');
    held.metadata.finalizers = ['example.com/hold'];
    await put(t, 'w', { objects: [held, configMap('c')] });
    const original = await t.get(ConfigMap, 'c');
    await createFrom(t, ConfigMap, original, { name: 'copy', ownerReferences: original.metadata.ownerReferences });
    expect(readyOf(await put(t, 'w', { objects: [] })).message).toContain(`Service ${t.namespace}/s is being deleted`);
    expect(await configMapNames(t)).toEqual(['c', 'copy']);
    await t.client.patch(Service, { namespace: t.namespace, name: 's' }, { metadata: { finalizers: null } });
    await t.ready(Widget, 'w');
    expect(await configMapNames(t)).toEqual(['copy']);
  }));

const of = (kinds, objects, name = 'app') =>
  Dependent(
    bundle(kinds, () => objects),
    { name },
  );

test('a kind that an upgrade drops is pruned, or named while that is forbidden', () =>
  withReleases([of(USUAL_KINDS, [secret('x'), service('s'), configMap('moved')])], async (t, upgrade) => {
    await put(t, 'w');
    await createFrom(t, Secret, await t.get(Secret, 'x'), { name: 'copy' });
    const { uid } = (await t.get(ConfigMap, 'moved')).metadata;
    let isForbidden = true;
    t.proxy.inject(({ resource }) => isForbidden && resource === 'secrets', { refuse: 403 });
    await upgrade([of([Service], [service('s')]), Dependent(named('moved'), { name: 'later' })]);
    expect(await t.failed(Widget, 'w')).toContain('A bundle had secrets, and they cannot be pruned');
    isForbidden = false;
    await t.ready(Widget, 'w');
    expect(deletionsOf(t)).toEqual(['x']);
    expect((await t.get(ConfigMap, 'moved')).metadata.uid).toBe(uid);
    expect(await recordedKinds(t)).toEqual(['Service']);
    await expectQuiet(t);
  }));

test('a renamed bundle takes what it still names, and the rest is pruned', () =>
  withReleases([of(USUAL_KINDS, [secret('x'), configMap('stays'), configMap('goes')])], async (t, upgrade) => {
    await put(t, 'w');
    await upgrade([of([ConfigMap], [configMap('stays')], 'renamed')]);
    expect(deletionsOf(t)).toEqual(['goes', 'x']);
    expect(Object.keys(await recordOf(t))).toEqual(['widget/renamed']);
  }));

test("an earlier operator's objects and finalizer are taken over", () => {
  const formerFinalizers = ['example.com/old'];
  const operator = widgets([listed(USUAL_KINDS, { adopt: true })], {}, { formerFinalizers });
  const scenario = async (t) => {
    await t.apply(Widget, 'w', { metadata: { finalizers: formerFinalizers }, spec: { objects: [service('s')] } });
    const { apiVersion, kind, metadata } = await t.get(Widget, 'w');
    const ownerReferences = [{ apiVersion, kind, name: 'w', uid: metadata.uid, controller: true }];
    const old = await createFrom(t, Service, service('s'), { namespace: t.namespace, ownerReferences });
    await t.start();
    await t.ready(Widget, 'w');
    expect((await t.get(Service, 's')).metadata.uid).toBe(old.metadata.uid);
    await expectQuiet(t);
    await t.delete(Widget, 'w');
    await t.gone(Widget, 'w');
    expect(deletionsOf(t)).toEqual(['s']);
  };
  return withOperator(operator, scenario, { start: false });
});

test('a damaged record is written anew', () =>
  withOperator(widgets([listed()]), async (t) => {
    const kinds = [{ group: '', version: 'v1', kind: 'Pod', plural: 'no plural', scope: 'Cluster' }];
    for (const text of ['{', '[]', JSON.stringify({ 'widget/app': { kinds, namespaces: [] } })]) {
      await t.apply(Widget, 'w', {
        metadata: { annotations: { [RECORD]: text } },
        spec: { text, objects: [secret('x')] },
      });
      await t.ready(Widget, 'w');
      expect(await recordedKinds(t)).toEqual(['Secret']);
    }
  }));

test('objects carry their bucket and the common labels, and Ready names the one that it waits for', () => {
  const operator = widgets([listed(USUAL_KINDS, { readyWhen: isReady })], {}, { commonLabels: { team: 'web' } });
  const scenario = async (t) => {
    const widget = await put(t, 'w', { objects: [configMap('c'), workload('d')] });
    expect(readyOf(widget).message).toContain('app (Deployment d ');
    const bucket = String(bucketOf(`${t.namespace}/w`));
    expect((await t.get(Deployment, 'd')).metadata.labels).toMatchObject({ team: 'web', 'kube-tender/bucket': bucket });
  };
  return withOperator(operator, scenario, { replicas: 1 });
});

test('render places the objects, and startup names a mistake in the kinds', async () => {
  const App = bundle(USUAL_KINDS, () => [configMap('c')]);
  const rendering = (dependent) => render(widgets([dependent]), Widget, 'w', { spec: {} });
  expect((await rendering(Dependent(App))).desired(App)).toEqual([configMap('c', { namespace: 'default' })]);
  await expect(rendering(listed([]))).rejects.toThrow('must list the kinds');
  await expect(rendering(listed([Secret, undefined]))).rejects.toThrow('at position 2, not a kind');
  await expect(rendering(listed([Secret, Secret]))).rejects.toThrow('Secret twice');
  const rule = keep.ofKind(
    Service,
    keep.field(({ spec }) => spec),
  );
  await expect(rendering(listed([Secret], { keep: [rule] }))).rejects.toThrow('a keep rule is for Service');
});
