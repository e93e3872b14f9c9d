import { expect, test } from '@jest/globals';
import { Fights } from '../../src/apply/fights.js';

function arena() {
  const clock = { time: 0, now: () => clock.time };
  const fights = new Fights(clock);
  /** Repairs `times` times, each `gap` after the last or as soon as allowed, and gives the waits. */
  const repair = (times, gap = 0) =>
    Array.from({ length: times }, () => {
      clock.time += gap;
      const delay = fights.delay('object', 'hash');
      clock.time += delay;
      fights.repaired('object', 'hash');
      return delay / 1000;
    });
  return { clock, fights, repair };
}

test('five repairs are free, and then the wait doubles up to 30 s', () => {
  expect(arena().repair(13)).toEqual([0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 30, 30, 30]);
});

test('a few repairs a minute never add up to a fight', () => {
  expect(new Set(arena().repair(100, 16_000))).toEqual(new Set([0]));
});

test('a minute of calm ends a fight', () => {
  const { clock, repair } = arena();
  repair(12);
  clock.time += 60_000;
  expect(repair(6)).toEqual([0, 0, 0, 0, 0, 1]);
});

test('a new desired state, or another object, never waits', () => {
  const { fights, repair } = arena();
  repair(12);
  expect([fights.delay('object', 'hash'), fights.delay('object', 'new'), fights.delay('other', 'hash')]).toEqual([
    30_000, 0, 0,
  ]);
});
