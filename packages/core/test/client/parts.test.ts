import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Throttle } from '../../src/transport/http/throttle.js';
import { WatchReader } from '../../src/transport/http/watch-reader.js';

test('however a stream is split and wherever it is cut, exactly the whole lines are delivered', async () => {
  const line = fc.string({ unit: 'grapheme' }).map((text) => JSON.stringify(text));
  const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });
  const property = fc.asyncProperty(fc.array(line), sizes, fc.nat(12), async (lines, steps, lost) => {
    const whole = Buffer.from(lines.map((text) => `${text}\n`).join(''));
    const bytes = whole.subarray(0, Math.max(whole.length - lost, 0));
    const seen: string[] = [];
    const request = { path: '', signal: new AbortController().signal, onOpen() {}, onLine: (text) => seen.push(text) };
    const reader = new WatchReader('server', request, () => {});
    reader.head(200, undefined);
    for (let at = 0, turn = 0; at < bytes.length;)
      reader.data(bytes.subarray(at, (at += steps[turn++ % steps.length])));
    reader.end();
    const outcome = await reader.done.then(
      () => 'clean',
      (error) => error.name,
    );
    expect(seen).toEqual(lines.slice(0, bytes.filter((byte) => byte === 10).length));
    expect(outcome).toBe(bytes.length === 0 || bytes.at(-1) === 10 ? 'clean' : 'ConnectionError');
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('the throttle admits a burst, then keeps its rate and order, passing over those who left', () => {
  let now = 0;
  const timers: [number, () => void][] = [];
  const clock = { now: () => now, after: (wait, action) => (timers.push([now + wait, action]), () => {}) };
  const throttle = new Throttle(100, 2, clock);
  const admitted: string[] = [];
  const cancels = [...'abcde'].map((name) => throttle.enqueue(() => admitted.push(`${name}@${now}`)));
  cancels[3]();
  for (const [at, action] of timers) {
    now = at;
    action();
  }
  expect(admitted).toEqual(['a@0', 'b@0', 'c@500', 'e@1000']);
});
