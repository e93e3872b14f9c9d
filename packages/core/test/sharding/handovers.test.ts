import { expect, test } from '@jest/globals';
import { setImmediate as settled } from 'node:timers/promises';
import { Handovers } from '../../src/leadership/sharding/handovers.js';
import { bucketOf } from '../../src/support/buckets.js';

test('no bucket starts while a run from any earlier loss goes on', async () => {
  const key = 'default/stubborn';
  const [first, second, third] = [0, 1, 2].map((offset) => (bucketOf(key) + offset) % 256);
  let endRun;
  const run = new Promise((resolve) => (endRun = resolve));
  const handovers = new Handovers({ add: async () => {}, remove() {} }, 30_000, { onHandedOver() {}, onKept() {} });
  handovers.dividedListeners.add({ onGained() {}, onLost() {}, runsEnded: async (keys) => keys(key) && run });
  const hold = (...buckets) => {
    handovers.follow(new Set(buckets), new Set());
    return settled();
  };

  await hold(first);
  expect(handovers.mayStart(first)).toBe(true);
  await hold();
  await hold(second);
  await hold();
  await hold(third);
  expect(handovers.mayStart(third)).toBe(false);

  endRun();
  await settled();
  expect(handovers.mayStart(third)).toBe(true);
});
