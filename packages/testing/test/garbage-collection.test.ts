import { afterAll, beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { findBinaries } from '../src/control-plane/binaries.js';
import { startFrom, type ControlPlane } from '../src/control-plane/start.js';
import { eventually } from '../src/eventually.js';

describe.each([
  ['the controller manager', {}],
  ['the stand-in', { controllerManager: undefined }],
])('%s', (_, without) => {
  let plane: ControlPlane, namespace: string, maps: string;

  beforeAll(async () => void (plane = await startFrom({ ...(await findBinaries()), ...without })), 180_000);
  afterAll(() => plane.stop());
  beforeEach(async () => {
    namespace = `collected-${randomUUID()}`;
    maps = `/api/v1/namespaces/${namespace}/configmaps`;
    await plane.request('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  });

  const request = (method: string, path: string, body?: object) => plane.request<any>(method, path, body);
  const referenceTo = ({ apiVersion, kind, metadata: { name, uid } }: any) => {
    return { apiVersion, kind, name, uid, blockOwnerDeletion: true };
  };
  const create = (name: string, owners: object[] = [], finalizers: string[] = []) =>
    request('POST', maps, { metadata: { name, finalizers, ownerReferences: owners.map(referenceTo) } });
  const metadata = async (name: string) => (await request('GET', `${maps}/${name}`)).metadata;
  const release = (name: string) => request('PATCH', `${maps}/${name}`, { metadata: { finalizers: null } });
  const remaining = (...names: string[]) =>
    eventually(async () => {
      expect((await request('GET', maps)).items.map((item: any) => item.metadata.name)).toEqual(names);
    });

  test('collects dependents of dependents, and nothing else', async () => {
    await create('kept', [await create('other')]);
    await create('grandchild', [await create('child', [await create('owner')])]);
    await request('DELETE', `${maps}/owner`);
    await remaining('kept', 'other');
  });

  test('keeps an object while one of its owners lives', async () => {
    await create('child', [await create('a'), await create('b')]);
    await request('DELETE', `${maps}/a`);
    await eventually(async () => expect((await metadata('child')).ownerReferences).toMatchObject([{ name: 'b' }]));
    await request('DELETE', `${maps}/b`);
    await remaining();
  });

  test('takes neither a namesake nor an object in another namespace for the owner', async () => {
    const owner = await create('owner');
    await create('child', [{ ...owner, metadata: { name: 'owner', uid: randomUUID() } }]);
    await create('stray', [
      await request('POST', '/api/v1/namespaces/default/configmaps', { metadata: { name: 'x' } }),
    ]);
    await remaining('owner');
  });

  test('orphans on request', async () => {
    await create('child', [await create('owner')]);
    await request('DELETE', `${maps}/owner`, { propagationPolicy: 'Orphan' });
    await remaining('child');
    expect(await metadata('child')).not.toHaveProperty('ownerReferences');
  });

  test('deletes in the foreground from the leaves up', async () => {
    await create('grandchild', [await create('child', [await create('owner')])], ['example.com/hold']);
    await request('DELETE', `${maps}/owner`, { propagationPolicy: 'Foreground' });
    await eventually(async () => expect(await metadata('grandchild')).toHaveProperty('deletionTimestamp'));
    await remaining('child', 'grandchild', 'owner');
    await release('grandchild');
    await remaining();
  });

  test('follows a new CRD once refreshed', async () => {
    const schema = { openAPIV3Schema: { type: 'object' } };
    await request('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
      metadata: { name: 'owners.example.com' },
      spec: {
        group: 'example.com',
        scope: 'Namespaced',
        names: { kind: 'Owner', plural: 'owners' },
        versions: [{ name: 'v1', served: true, storage: true, schema }],
      },
    });
    const owners = `/apis/example.com/v1/namespaces/${namespace}/owners`;
    const owner = { apiVersion: 'example.com/v1', kind: 'Owner', metadata: { name: 'a' } };
    await create('child', [await eventually(() => request('POST', owners, owner))]);
    await Promise.all([plane.refreshGarbageCollector(), plane.refreshGarbageCollector()]);
    await request('DELETE', `${owners}/a`);
    await remaining();
  });

  test('empties a deleted namespace, waits for finalizers, and removes it', async () => {
    const path = `/api/v1/namespaces/${namespace}`;
    await create('plain');
    await create('held', [], ['example.com/hold']);
    await request('DELETE', path);
    await remaining('held');
    expect((await request('GET', path)).status.phase).toBe('Terminating');
    await release('held');
    await eventually(() => expect(request('GET', path)).rejects.toMatchObject({ status: 404 }), { timeout: 40_000 });
  });

  test('carries on after the API server restarts, which keeps its data', async () => {
    await create('child', [await create('owner')]);
    await plane.restartApiServer();
    await remaining('child', 'owner');
    await request('DELETE', `${maps}/owner`);
    await remaining();
  });

  test('leaves nothing behind when stopped', async () => {
    await plane.stop();
    expect(existsSync(plane.directory)).toBe(false);
    await expect(request('GET', '/readyz')).rejects.toMatchObject({ code: expect.stringMatching(/^ECONN/) });
  });
});
