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

// `A:a1 B:b` is the parent A with the items a and 1, and B with b. A parent with no colon has no list.
const parentsOf = (text) =>
  text.match(/\S+/g)?.map((word) => {
    const [host, items] = word.split(':');
    return items === undefined ? { host } : { host, http: listOf(items) };
  });
const nested = keep.items(({ spec }) => spec?.rules, {
  key: ({ host }) => host,
  items: ({ http }) => http?.list,
  isTheirs,
});
const mergedNested = (ours, live) =>
  (kept({ spec: { rules: parentsOf(ours) } }, { spec: { rules: parentsOf(live) } }, nested).spec.rules ?? [])
    .map(({ host, http }) => (http ? `${host}:${http.list.map(({ id }) => id).join('')}` : host))
    .join(' ');

test.each([
  ['A:a B:b', 'A:1a B:2b', 'A:1a B:2b'],
  ['B:b A:a', 'A:1a B:b', 'B:b A:1a'],
  ['C:c A:a', 'A:1a', 'C:c A:1a'],
  ['A:a', 'X:1 A:a Y:?2 Z:?', 'X:1 A:a Y:2'],
  ['B:a', 'A:1a', 'A:1 B:a'],
  ['A', 'A:1', 'A:1'],
  ['A', 'A:?', 'A'],
  ['', 'A:1a', 'A:1'],
  ['A:a A:b', 'A:a A:1b A:2', 'A:a A:1b A:2'],
])('nested keep.items: ours %j and live %j give %j', (ours, live, expected) => {
  expect(mergedNested(ours, live)).toBe(expected);
});

test('nested keep.items leaves each of their items under its key, and then changes nothing more', () => {
  const parents = (letters) =>
    fc
      .array(fc.tuple(fc.constantFrom(...'ABC'), fc.shuffledSubarray([...letters])), { maxLength: 4 })
      .map((all) => all.map(([host, items]) => `${host}:${items.join('')}`).join(' '));
  const pairs = (text, pattern) =>
    text.split(' ').flatMap((word) => (word.match(pattern) ?? []).map((id) => word[0] + id));
  const holds = (ours, live) => {
    const result = mergedNested(ours, live);
    expect(pairs(result, /[a-z?]/g)).toEqual(pairs(ours, /[a-z]/g));
    expect(pairs(result, /\d/g).sort()).toEqual(pairs(live, /\d/g).sort());
    expect(mergedNested(ours, result)).toBe(result);
  };
  fc.assert(fc.property(parents('ab'), parents('ab12?'), holds), { seed: 1, numRuns: 500 });
});
