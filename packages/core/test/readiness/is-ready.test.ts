import { expect, test } from '@jest/globals';
import {
  ControllerConfiguration,
  defineResource,
  Dependent,
  isReady,
  KubernetesDependent,
  Operator,
  whyNotReady,
} from 'kube-tender';
import { StatefulSet } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { z } from 'zod';

const VERSIONS = {
  Job: 'batch/v1',
  Pod: 'v1',
  Service: 'v1',
  Secret: 'v1',
  PersistentVolumeClaim: 'v1',
  Gateway: 'gateway.networking.k8s.io/v1',
  Thing: 'example.com/v1',
  Role: 'rbac.authorization.k8s.io/v1',
};
const object = (kind, spec, status, metadata = {}) => ({
  apiVersion: VERSIONS[kind] ?? 'apps/v1',
  kind,
  metadata: { name: 'a', generation: 2, ...metadata },
  spec,
  status,
});
const is = (type, status = 'True', more = {}) => ({ conditions: [{ type, status, ...more }] });
const three = { replicas: 3 };
const done = { observedGeneration: 2, replicas: 3, updatedReplicas: 3, availableReplicas: 3 };
const partition = (at) => ({ ...three, updateStrategy: { rollingUpdate: { partition: at } } });
const onDelete = { ...three, updateStrategy: { type: 'OnDelete' } };
const daemons = { observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2 };
const size = (storage) => ({ resources: { requests: { storage } } });

test.each([
  ['Deployment', three, done, undefined],
  ['Deployment', { replicas: 0 }, { observedGeneration: 2 }, undefined],
  ['Deployment', { replicas: 0 }, {}, 'has no status for generation 2 yet'],
  ['Deployment', three, { ...done, observedGeneration: 1 }, 'has no status for generation 2 yet'],
  ['Deployment', three, { ...done, replicas: 4 }, 'has 4 Pods, and wants 3'],
  ['Deployment', { ...three, paused: true }, { ...done, updatedReplicas: 0 }, 'has 0 of 3 Pods updated, and is paused'],
  [
    'Deployment',
    three,
    { ...done, availableReplicas: 2, ...is('Progressing', 'False', { reason: 'Late' }) },
    'has 2 of 3 Pods available: Late',
  ],
  ['StatefulSet', three, done, undefined],
  ['StatefulSet', three, { ...done, updatedReplicas: 2 }, 'has 2 of 3 Pods updated'],
  [
    'StatefulSet',
    three,
    { ...done, replicas: 1, updatedReplicas: 1, availableReplicas: 0 },
    'has 0 of 3 Pods available',
  ],
  ['StatefulSet', partition(2), { ...done, updatedReplicas: 1 }, undefined],
  ['StatefulSet', partition(1), { ...done, updatedReplicas: 1 }, 'has 1 of 2 Pods updated'],
  ['StatefulSet', partition(9), { ...done, updatedReplicas: 0 }, undefined],
  ['StatefulSet', onDelete, { ...done, currentRevision: 'a', updateRevision: 'b' }, undefined],
  [
    'StatefulSet',
    onDelete,
    { ...done, updatedReplicas: 1 },
    'has 1 of 3 Pods updated, and updates the others only when they are deleted',
  ],
  ['DaemonSet', {}, daemons, undefined],
  ['DaemonSet', {}, { ...daemons, updatedNumberScheduled: 1 }, 'has 1 of 2 Pods updated'],
  ['ReplicaSet', three, { ...done, availableReplicas: 1 }, 'has 1 of 3 Pods available'],
  ['Job', {}, { active: 1, startTime: 'now' }, 'has not finished'],
  ['Job', {}, is('Complete'), undefined],
  ['Job', {}, is('Failed', 'True', { reason: 'BackoffLimitExceeded' }), 'has failed: BackoffLimitExceeded'],
  ['Pod', { restartPolicy: 'Always' }, is('Ready'), undefined],
  ['Pod', { restartPolicy: 'Never' }, is('Ready'), 'has not finished'],
  ['Pod', {}, { phase: 'Succeeded' }, undefined],
  ['Pod', {}, { phase: 'Failed', reason: 'Evicted' }, 'has failed: Evicted'],
  [
    'Pod',
    {},
    { containerStatuses: [{ name: 'c', state: { waiting: { reason: 'ErrImagePull' } } }] },
    'waits for its container c: ErrImagePull',
  ],
  ['Service', {}, {}, undefined],
  ['Service', { type: 'LoadBalancer' }, { loadBalancer: {} }, 'has no address yet'],
  ['Service', { type: 'LoadBalancer' }, { loadBalancer: { ingress: [{ hostname: 'a' }] } }, undefined],
  ['PersistentVolumeClaim', size('1024Mi'), { phase: 'Bound', capacity: { storage: '1Gi' } }, undefined],
  ['PersistentVolumeClaim', size('2Gi'), { phase: 'Bound', capacity: { storage: '1Gi' } }, 'has 1Gi, and grows to 2Gi'],
  ['Secret', undefined, undefined, undefined],
  ['Role', undefined, undefined, undefined],
  ['Gateway', {}, undefined, 'has no Ready condition yet'],
  ['Thing', {}, { conditions: 'fine' }, 'has no Ready condition yet'],
  ['Thing', {}, is('Ready'), undefined],
  ['Thing', {}, is('Available'), undefined],
  ['Thing', {}, is('Ready', 'False', { reason: 'Issuing', message: 'soon' }), 'is not Ready: Issuing: soon'],
  ['Thing', {}, is('Ready', 'True', { observedGeneration: 1 }), 'has no status for generation 2 yet'],
  ['Thing', {}, { ...is('Ready'), observedGeneration: 7 }, 'has no status for generation 2 yet'],
  ['Thing', {}, { conditions: [...is('Ready').conditions, ...is('Reconciling').conditions] }, 'is Reconciling'],
])('%s with %j and %j: %s', (kind, spec, status, awaited) => {
  expect(whyNotReady(object(kind, spec, status))).toBe(awaited && `${kind} a ${awaited}`);
  expect(isReady(object(kind, spec, status))).toBe(!awaited);
});

