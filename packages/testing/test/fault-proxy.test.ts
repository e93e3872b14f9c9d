import { afterEach, beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, type ClientHttp2Session } from 'node:http2';
import { connect as connectTls } from 'node:tls';
import { AdminClient } from '../src/control-plane/admin-client.js';
import { sharedControlPlane, type ControlPlaneAccess } from '../src/control-plane/index.js';
import { eventually } from '../src/eventually.js';
import { FaultProxy } from '../src/faults/fault-proxy.js';

let plane: ControlPlaneAccess, proxy: FaultProxy, client: AdminClient, namespace: string, maps: string;
let session: ClientHttp2Session | undefined;

beforeAll(async () => void (plane = await sharedControlPlane()), 180_000);
beforeEach(async () => {
  namespace = `proxy-${randomUUID()}`;
  maps = `/api/v1/namespaces/${namespace}/configmaps`;
  await plane.request('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  proxy = await FaultProxy.start(plane);
  client = new AdminClient(proxy.server, plane.token, plane.ca);
});
afterEach(async () => {
  session?.destroy();
  client.close();
  await proxy.close();
});

const create = (name: string) => client.send('POST', maps, { metadata: { name } });
const createDirectly = (name: string) => plane.request('POST', maps, { metadata: { name } });

async function watch(version: string) {
  const path = `${maps}?watch=true&resourceVersion=0`;
  const seen = { text: '', ended: false, broken: false };
  if (version === '2.0') session = connect(proxy.server, { ca: plane.ca }).on('error', () => {});
  const stream =
    version === '2.0'
      ? session!.request({ ':path': path, authorization: `Bearer ${plane.token}` })
      : await client.open('GET', path);
  stream.on('data', (chunk: Buffer) => (seen.text += chunk.toString()));
  stream.on('end', () => (seen.ended = true));
  stream.on('error', () => (seen.broken = true));
  await eventually(() => expect(proxy.openWatches).toMatchObject([{ httpVersion: version }]));
  return seen;
}

test('records what each request addresses', async () => {
  await create('a');
  await client.send('PATCH', `${maps}/a?dryRun=All`, {});
  await client.send('GET', `/api/v1/namespaces/${namespace}/status`);
  await client.send('GET', '/apis/apps/v1');
  expect(proxy.requests).toMatchObject([
    { method: 'POST', resource: 'configmaps', namespace, write: true, status: 201, body: '{"metadata":{"name":"a"}}' },
    { method: 'PATCH', name: 'a', write: false, watch: false },
    { resource: 'namespaces', namespace: undefined, name: namespace, subresource: 'status' },
    { resource: undefined, status: 200 },
  ]);
  expect([proxy.writes.length, proxy.find({ name: 'a' }).length, proxy.openSockets]).toEqual([1, 1, 1]);
});

test('refuses as often as told', async () => {
  proxy.inject({ write: true }, { refuse: 429 }, 1);
  await expect(create('a')).rejects.toMatchObject({ status: 429 });
  await expect(create('a')).resolves.toMatchObject({ kind: 'ConfigMap' });
});

test('a lost reply leaves its write done', async () => {
  proxy.intercept = () => ({ loseReply: true });
  await expect(create('a')).rejects.toMatchObject({ code: 'ECONNRESET' });
  await expect(plane.request('GET', `${maps}/a`)).resolves.toMatchObject({ kind: 'ConfigMap' });
});

test('a held request reaches the server only when released', async () => {
  const release = proxy.hold({ method: 'POST' });
  const held = create('a');
  await eventually(() => expect(proxy.writes).toHaveLength(1));
  await createDirectly('a');
  release();
  await expect(held).rejects.toMatchObject({ status: 409 });
});

describe.each(['1.1', '2.0'])('a watch over HTTP/%s', (version) => {
  test('is paused and resumed', async () => {
    const seen = await watch(version);
    let arrived = 0;
    proxy.watchDelay = () => {
      arrived++;
      return 0;
    };
    proxy.pauseWatches({ resource: 'configmaps' });
    await createDirectly('a');
    await eventually(() => expect(arrived).toBe(1));
    await client.send('GET', maps);
    expect(seen.text).toBe('');
    proxy.resumeWatches();
    await eventually(() => expect(JSON.parse(seen.text).type).toBe('ADDED'));
  });

  test('is delayed, in order', async () => {
    const seen = await watch(version);
    const delays = [200, 0];
    proxy.watchDelay = () => delays.shift() ?? 0;
    const start = Date.now();
    await createDirectly('first');
    await createDirectly('second');
    await eventually(() => expect(seen.text).toMatch(/first.*\n.*second/));
    expect(Date.now() - start).toBeGreaterThanOrEqual(200);
  });

  test.each([
    ['clean', { ended: true, broken: false, text: '' }],
    ['mid-line', { ended: true, text: expect.stringMatching(/^\{[^\n}]+$/) }],
    ['reset', { broken: true }],
    [{ error: 410 }, { ended: true, text: expect.stringMatching(/"ERROR".*"code":410.*\n$/) }],
  ] as const)('is cut: %j', async (how, expected) => {
    const seen = await watch(version);
    proxy.cutWatches(how);
    await eventually(() => expect(seen).toMatchObject(expected));
  });

  test('breaks in a partition, which heals', async () => {
    const seen = await watch(version);
    proxy.partition();
    await eventually(() => expect(seen.broken || seen.ended).toBe(true));
    await expect(create('a')).rejects.toMatchObject({ code: expect.stringMatching(/ECONNRESET|EPIPE/) });
    await eventually(() => expect([proxy.openSockets, proxy.openWatches]).toEqual([0, []]));
    proxy.heal();
    await expect(create('a')).resolves.toMatchObject({ kind: 'ConfigMap' });
  });

  test('goes silent in a black hole, while new connections work', async () => {
    const silent = await watch(version);
    const first = session;
    proxy.blackhole();
    await eventually(() => expect(proxy.openWatches).toEqual([]));
    const fresh = await watch(version);
    await createDirectly('a');
    await eventually(() => expect(fresh.text).toContain('ADDED'));
    expect([silent, proxy.openSockets]).toEqual([{ text: '', ended: false, broken: false }, 2]);
    first?.destroy();
  });
});

test('a watch outlasts GOAWAY', async () => {
  const seen = await watch('2.0');
  proxy.goAway();
  await once(session!, 'goaway');
  await createDirectly('a');
  await eventually(() => expect(seen.text).toContain('ADDED'));
});

test('can offer HTTP/1.1 alone, and name another token', async () => {
  const other = await FaultProxy.start(plane, { http1Only: true, token: 'other' });
  const port = Number(new URL(other.server).port);
  const socket = connectTls({ host: '127.0.0.1', port, ca: plane.ca, ALPNProtocols: ['h2', 'http/1.1'] });
  await once(socket, 'secureConnect');
  expect(socket.alpnProtocol).toBe('http/1.1');
  expect(JSON.parse(readFileSync(other.kubeconfig, 'utf8'))).toMatchObject({
    users: [{ user: { token: 'other' } }],
    clusters: [{ cluster: { server: other.server } }],
  });
  socket.destroy();
  await other.close();
});
