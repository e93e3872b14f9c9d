import { expect, test } from '@jest/globals';
import { Dependent, keep, Operator } from 'kube-tender';
import { ConfigMap, Deployment, Namespace, Secret } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Cloud } from './cloud.js';
import { pools } from './shared-support.js';
import { bulk, deployment, expectQuiet, put, readOnly, reconciler, single, Widget } from './support.js';

// The file holds what release 0.1.0 wrote for the operator below, as a real server returned it, field managers
// included. Never change it to make the test pass.
const released = readFileSync(new URL('released-objects.json', import.meta.url), 'utf8');

const [NEAR, FAR] = ['released-near', 'released-far'];
const primary = { name: 'w', namespace: NEAR };
const KINDS = { Widget, ConfigMap, Secret, Deployment };

const cloud = new Cloud();
const inBoth = (name) => [NEAR, FAR].map((namespace) => ({ name, namespace }));
const plain = (name, options) =>
  Dependent(
    single(ConfigMap, () => ({ metadata: { name }, data: { a: '1' } })),
    { name, existsWhen: ({ spec }) => spec.items.length > 1, ...options },
  );
const Inputs = readOnly(ConfigMap, { references: () => ['input'] });
const Login = single(Secret, () => ({ stringData: { password: randomUUID() } }));
const Workload = single(Deployment, () => deployment({ resources: { requests: { cpu: '0.1' } } }));
const Kept = single(ConfigMap, () => ({
  metadata: { name: 'kept', annotations: null },
  data: { text: 'é', none: null },
}));
const Items = bulk(ConfigMap, ({ spec }) =>
  spec.items.flatMap((item) => inBoth(`item-${item}`).map((metadata) => ({ metadata, data: { item } }))),
);
const Pools = pools({
  contribute: ({ spec }) => new Map(spec.items.flatMap((item) => inBoth(`pool-${item}`).map((key) => [key, item]))),
});
const Bucket = cloud.single({ desired: () => ({ size: 1 }) });
const Buckets = cloud.bulk({
  desired: ({ spec }) => Object.fromEntries(spec.items.map((item) => [item, { size: 2 }])),
  fetch: ({ ids }) =>
    Object.fromEntries(
      Object.entries(ids).flatMap(([item, id]) => (cloud.buckets.has(id) ? [[item, cloud.buckets.get(id)]] : [])),
    ),
});
const operator = new Operator({ name: 'released' }).register(
  reconciler(
    [
      Dependent(Inputs, { name: 'inputs' }),
      Dependent(Login, { name: 'login', keep: [keep.field((secret) => secret.data?.password)] }),
      Dependent(Workload, { name: 'workload' }),
      Dependent(Kept, { name: 'kept', keepOnDeletion: true }),
      plain('once', { createOnly: true }),
      plain('adopted', { adopt: true }),
      plain('adopted-once', { adopt: true, createOnly: true }),
      Dependent(Items, { name: 'items' }),
      Dependent(Pools, { name: 'pools' }),
      Dependent(Bucket, { name: 'bucket' }),
      Dependent(Buckets, { name: 'buckets' }),
    ],
    {},
    { namespaces: [NEAR, FAR] },
  ),
);

/** The server gives every field of a new object to its creator, so the managers are put back afterwards. */
async function store(t, { metadata: { uid: _, managedFields, ...metadata }, status, ...content }) {
  const kind = KINDS[content.kind];
  await t.client.create(kind, { ...content, metadata });
  if (kind === Widget) await t.client.patchStatus(kind, metadata, status);
  const stored = await t.patch(kind, metadata, { metadata: { managedFields } });
  expect(stored.metadata.managedFields).toEqual(managedFields);
  return stored;
}

async function storeAll(t) {
  for (const name of [NEAR, FAR]) await t.client.apply(Namespace, { metadata: { name } });
  const [widget] = JSON.parse(released).objects;
  const { uid } = (await store(t, widget)).metadata;
  const { objects, buckets } = JSON.parse(released.replaceAll(widget.metadata.uid, uid));
  for (const object of objects.slice(1)) await store(t, object);
  for (const bucket of buckets) cloud.buckets.set(bucket.id, bucket);
}

async function configMapsIn(t, namespace) {
  const names = (await t.client.list(ConfigMap, { namespace })).map(({ metadata }) => metadata.name);
  return names.filter((name) => name !== 'kube-root-ca.crt');
}

test('what the release wrote for every role is kept with no write, pruned, and cleaned up', () => {
  const scenario = async (t) => {
    await storeAll(t);
    await t.start();
    await t.settled();
    const { dependents } = t.explain(Widget, primary)[0].runs.at(-1);
    expect(dependents.map(({ outcome }) => outcome)).toEqual(Array(11).fill('unchanged'));
    expect(t.proxy.writes.map(({ path, body }) => `${path} ${body}`)).toEqual([]);
    await expectQuiet(t);

    await put(t, primary, { items: ['a'] });
    await t.settled();
    expect(await configMapsIn(t, NEAR)).toEqual(['input', 'item-a', 'kept', 'pool-a']);
    expect(await configMapsIn(t, FAR)).toEqual(['item-a', 'pool-a']);
    expect(cloud.sizes).toEqual([1, 2]);

    await t.delete(Widget, primary);
    for (const kind of [Widget, Secret, Deployment]) await t.gone(kind, primary);
    for (const key of [...inBoth('item-a'), ...inBoth('pool-a')]) await t.gone(ConfigMap, key);
    expect(await configMapsIn(t, NEAR)).toEqual(['input', 'kept']);
    expect([cloud.created, cloud.sizes]).toEqual([0, []]);
  };
  return withOperator(operator, scenario, { start: false, isolate: false });
});