test('all of several objects must be ready, and none may be on its way out', () => {
  const [secret, leaving] = [object('Secret'), object('Secret', {}, {}, { deletionTimestamp: 'now' })];
  expect([[secret], new Map([['a', secret]]), new Map(), [], undefined].map(isReady)).toEqual([
    true,
    true,
    true,
    false,
    false,
  ]);
  expect(whyNotReady([secret, leaving, leaving])).toBe('Secret a is being deleted; 1 more not ready');
});

const Store = defineResource({
  group: 'readiness.example.com',
  version: 'v1',
  kind: 'Store',
  spec: z.object({ image: z.string() }),
  status: z.object({}),
});

class Server extends KubernetesDependent {
  readonly resource = StatefulSet;
  desired({ spec }) {
    const labels = { app: 'a' };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'a', image: spec.image }] } };
    return { spec: { selector: { matchLabels: labels }, template } };
  }
}

test.each([
  ['isReady', isReady],
  ['a function that gives a reason', (set) => ({ waitingFor: whyNotReady(set) })],
])('with %s, the Ready condition says what it waits for', (_, readyWhen) => {
  @ControllerConfiguration({ resource: Store })
  @Dependent(Server, { readyWhen })
  class StoreReconciler {}

  return withOperator(new Operator({ name: 'readiness' }).register(StoreReconciler), async (t) => {
    const shows = (condition) =>
      eventually(async () =>
        expect((await t.get(Store, 'a')).status.conditions).toContainEqual(
          expect.objectContaining({ type: 'Ready', ...condition }),
        ),
      );
    const waits = (awaited) => shows({ status: 'False', message: `Waiting for server (StatefulSet a ${awaited})` });
    const report = (availableReplicas) =>
      t.client.patch(
        StatefulSet,
        { name: 'a', namespace: t.namespace },
        { status: { observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas } },
        { subresource: 'status' },
      );
    await t.apply(Store, 'a', { spec: { image: 'a:1' } });
    await waits('has no status for generation 1 yet');
    await report(0);
    await waits('has 0 of 1 Pods available');
    await t.makeReady(StatefulSet, 'a');
    await shows({ status: 'True' });
    await t.apply(Store, 'a', { spec: { image: 'a:2' } });
    await waits('has no status for generation 2 yet');
  });
});
