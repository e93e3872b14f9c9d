import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { randomUUID } from 'node:crypto';
import { AdminClient } from '../src/control-plane/admin-client.js';
import { untilCrdsAreDiscovered } from '../src/control-plane/discovery.js';
import { sharedControlPlane } from '../src/control-plane/shared.js';

const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
let client: AdminClient;

beforeAll(async () => {
  const { server, token, ca } = await sharedControlPlane();
  client = new AdminClient(server, token, ca);
}, 180_000);
afterAll(() => client.close());

function createCrd(group: string, plural: string) {
  const schema = { openAPIV3Schema: { type: 'object' } };
  const versions = [
    { name: 'v1', served: true, storage: true, schema },
    { name: 'v2', served: false, storage: false, schema },
  ];
  const spec = { group, scope: 'Namespaced', names: { kind: 'Owner', plural }, versions };
  return client.send('POST', CRDS, { metadata: { name: `${plural}.${group}` }, spec });
}

const newGroup = () => `g${randomUUID()}.example.com`;

async function pluralsIn(group: string) {
  const { resources } = await client.send<any>('GET', `/apis/${group}/v1`);
  return resources.map(({ name }) => name);
}

test('waits until discovery lists the CRDs that were just created', async () => {
  const groups = Array.from({ length: 5 }, newGroup);
  await Promise.all(groups.map((group) => createCrd(group, 'owners')));
  await untilCrdsAreDiscovered(client);
  expect(await Promise.all(groups.map(pluralsIn))).toEqual(groups.map(() => ['owners']));
});

test('does not wait for a CRD whose names are refused', async () => {
  const group = newGroup();
  await createCrd(group, 'owners');
  await untilCrdsAreDiscovered(client);
  await createCrd(group, 'rivals');
  await untilCrdsAreDiscovered(client);
  expect(await pluralsIn(group)).toEqual(['owners']);
});
