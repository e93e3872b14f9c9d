import { expect, test } from '@jest/globals';
import { InProgress } from '../../src/support/in-progress.js';

test('it gives what has not ended, in the order of the starts, also when things end during the loop', () => {
  const running = new InProgress<{ name: string }>();
  const [endA, , endC] = ['a', 'b', 'c', 'd'].map((name) => running.add({ name }));
  endA();
  endA();
  const seen = [];
  for (const { name } of running) {
    seen.push(name);
    endC();
  }
  expect(seen).toEqual(['b', 'd']);
});

test('a value that was added twice stays until both have ended', () => {
  const running = new InProgress<object>();
  const value = {};
  const ends = [running.add(value), running.add(value)];
  ends[0]();
  expect([...running]).toEqual([value]);
  ends[1]();
  expect([...running]).toEqual([]);
});
