import { beforeAll, beforeEach, describe, expect, jest, test } from '@jest/globals';
import { TLSSocket } from 'node:tls';
import { sharedControlPlane, type ControlPlaneAccess } from '../../../testing/src/control-plane/index.js';
import { eventually } from '../../../testing/src/eventually.js';
import { ApiError, ConnectionError } from '../../src/transport/errors.js';
import { BatchingSocket } from '../../src/transport/http/batching-socket.js';
import { afterTest, behindProxy, Lines, newNamespace, open, watching } from './support.js';

let plane: ControlPlaneAccess;
let maps: string;
beforeAll(async () => void (plane = await sharedControlPlane()), 180_000);
beforeEach(async () => void (maps = `/api/v1/namespaces/${await newNamespace(plane)}/configmaps`));

const list = () => ({ method: 'GET', path: maps }) as const;
const create = (name: string, data = {}) =>
  ({ method: 'POST', path: maps, body: JSON.stringify({ metadata: { name }, data }) }) as const;
const watchPath = () => `${maps}?watch=true&resourceVersion=0`;
const busy = (seconds: number, refuse = 429) => ({ refuse, headers: { 'retry-after': String(seconds) } });

describe('requests', () => {
  test('refusals are typed, a DELETE keeps its preconditions, and a warning is logged once', async () => {
    const log = new Lines();
    const { transport } = await open({ kubeconfig: plane.kubeconfig, log });
    expect(await transport.send(create('a', { text: 'né 🌍' }))).toMatchObject({ data: { text: 'né 🌍' } });
    await expect(transport.send(create('a'))).rejects.toMatchObject({ code: 409, reason: 'AlreadyExists' });
    await expect(transport.send(create('A!'))).rejects.toMatchObject({ causes: [{ field: 'metadata.name' }] });
    await expect(transport.send({ method: 'GET', path: '/apis/none.example.com/v1/things' })).rejects.toMatchObject({
      code: 404,
      reason: 'NotFound',
    });
    const body = JSON.stringify({ preconditions: { uid: 'another' } });
    await expect(transport.send({ method: 'DELETE', path: `${maps}/a`, body })).rejects.toMatchObject({ code: 409 });
    for (const name of ['b', 'c'])
      await transport.send({ ...list(), method: 'POST', body: JSON.stringify({ metadata: { name }, odd: 1 }) });
    expect(log.lines).toEqual([expect.stringMatching(/^warn: The API server warns: .*odd/)]);
  });

  test('share a socket, and a burst opens a bounded number', async () => {
    const { proxy, transport } = await behindProxy(plane);
    for (let round = 0; round < 5; round++) await transport.send(list());
    expect(proxy.totalSockets).toBe(1);
    const { signal } = new AbortController();
    await Promise.all(Array.from({ length: 200 }, () => transport.send({ ...list(), signal })));
    expect(proxy.totalSockets).toBeLessThanOrEqual(128);
  });

  test('end at their deadline or when aborted', async () => {
    const { proxy, transport } = await behindProxy(plane);
    proxy.hold({});
    const late = new ConnectionError(`Cannot reach the API server at ${proxy.server}: no answer to a GET within 0.1 s`);
    await expect(transport.send({ ...list(), timeout: 100 })).rejects.toEqual(late);
    const stop = new AbortController();
    const sent = transport.send({ ...list(), signal: stop.signal });
    stop.abort('enough');
    await expect(sent).rejects.toBe('enough');
    await expect(transport.send({ ...list(), signal: stop.signal })).rejects.toBe('enough');
  });

  test('honour Retry-After, a bounded number of times', async () => {
    const { proxy, transport } = await behindProxy(plane);
    proxy.inject({}, busy(1), 1);
    await transport.send(create('a'));
    expect(proxy.requests[1].at - proxy.requests[0].at).toBeGreaterThanOrEqual(990);
    for (const [fault, attempts] of [
      [busy(0, 503), 6],
      [busy(0, 504), 6],
      [busy(3600), 1],
      [{ refuse: 503 }, 1],
    ] as const) {
      proxy.requests = [];
      const lift = proxy.inject({}, fault);
      await expect(transport.send(list())).rejects.toBeInstanceOf(ApiError);
      expect(proxy.requests).toHaveLength(attempts);
      lift();
    }
  });

  test('the guard is asked before every attempt, on new and kept sockets', async () => {
    const { proxy, transport } = await behindProxy(plane);
    const allowing = (times: number) => () => {
      if (times-- <= 0) throw new Error('fenced');
    };
    await expect(transport.send({ ...create('a'), guard: allowing(0) })).rejects.toThrow('fenced');
    proxy.inject({}, busy(0), 1);
    await expect(transport.send({ ...create('a'), guard: allowing(1) })).rejects.toThrow('fenced');
    await transport.send({ ...create('b'), guard: allowing(1) });
    expect(proxy.requests.map(({ status }) => status)).toEqual([429, 201]);
  });

  test('a stale socket is retried only where that is safe, and never as a false conflict', async () => {
    const { proxy, transport } = await behindProxy(plane);
    const cutOnce = async (request: Parameters<typeof transport.send>[0]) => {
      // Reads and writes have sockets of their own.
      await transport.send(list());
      await transport.send({ ...create('never'), path: `${maps}?dryRun=All` });
      proxy.requests = [];
      proxy.inject({}, { loseReply: true }, 1);
      const outcome = await transport.send(request).then(
        () => 'done',
        (error) => error.name,
      );
      return [outcome, proxy.requests.map(({ status }) => status)];
    };
    expect(await cutOnce(list())).toEqual(['done', [200, 200]]);
    expect(await cutOnce(create('a'))).toEqual(['ConnectionError', [201]]);
    const body = JSON.stringify({ ...(await plane.request<object>('GET', `${maps}/a`)), data: { b: 'c' } });
    expect(await cutOnce({ method: 'PUT', path: `${maps}/a`, body })).toEqual(['ConnectionError', [200, 409]]);
  });

  test('an urgent request passes the rate limit, and close() rejects those that wait', async () => {
    const { proxy, transport } = await behindProxy(plane, { requestsPerSecond: 0.001 });
    await transport.send(list());
    const waiting = transport.send(list()).catch((error) => error);
    await transport.send({ ...list(), urgent: true });
    expect(proxy.requests).toHaveLength(2);
    transport.close();
    expect(await waiting).toBeInstanceOf(ConnectionError);
  });

  test('an unreachable server gives one line', async () => {
    const codes: unknown[] = [];
    const { proxy, transport } = await behindProxy(plane, { onResponse: (...seen) => codes.push(seen) });
    proxy.partition();
    const line = new RegExp(`^Cannot reach the API server at ${proxy.server}: .+$`);
    await expect(transport.send(list())).rejects.toThrow(line);
    expect(await watching(transport, watchPath()).ended).toMatchObject({ message: expect.stringMatching(line) });
    expect(codes).toEqual([
      ['GET', '<error>'],
      ['GET', '<error>'],
    ]);
  });
});

