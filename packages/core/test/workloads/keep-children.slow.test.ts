import { expect, jest, test } from '@jest/globals';
import { Dependent, isReady, keep } from 'kube-tender';
import { ControllerRevision, PersistentVolumeClaim, Pod, StatefulSet, StorageClass } from 'kube-tender/kinds';
import { assertRunsUnderRbac, assertSurvivesCrashes, withOperator } from 'kube-tender/testing';
import { randomUUID } from 'node:crypto';
import { restore } from '../dependents/restore.js';
import {
  deployment,
  expectQuiet,
  namesOf,
  put,
  putFailing,
  readyOf,
  single,
  Widget,
  widgets,
} from '../dependents/support.js';

jest.setTimeout(300_000);

const claim = (storage, storageClassName?) => ({
  accessModes: ['ReadWriteOnce'],
  storageClassName,
  resources: { requests: { storage } },
});

/** Its Pods hold a generated value, so they are replaced if the new set forgets it. */
const Server = single(StatefulSet, ({ spec }, _context, live) => {
  const env = live?.spec.template.spec.containers[0].env ?? [{ name: 'TOKEN', value: randomUUID() }];
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claim(spec.storage, spec.class) }];
  return deployment({ env }, { replicas: 2, volumeClaimTemplates, ...spec.more });
});
const operator = () =>
  widgets([
    Dependent(Server, {
      name: 'server',
      readyWhen: isReady,
      recreate: { keepChildren: true },
      keep: [keep.field((set) => set.spec.replicas)],
    }),
  ]);
const pods = { pods: true };

const podsOf = async (t) => (await t.list(Pod)).map(({ metadata }) => metadata.uid);
const sizesOf = async (t) =>
  Object.fromEntries(
    (await t.list(PersistentVolumeClaim)).map(({ metadata, spec }) => [metadata.name, spec.resources.requests.storage]),
  );
const copiesOf = async (t) => namesOf(await t.list(ControllerRevision)).filter((name) => name.startsWith('replacing-'));
const deletionsOf = (t) => t.proxy.find({ method: 'DELETE', resource: 'statefulsets' });

async function rollOut(t, spec) {
  await t.apply(Widget, 'w', { spec });
  await t.ready(Widget, 'w');
}

async function change(t, patch) {
  const { metadata } = await t.patch(StatefulSet, 'w', patch, 'kubectl');
  await t.waitFor(StatefulSet, 'w', (set) => set.metadata.generation >= metadata.generation && isReady(set));
}

async function growth(t) {
  await rollOut(t, { storage: '1Gi' });
  const before = await podsOf(t);
  await rollOut(t, { storage: '2Gi' });
  expect(await podsOf(t)).toEqual(before);
  expect(await sizesOf(t)).toEqual({ 'data-w-0': '2Gi', 'data-w-1': '2Gi' });
  expect(await copiesOf(t)).toEqual([]);
}

test('the claims grow, the Pods stay, and then it is quiet', () =>
  withOperator(
    operator(),
    async (t) => {
      await growth(t);
      await expectQuiet(t);
    },
    pods,
  ));

test('it survives a crash at every step', () =>
  assertSurvivesCrashes(
    operator(),
    async (t) => {
      await growth(t);
      for (const name of ['data-w-0', 'data-w-1'])
        await t.waitFor(PersistentVolumeClaim, name, ({ status }) => status.capacity.storage === '2Gi');
    },
    { ...pods, concurrency: 4, random: ['StatefulSet status.currentRevision', 'StatefulSet status.updateRevision'] },
  ));

test('it runs under its generated role', () => assertRunsUnderRbac(operator(), growth, pods));

test("a restart by hand and a kept field survive, and only the set's own smaller claims grow", () =>
  withOperator(
    operator(),
    async (t) => {
      await rollOut(t, { storage: '1Gi', more: { replicas: 3 } });
      const annotations = { 'kubectl.kubernetes.io/restartedAt': '2025-01-01T00:00:00Z' };
      await change(t, { spec: { replicas: 2, template: { metadata: { annotations } } } });
      await t.patch(PersistentVolumeClaim, 'data-w-1', { spec: claim('5Gi') });
      for (const name of ['data-w-7', 'data-w-x-0']) await t.apply(PersistentVolumeClaim, name, { spec: claim('1Gi') });
      const before = await podsOf(t);
      await rollOut(t, { storage: '2Gi', more: { replicas: 3 } });
      expect(await podsOf(t)).toEqual(before);
      expect(await sizesOf(t)).toEqual({
        'data-w-0': '2Gi',
        'data-w-1': '5Gi',
        'data-w-2': '2Gi',
        'data-w-7': '1Gi',
        'data-w-x-0': '1Gi',
      });
      await expectQuiet(t);
    },
    pods,
  ));

