import { expect, test } from '@jest/globals';
import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { createServer } from 'node:tls';
import { eventually } from '../../../testing/src/eventually.js';
import { BatchingSocket, pauseAfter } from '../../src/transport/http/batching-socket.js';
import { PausedClock } from '../support/paused-clock.js';
import { afterTest } from './support.js';

/** A shared key saves making a certificate. */
const psk = Buffer.alloc(32, 1);

async function connected(mayPause = true) {
  const server = createServer({ pskCallback: () => psk }).listen(0, '127.0.0.1');
  afterTest(() => server.close());
  await once(server, 'listening');
  const clock = new PausedClock();
  const options = {
    host: '127.0.0.1',
    port: (server.address() as { port: number }).port,
    pskCallback: () => ({ psk, identity: 'test' }),
    checkServerIdentity: () => undefined,
  };
  const socket = new BatchingSocket(options, () => mayPause, clock);
  afterTest(() => socket.destroy());
  const [peer] = await once(server, 'secureConnection');
  peer.setNoDelay().on('error', () => {});
  const batches: string[] = [];
  socket.on('data', (batch) => batches.push(String(batch)));
  /** On loopback, what has been written can be read in the next turn of the event loop. */
  const send = async (text: string) => {
    await new Promise((resolve) => peer.write(text, resolve));
    for (let turn = 0; turn < 3; turn++) await nextTurn();
  };
  const pauseAfterQuiet = async () => {
    clock.advance(1000);
    await Promise.all([once(socket, 'data'), send('first')]);
    socket.pauseForBatch();
  };
  return { socket, peer, clock, batches, send, pauseAfterQuiet };
}

test.each([
  [2000, 60_000, 100],
  [8192, 100, 100],
  [16_384, 10, 20],
  [2000, 0.01, 0],
])('after %d bytes in %d ms, a pause lasts %d ms', (bytes, milliseconds, pause) => {
  expect(pauseAfter(bytes, milliseconds)).toBe(pause);
});

test('nothing is read during a pause, and what has gathered then comes as one batch', async () => {
  const { socket, clock, batches, send, pauseAfterQuiet } = await connected();
  await pauseAfterQuiet();
  const { bytesRead } = socket.tls;
  for (const text of ['a', 'b', 'c']) await send(text);
  clock.advance(99);
  socket.pauseForBatch();
  await send('d');
  expect(socket.tls.bytesRead).toBe(bytesRead);
  clock.advance(1);
  await once(socket, 'data');
  await Promise.all([once(socket, 'data'), send('at once')]);
  expect(batches).toEqual(['first', 'abcd', 'at once']);
});

test('there is no pause unless it is allowed', async () => {
  const { clock, pauseAfterQuiet } = await connected(false);
  await pauseAfterQuiet();
  expect(clock.timers).toBe(0);
});

test('there is no pause just after a flood', async () => {
  const { socket, clock, batches, send, pauseAfterQuiet } = await connected();
  await send('x'.repeat(200_000));
  await eventually(() => expect(batches.join('')).toHaveLength(200_000));
  clock.advance(50);
  await Promise.all([once(socket, 'data'), send('small')]);
  socket.pauseForBatch();
  expect(clock.timers).toBe(0);
  await pauseAfterQuiet();
  expect(clock.timers).toBe(1);
});

test('what the peer sent during a pause arrives before its end', async () => {
  const { socket, peer, clock, batches, pauseAfterQuiet } = await connected();
  await pauseAfterQuiet();
  const text = Array.from({ length: 50_000 }, (_, index) => index).join();
  peer.end(text);
  clock.advance(100);
  await once(socket, 'close');
  expect(batches.join('') === `first${text}`).toBe(true);
});

test('it can be written to during a pause, and leaves no timer when it is destroyed', async () => {
  const { socket, peer, clock, pauseAfterQuiet } = await connected();
  await pauseAfterQuiet();
  socket.write('ping');
  expect(String(await once(peer, 'data'))).toBe('ping');
  socket.destroy();
  await once(peer, 'close');
  expect(clock.timers).toBe(0);
});
