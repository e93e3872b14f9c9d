import { expect, test } from '@jest/globals';
import { Dependent, Operator } from 'kube-tender';
import { ConfigMap, Namespace, Secret } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { Cloud } from './cloud.js';
import { pools } from './shared-support.js';
import { dependentWrites, GROUP, reconciler, single, Widget } from './support.js';

// These literals are in users' clusters. Never change one to make the test pass: a release must go on reading them.

const cloud = new Cloud();
const keys = new Set();
const data = { a: '1' };
const inFar =
  (name) =>
  ({ spec }) => ({ metadata: { name, namespace: spec.far }, data });
const operator = new Operator({ name: 'pinned' }).register(
  reconciler([
    Dependent(
      single(ConfigMap, () => ({ metadata: { name: 'owned' }, data })),
      { name: 'owned' },
    ),
    Dependent(
      single(Secret, () => ({ stringData: data })),
      { name: 'secret' },
    ),
    Dependent(
      single(ConfigMap, () => ({ metadata: { name: 'kept' }, data })),
      { name: 'kept', keepOnDeletion: true },
    ),
    Dependent(single(ConfigMap, inFar('far')), { name: 'far' }),
    Dependent(pools(), { name: 'pools' }),
    Dependent(cloud.single({ fetch: ({ id, key }) => (keys.add(key), cloud.buckets.get(id)) }), { name: 'bucket' }),
    Dependent(cloud.bulk({ fetch: ({ ids }) => (cloud.buckets.has(ids.a) ? { a: cloud.buckets.get(ids.a) } : {}) }), {
      name: 'buckets',
    }),
  ]),
);

// The hash covers the namespace, so these are fixed.
const [NEAR, FAR] = ['stored-format-near', 'stored-format-far'];
const primary = { name: 'w', namespace: NEAR };

async function writeByHand(t) {
  for (const name of [NEAR, FAR]) await t.client.apply(Namespace, { metadata: { name } });
  cloud.buckets.set('id-a', { id: 'id-a', size: 1 }).set('id-b', { id: 'id-b', size: 2 });
  const ids = `{"primary":"${NEAR}/w","ids":{"widget/bucket":{"":"id-a"},"widget/buckets":{"a":"id-b"}}}`;
  const { uid } = (
    await t.apply(Widget, primary, {
      metadata: { finalizers: ['kube-tender/pinned.widget'], annotations: { 'kube-tender/external-ids': ids } },
      spec: { far: FAR, size: 1, sizes: { a: 2 }, gives: { pool: 'w', [`${FAR}/far-pool`]: 'w' } },
    })
  ).metadata;
  const condition = (type) => ({
    type,
    status: 'True',
    reason: type,
    message: '',
    observedGeneration: 1,
    lastTransitionTime: '2025-01-01T00:00:00Z',
  });
  await t.client.patchStatus(Widget, primary, {
    observedGeneration: 1,
    conditions: ['Reconciled', 'Ready'].map(condition),
  });

  const reference = { apiVersion: `${GROUP}/v1`, kind: 'Widget', name: 'w', uid };
  const controlled = { ownerReferences: [{ ...reference, controller: true, blockOwnerDeletion: true }] };
  const owners = `[{"apiVersion":"${GROUP}/v1","kind":"Widget","namespace":"${NEAR}","name":"w","uid":"${uid}"}]`;
  const listed = { annotations: { 'kube-tender/owners': owners } };
  const store = (kind, namespace, name, dependent, hash, { labels, annotations, ownerReferences }, content) => {
    const metadata = {
      name,
      namespace,
      ownerReferences,
      labels: { 'kube-tender/operator': 'pinned', ...labels },
      annotations: { 'kube-tender/dependent': dependent, 'kube-tender/hash': hash, ...annotations },
    };
    return t.client.apply(kind, { metadata, data: content }, { fieldManager: 'pinned' });
  };
  await store(ConfigMap, NEAR, 'owned', 'widget/owned', '3f833199ac538b2cf23f', controlled, data);
  await store(Secret, NEAR, 'w', 'widget/secret', undefined, controlled, { a: 'MQ==' });
  await store(ConfigMap, NEAR, 'kept', 'widget/kept', 'ad6d47f326ac060925da', listed, data);
  await store(
    ConfigMap,
    FAR,
    'far',
    'widget/far',
    '03aab9bbc6f4d06882b1',
    { ...listed, labels: { 'kube-tender/owner': uid } },
    data,
  );
  await store(
    ConfigMap,
    NEAR,
    'pool',
    '*/pools',
    '75dbea5435392cf685df',
    { ownerReferences: [reference] },
    { words: 'w' },
  );
  await store(ConfigMap, FAR, 'far-pool', '*/pools', 'c00a29643cd488955a1c', listed, { words: 'w' });
  return uid;
}

test('objects written by hand in the stored format are recognised with no write, and cleaned up', () => {
  const scenario = async (t) => {
    const uid = await writeByHand(t);
    await t.start();
    await t.settled();
    expect(
      t
        .explain(Widget, primary)[0]
        .runs.at(-1)
        .dependents.map(({ outcome }) => outcome),
    ).toEqual(Array(7).fill('unchanged'));
    expect(t.proxy.writes.map(({ body }) => body)).toEqual([]);
    expect([...keys]).toEqual([`${uid}-7aff2aff`]);

    await t.patch(Widget, primary, { metadata: { annotations: { 'kube-tender/paused': 'true' } } });
    await t.settled();
    await t.patch(ConfigMap, { name: 'owned', namespace: NEAR }, { data: { a: 'edited' } });
    await t.settled();
    expect(t.proxy.writes).toEqual([]);

    await t.delete(Widget, primary);
    await t.patch(Widget, primary, { metadata: { annotations: { 'kube-tender/paused': null } } });
    await t.gone(Widget, primary);
    expect(cloud.sizes).toEqual([]);
    expect(dependentWrites(t)).toEqual(expect.arrayContaining(['DELETE far', 'DELETE far-pool']));
    expect(await t.get(ConfigMap, { name: 'kept', namespace: NEAR })).toBeDefined();
  };
  return withOperator(operator, scenario, {
    start: false,
    config: { controllers: { widget: { namespaces: [NEAR, FAR] } } },
  });
});
