import { expect, jest, test } from '@jest/globals';
import { Dependent, isReady } from 'kube-tender';
import { PersistentVolumeClaim, Pod, StatefulSet } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { deployment, expectQuiet, putFailing, single, Widget, widgets } from '../dependents/support.js';

jest.setTimeout(300_000);

/** It names no replicas, as where an autoscaler sets them, and a Pod that is scaled away loses its claims. */
const Server = single(StatefulSet, ({ spec: { storage, image = 'one', volumes = ['data'] } }) => {
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } };
  return deployment(
    { image },
    {
      volumeClaimTemplates: volumes.map((name) => ({ metadata: { name }, spec })),
      persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete', whenDeleted: 'Delete' },
    },
  );
});
const operator = () =>
  widgets([Dependent(Server, { name: 'server', readyWhen: isReady, recreate: { keepChildren: true } })]);
const pods = { pods: true };

const uidsOf = async (t, kind) => (await t.list(kind)).map(({ metadata }) => metadata.uid);
const replicasOf = async (t) => (await t.get(StatefulSet, 'w')).spec.replicas;

async function rollOut(t, spec) {
  await t.apply(Widget, 'w', { spec });
  await t.ready(Widget, 'w');
}

async function scale(t, replicas) {
  await t.patch(StatefulSet, 'w', { spec: { replicas } }, 'autoscaler');
  await t.waitFor(StatefulSet, 'w', (set) => set.spec.replicas === replicas && isReady(set));
}

test("another party's count of replicas outlasts a replacement, and is still theirs to change", () =>
  withOperator(
    operator(),
    async (t) => {
      await rollOut(t, { storage: '1Gi' });
      await scale(t, 3);
      const before = [await uidsOf(t, Pod), await uidsOf(t, PersistentVolumeClaim)];
      await rollOut(t, { storage: '2Gi' });
      expect(await replicasOf(t)).toBe(3);
      expect([await uidsOf(t, Pod), await uidsOf(t, PersistentVolumeClaim)]).toEqual(before);
      await expectQuiet(t);
      await rollOut(t, { storage: '2Gi', image: 'two' });
      expect(await replicasOf(t)).toBe(3);
      await scale(t, 2);
      await expectQuiet(t);
      expect(await replicasOf(t)).toBe(2);
    },
    pods,
  ));

test('a new claim template is refused, and the steps that the message gives bring it in', () =>
  withOperator(
    operator(),
    async (t) => {
      await rollOut(t, { storage: '1Gi' });
      const before = await uidsOf(t, StatefulSet);
      const message = await putFailing(t, 'w', { storage: '1Gi', volumes: ['data', 'logs'], image: 'two' });
      expect(message).toContain('with the new claim template "logs". Delete it with --cascade=orphan');
      expect(await uidsOf(t, StatefulSet)).toEqual(before);
      await t.client.delete(StatefulSet, { namespace: t.namespace, name: 'w' }, { propagation: 'Orphan' });
      await t.waitFor(StatefulSet, 'w', ({ metadata }) => metadata.uid !== before[0]);
      await t.delete(Pod, 'w-0');
      await t.ready(Widget, 'w');
      expect((await t.get(Pod, 'w-0')).spec.volumes.map(({ name }) => name)).toContain('logs');
    },
    pods,
  ));
