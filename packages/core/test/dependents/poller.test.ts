import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { Poller } from '../../src/dependents/poller.js';

const PERIOD = 60_000;
const keys = Array.from({ length: 1000 }, (_, index) => `primary-${index}`);
const advance = (milliseconds) => jest.advanceTimersByTimeAsync(milliseconds);

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

/** Polls a system in which every state is 0 unless `states` says otherwise, and a call takes `latency`. */
function polling(tracked, { latency, together = false }) {
  const seen = { calls: [], changes: [], inFlight: 0, mostInFlight: 0 };
  const states = new Map();
  const fetch = async (subjects) => {
    seen.calls.push({ subjects, at: performance.now() });
    seen.mostInFlight = Math.max(seen.mostInFlight, ++seen.inFlight);
    const answers = subjects.map((key) => states.get(key) ?? 0);
    await new Promise((resolve) => setTimeout(resolve, latency));
    seen.inFlight--;
    if (answers.includes('down')) throw new Error('down');
    return answers;
  };
  const poller = new Poller({
    period: PERIOD,
    concurrency: 8,
    together,
    fetch,
    onChange: (key) => seen.changes.push(key),
  });
  const term = new AbortController();
  poller.start(term.signal);
  for (const key of tracked) poller.track(key, key, 0);
  return { poller, seen, states, term };
}

test('1,000 primaries that start together are each polled once a period, spread over it', async () => {
  const { seen } = polling(keys, { latency: 100 });
  await advance(PERIOD + 1000);
  seen.calls = [];
  await advance(PERIOD);
  const polled = seen.calls.flatMap(({ subjects }) => subjects);
  expect([polled.length, new Set(polled).size]).toEqual([1000, 1000]);
  const perSecond = Array.from({ length: 60 }, () => 0);
  for (const { at } of seen.calls) perSecond[Math.floor((at % PERIOD) / 1000)]++;
  // An even spread is 16.7 a second.
  expect(Math.min(...perSecond)).toBeGreaterThanOrEqual(14);
  expect(Math.max(...perSecond)).toBeLessThanOrEqual(19);
  expect(seen.changes).toEqual([]);
});

test('a system too slow for the period gets no more than the bound, and no primary starves', async () => {
  const { seen } = polling(keys, { latency: 1000 });
  await advance(3 * PERIOD);
  expect(seen.mostInFlight).toBe(8);
  expect(new Set(seen.calls.map(({ subjects }) => subjects[0])).size).toBe(1000);
});

test('fetchAll makes one call a period', async () => {
  const { seen, states } = polling(keys, { latency: 100, together: true });
  states.set('primary-7', 1);
  await advance(3.5 * PERIOD);
  expect(seen.calls.map(({ subjects }) => subjects.length)).toEqual([1000, 1000, 1000]);
  expect(seen.changes).toEqual(['primary-7']);
});

test('a change, an outage and its end are each reported once', async () => {
  const { seen, states } = polling(['a'], { latency: 100 });
  for (const [index, state] of [1, 'down', 1].entries()) {
    states.set('a', state);
    await advance(3 * PERIOD);
    expect(seen.changes).toHaveLength(index + 1);
  }
});

test('an answer from before a reconciliation is not taken for a change', async () => {
  const { poller, seen, states } = polling(['a'], { latency: 5000 });
  while (seen.inFlight === 0) await advance(1000);
  poller.suspend('a');
  states.set('a', 1);
  poller.track('a', 'a', 1);
  await advance(2 * PERIOD);
  expect(seen.changes).toEqual([]);
});

test('nothing is polled, and no timer is left, once a primary is forgotten or the term ends', async () => {
  const { poller, seen, term } = polling(['a', 'b'], { latency: 100 });
  poller.forget('a');
  await advance(1.5 * PERIOD);
  expect(seen.calls.map(({ subjects }) => subjects)).toEqual([['b']]);
  term.abort();
  expect(jest.getTimerCount()).toBe(0);
});