test('less storage, or another selector, is refused and deletes nothing', () =>
  withOperator(
    operator(),
    async (t) => {
      await rollOut(t, { storage: '2Gi' });
      await rollOut(t, { storage: '2048Mi' });
      expect(await putFailing(t, 'w', { storage: '2G' })).toContain('cannot shrink from 2Gi to 2G');
      expect(readyOf(await t.get(Widget, 'w')).reason).toBe('StorageCannotShrink');
      const { template } = deployment().spec;
      const labels = { app: 'other' };
      const more = { selector: { matchLabels: labels }, template: { ...template, metadata: { labels } } };
      expect(await putFailing(t, 'w', { storage: '3Gi', more })).toContain('another spec.selector');
      expect([deletionsOf(t), await sizesOf(t)]).toEqual([[], { 'data-w-0': '2Gi', 'data-w-1': '2Gi' }]);
    },
    pods,
  ));

test('if one claim cannot grow, none does and the set stays', () =>
  withOperator(
    operator(),
    async (t) => {
      const { provisioner } = await t.get(StorageClass, 'standard');
      await t.apply(StorageClass, t.namespace, { provisioner, allowVolumeExpansion: false });
      await t.apply(PersistentVolumeClaim, 'data-w-1', { spec: claim('1Gi', t.namespace) });
      await put(t, 'w', { storage: '1Gi' });
      await t.waitFor(PersistentVolumeClaim, 'data-w-0', isReady);
      expect(await putFailing(t, 'w', { storage: '2Gi' })).toMatch(/data-w-1 cannot grow to 2Gi/);
      expect([deletionsOf(t), await sizesOf(t)]).toEqual([[], { 'data-w-0': '1Gi', 'data-w-1': '1Gi' }]);
    },
    pods,
  ));

test.each([
  ['raised', '3Gi', '3Gi'],
  ['taken back', '1Gi', '2Gi'],
])('a size that is %s while the set is gone still brings it back', (_, storage, size) =>
  withOperator(
    operator(),
    async (t) => {
      await rollOut(t, { storage: '1Gi' });
      const before = await podsOf(t);
      t.proxy.intercept = ({ resource, write }) =>
        resource === 'statefulsets' && write && deletionsOf(t).some(({ status }) => status < 300)
          ? { refuse: 503 }
          : undefined;
      await t.apply(Widget, 'w', { spec: { storage: '2Gi' } });
      await t.gone(StatefulSet, 'w');
      await t.crash();
      t.proxy.intercept = () => {};
      await t.apply(Widget, 'w', { spec: { storage } });
      await t.start();
      await t.ready(Widget, 'w');
      expect([await podsOf(t), await copiesOf(t)]).toEqual([before, []]);
      expect(await sizesOf(t)).toEqual({ 'data-w-0': size, 'data-w-1': size });
    },
    pods,
  ),
);

test('a restored set grows, though the size changed before it was taken back', () =>
  withOperator(
    operator(),
    async (t) => {
      await rollOut(t, { storage: '1Gi' });
      await t.stop();
      const saved = await t.get(StatefulSet, 'w');
      await t.delete(StatefulSet, 'w');
      for (const name of ['w-0', 'w-1']) await t.gone(Pod, name);
      await restore(t, StatefulSet, saved);
      await t.waitFor(StatefulSet, 'w', isReady);
      const before = await podsOf(t);
      await t.apply(Widget, 'w', { spec: { storage: '2Gi' } });
      await t.start();
      await t.ready(Widget, 'w');
      expect([await podsOf(t), await sizesOf(t)]).toEqual([before, { 'data-w-0': '2Gi', 'data-w-1': '2Gi' }]);
    },
    pods,
  ));