describe.each([
  ['HTTP/2', {}],
  ['HTTP/2 that can batch', { batchesWatches: true }],
  ['HTTP/1.1', { http1Only: true, batchesWatches: true }],
])('watches over %s', (_, way) => {
  test('deliver large events whole, and end cleanly when the server or the caller ends them', async () => {
    const { proxy, transport } = await behindProxy(plane, way);
    const [first, second] = [watching(transport, watchPath()), watching(transport, watchPath())];
    await Promise.all([first.opened, second.opened]);
    const text = 'é🌍'.repeat(50_000);
    await transport.send(create('a', { text }));
    await eventually(() => expect([first.lines.length, second.lines.length]).toEqual([1, 1]));
    expect(JSON.parse(first.lines[0]).object.data.text === text).toBe(true);
    first.stop();
    expect(await first.ended).toBe('clean');
    await eventually(() => expect(proxy.openWatches).toHaveLength(1));
    proxy.cutWatches('clean');
    expect(await second.ended).toBe('clean');
  });

  test('reject when refused, cut, or when the listener throws', async () => {
    const { proxy, transport } = await behindProxy(plane, way);
    proxy.inject({}, busy(7), 1);
    expect(await watching(transport, watchPath()).ended).toMatchObject({ code: 429, retryAfterSeconds: 7 });

    for (const cut of [() => proxy.cutWatches('mid-line'), () => proxy.partition()]) {
      const watch = watching(transport, watchPath());
      await watch.opened;
      cut();
      expect(await watch.ended).toBeInstanceOf(ConnectionError);
      expect(watch.lines).toEqual([]);
    }
    proxy.heal();

    await transport.send(create('a'));
    const onLine = () => {
      throw new Error('listener');
    };
    const { signal } = new AbortController();
    await expect(transport.watch({ path: watchPath(), signal, onOpen() {}, onLine })).rejects.toThrow('listener');
    await eventually(() => expect(proxy.openWatches).toEqual([]));
  });

  test('a dead link fails the watch and the requests in flight, and the next request works', async () => {
    const liveness = { pingInterval: 400, shortWatchSeconds: 2, grace: 500 };
    const { proxy, transport } = await behindProxy(plane, { ...way, liveness, requestTimeout: 600_000 });
    const watch = watching(transport, watchPath());
    await watch.opened;
    await Promise.all([1, 2, 3].map(() => transport.send(list())));
    proxy.blackhole();
    await expect(transport.send(list())).rejects.toThrow(/went silent/);
    expect(await watch.ended).toBeInstanceOf(ConnectionError);
    await transport.send(list());
  });
});

