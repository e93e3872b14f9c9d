import { expect, test } from '@jest/globals';
import { ControllerConfiguration, defineResource, olderVersion, Operator } from 'kube-tender';
import { PodSpec } from 'kube-tender/schemas';
import { withOperator } from 'kube-tender/testing';
import { z } from 'zod';

const names = { group: 'removal.webhooks.example.com', kind: 'Queue', status: z.object({}) };
const V1 = defineResource({
  ...names,
  version: 'v1',
  spec: z.object({ size: z.int(), legacy: z.string().optional(), ancient: z.string().optional() }),
});
const V2 = defineResource({
  ...names,
  version: 'v2',
  spec: z.object({
    size: z.int(),
    paused: z.boolean().default(false),
    limits: z.record(z.string(), z.string()).optional(),
    containers: PodSpec.shape.containers.optional(),
  }),
  olderVersions: [olderVersion(V1)],
});

@ControllerConfiguration({ resource: V2 })
class QueueReconciler {
  reconcile() {}
}
const operator = new Operator({ name: 'queues' }).register(QueueReconciler);

test('an apply removes what it omits, and no more, though another manager wrote through a version that lacks it', () =>
  withOperator(operator, async (t) => {
    const [main, helper] = ['main', 'helper'].map((name) => ({ name, image: name }));
    const limits = { cpu: '1', memory: '1Gi' };
    await t.apply(V2, 'a', { spec: { size: 1, paused: true, limits, containers: [main, helper] } });
    await t.patch(V1, 'a', { metadata: { labels: { team: 'x' } } }, { fieldManager: 'older-tool' });
    for (const spec of [
      { size: 1, limits, containers: [main, helper] },
      { size: 1, limits: { memory: '1Gi' }, containers: [main, helper] },
      { size: 1, containers: [main, { name: 'helper' }] },
      { size: 1, containers: [main] },
      { size: 1 },
    ]) {
      const applied = await t.apply(V2, 'a', { spec });
      expect(applied.spec).toEqual({ ...spec, paused: false });
      expect(applied.metadata.annotations).toBeUndefined();
    }
  }));

test('the same holds for an apply through the older version', () =>
  withOperator(operator, async (t) => {
    await t.apply(V1, 'b', { spec: { size: 1, legacy: 'x', ancient: 'y' } });
    await t.patch(V2, 'b', { spec: { limits: { cpu: '1' } } }, { fieldManager: 'newer-tool' });
    expect((await t.apply(V1, 'b', { spec: { size: 1, legacy: 'x' } })).spec).toEqual({ size: 1, legacy: 'x' });
    expect((await t.get(V2, 'b')).spec).toEqual({ size: 1, paused: false, limits: { cpu: '1' } });
  }));
