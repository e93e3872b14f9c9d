import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { keep } from '../../src/api/keep.js';
import { applyKeepRules, withoutKeptFields } from '../../src/apply/keep-rules.js';
import { compact } from '../../src/cache/compact.js';

function kept(desired, live, rule, managedFields = []) {
  applyKeepRules(desired, compact({ ...live, metadata: { managedFields } }, true), [rule], 'us');
  return desired;
}

// Lower-case letters are ours, digits are theirs, and `?` is nobody's.
const isTheirs = ({ id }) => /\d/.test(id);
const listOf = (text) => ({ list: [...text].map((id) => ({ id })) });
const merged = (ours, live) =>
  kept(
    listOf(ours),
    listOf(live),
    keep.items(({ list }) => list, isTheirs),
  )
    .list.map(({ id }) => id)
    .join('');

test.each([
  ['ab', '1a2b3', '1a2b3'],
  ['ab', '?1a?2b', '1a2b'],
  ['cb', 'a1b', 'c1b'],
  ['b', 'a1b', '1b'],
  ['abc', 'a1b', 'a1bc'],
  ['cab', 'a1b', 'ca1b'],
  ['ac', '?1ab', '1ac'],
  ['cb', '?1ab', '1cb'],
  ['cd', 'a1b', 'c1d'],
  ['', 'a1', '1'],
  ['a', '', 'a'],
])('keep.items: ours %j and live %j give %j', (ours, live, expected) => {
  expect(merged(ours, live)).toBe(expected);
});

test('keep.items gives our items and theirs, each in order, and then changes nothing more', () => {
  const text = (letters) => fc.shuffledSubarray([...letters]).map((items) => items.join(''));
  const holds = (ours, live) => {
    const result = merged(ours, live);
    expect(result.replace(/\d/g, '')).toBe(ours);
    expect(result.replace(/\D/g, '')).toBe(live.replace(/\D/g, ''));
    expect(merged(ours, result)).toBe(result);
    const known = live.replaceAll('?', '');
    expect(merged(known.replace(/\d/g, ''), live)).toBe(known);
  };
  fc.assert(fc.property(text('abcd'), text('abcd123??'), holds), { seed: 1, numRuns: 500 });
});

const replicas = keep.field(({ spec }) => spec?.replicas);
const heldBy = (manager) => [{ manager, operation: 'Apply', fieldsV1: { 'f:spec': { 'f:replicas': {} } } }];

test.each([
  ['our value while the field is absent', {}, [], { replicas: 1 }],
  ['the live value while we own the field', { replicas: 0 }, heldBy('us'), { replicas: 0 }],
  ['the live value while we share it', { replicas: 5 }, [...heldBy('us'), ...heldBy('them')], { replicas: 5 }],
  ['nothing once it is theirs', { replicas: 5 }, heldBy('them'), {}],
])('keep.field sends %s', (_, spec, managedFields, expected) => {
  expect(kept({ spec: { replicas: 1 } }, { spec }, replicas, managedFields).spec).toEqual(expected);
});

test('keep.field follows a selector that searches a list', () => {
  const rule = keep.field(({ list }) => list.find(({ id }) => id === 'a')?.image);
  const live = {
    list: [
      { id: 'sidecar', image: 'x' },
      { id: 'a', image: 'theirs' },
    ],
  };
  expect(kept({ list: [{ id: 'a', image: 'ours' }] }, live, rule).list).toEqual([{ id: 'a', image: 'theirs' }]);
});

test('a kept field is left out of the hash, and not out of the desired state', () => {
  const desired = { spec: { replicas: 1, paused: true } };
  expect(withoutKeptFields(desired, [replicas])).toEqual({ spec: { paused: true } });
  expect(desired.spec.replicas).toBe(1);
});
