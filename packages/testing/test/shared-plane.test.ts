import { beforeAll, expect, test } from '@jest/globals';
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { promisify } from 'node:util';
import { sharedControlPlane, type ControlPlaneAccess } from '../src/control-plane/index.js';

let plane: ControlPlaneAccess;
beforeAll(async () => void (plane = await sharedControlPlane()), 180_000);

async function kubectl(kubeconfig: string, ...args: string[]) {
  const flags = ['--kubeconfig', kubeconfig, '--cache-dir', `${plane.directory}/kubectl`];
  return (await promisify(execFile)(plane.kubectl, [...flags, ...args])).stdout;
}
const whoAmI = async (kubeconfig: string) =>
  JSON.parse(await kubectl(kubeconfig, 'auth', 'whoami', '-o', 'json')).status.userInfo;

test('every caller gets the same control plane', async () => {
  expect((await sharedControlPlane()).server).toBe(plane.server);
});

test("the kubeconfig is private, and the administrator's", async () => {
  expect(statSync(plane.kubeconfig).mode & 0o077).toBe(0);
  expect((await whoAmI(plane.kubeconfig)).groups).toContain('system:masters');
});

test('a client certificate names its user and groups', async () => {
  const { cert, key } = await plane.clientCertificate('#ada, "O=x"', ['red', 'blue']);
  const kubeconfig = plane.writeKubeconfig({
    user: { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) },
  });
  expect(await whoAmI(kubeconfig)).toMatchObject({
    username: '#ada, "O=x"',
    groups: ['red', 'blue', 'system:authenticated'],
  });
});

test("a service account's token is accepted, and held to RBAC", async () => {
  const name = `account-${randomUUID()}`;
  await plane.request('POST', '/api/v1/namespaces/default/serviceaccounts', { metadata: { name } });
  const kubeconfig = plane.writeKubeconfig({ user: { token: await plane.serviceAccountToken('default', name) } });
  expect((await whoAmI(kubeconfig)).username).toBe(`system:serviceaccount:default:${name}`);
  await expect(kubectl(kubeconfig, 'get', 'secrets')).rejects.toThrow('Forbidden');
});

test('a refused request throws its status', async () => {
  await expect(plane.request('GET', '/api/v1/namespaces/absent')).rejects.toMatchObject({ status: 404 });
});

test('the garbage collector can be refreshed from a worker', async () => {
  await expect(plane.refreshGarbageCollector()).resolves.toBeUndefined();
});