test('150 watches on the API server all hear of a change, after a quiet spell', async () => {
  const liveness = { pingInterval: 300, shortWatchSeconds: 20, grace: 5000 };
  const { transport } = await open({ kubeconfig: plane.kubeconfig, liveness });
  const watches = Array.from({ length: 150 }, () => watching(transport, watchPath()));
  await Promise.all(watches.map(({ opened }) => opened));
  await new Promise((resolve) => setTimeout(resolve, 4 * liveness.pingInterval));
  await transport.send(create('a'));
  await eventually(() => expect(watches.filter(({ lines }) => lines.length === 1)).toHaveLength(150));
});

describe.each([false, true])('with batchesWatches %s', (batchesWatches) => {
  test('a watch with a bad token gets its 401, although the API server sends GOAWAY first', async () => {
    const { transport } = await open({
      kubeconfig: plane.writeKubeconfig({ user: { token: 'revoked' } }),
      batchesWatches,
    });
    expect(await watching(transport, watchPath()).ended).toMatchObject({ code: 401 });
  });

  test('GOAWAY ends a watch cleanly, and the next one gets a new connection', async () => {
    const { proxy, transport } = await behindProxy(plane, { batchesWatches });
    const watch = watching(transport, watchPath());
    await watch.opened;
    proxy.goAway();
    expect(await watch.ended).toBe('clean');
    await watching(transport, watchPath()).opened;
    expect(proxy.totalSockets).toBe(2);
  });
});

describe('watches in batches', () => {
  const namesIn = ({ lines }) => lines.map((line) => JSON.parse(line).object.metadata.name);

  async function busyTransport(watches = 1) {
    const pauses = jest.spyOn(TLSSocket.prototype, 'pause');
    afterTest(() => pauses.mockRestore());
    const { proxy, transport } = await behindProxy(plane, { batchesWatches: true });
    const all = Array.from({ length: watches }, () => watching(transport, watchPath()));
    await Promise.all(all.map(({ opened }) => opened));
    const release = proxy.hold({ resource: 'secrets' });
    const held = Promise.all(
      Array.from({ length: 8 }, () => transport.send({ method: 'GET', path: maps.replace(/configmaps$/, 'secrets') })),
    );
    const calmDown = () => {
      release();
      return held;
    };
    afterTest(calmDown);
    const sockets = jest.spyOn(BatchingSocket.prototype, 'pauseForBatch');
    afterTest(() => sockets.mockRestore());
    const countPauses = () =>
      pauses.mock.contexts.filter((each) => sockets.mock.contexts.some(({ tls }) => tls === each)).length;
    /** Slowly enough for a pause of some milliseconds to be due. */
    const createSome = async (prefix: string) => {
      for (let index = 0; index < 5; index++) {
        await plane.request('POST', maps, { metadata: { name: `${prefix}${index}` } });
        await eventually(() => expect(namesIn(all.at(-1))).toContain(`${prefix}${index}`));
      }
    };
    return { proxy, transport, watch: all[0], calmDown, createSome, countPauses };
  }

  test('pause only while many requests are in flight', async () => {
    const { calmDown, createSome, countPauses } = await busyTransport();
    await createSome('busy');
    await calmDown();
    const pauses = countPauses();
    expect(pauses).toBeGreaterThan(0);
    await createSome('calm');
    expect(countPauses()).toBe(pauses);
  });

  test('do not pause when they need several connections', async () => {
    const { createSome, countPauses } = await busyTransport(101);
    await createSome('busy');
    expect(countPauses()).toBe(0);
  });

  test('deliver a burst of small and large events in order', async () => {
    const { transport, watch } = await busyTransport();
    const names = Array.from({ length: 60 }, (_, index) => `m${index}`);
    for (const [index, name] of names.entries())
      await transport.send(create(name, { text: 'x'.repeat(index % 20 === 15 ? 900_000 : index) }));
    await eventually(() => expect(namesIn(watch)).toEqual(names));
  });

  test('that start or are refused during a pause get their status and their body', async () => {
    const { proxy, transport, countPauses } = await busyTransport();
    await transport.send(create('a'));
    for (let round = 0; round < 5; round++) {
      const watch = watching(transport, watchPath());
      await eventually(() => expect(namesIn(watch)).toEqual(['a']));
      proxy.inject({ watch: true }, { refuse: 403 }, 1);
      const refusal = { code: 403, message: expect.stringContaining('injected') };
      expect(await watching(transport, watchPath()).ended).toMatchObject(refusal);
    }
    expect(countPauses()).toBeGreaterThan(0);
  });
});
