import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { freezeSharing } from '../../src/support/freeze.js';

const name = fc.constantFrom('a', 'b', '0', 'length', '__proto__', 'constructor', 'toString');
// Few names and values, so that two trees often have parts in common.
const { tree } = fc.letrec<{ tree: string }>((tie) => ({
  tree: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom('1', '"1"', 'null', 'false', '{}', '[]'),
    fc.array(tie('tree'), { maxLength: 2 }).map((items) => `[${items.join()}]`),
    fc
      .array(fc.tuple(name, tie('tree')), { maxLength: 2 })
      .map((fields) => `{${fields.map(([key, value]) => `"${key}":${value}`).join()}}`),
  ),
}));

const isDeeplyFrozen = (value: unknown): boolean =>
  typeof value !== 'object' || value === null || (Object.isFrozen(value) && Object.values(value).every(isDeeplyFrozen));
const spelled = (value: unknown): unknown => {
  if (typeof value !== 'object' || value === null) return value;
  const fields = Object.entries(value).toSorted(([a], [b]) => a.localeCompare(b));
  return [Array.isArray(value), fields.map(([key, field]) => [key, spelled(field)])];
};

test('whatever the peer, the content is the same and all of it is frozen', () => {
  const holds = (text: string, peerText: string) => {
    const peer = freezeSharing(JSON.parse(peerText), undefined);
    const result = freezeSharing(JSON.parse(text), peer);
    expect(spelled(result)).toEqual(spelled(JSON.parse(text)));
    expect(spelled(peer)).toEqual(spelled(JSON.parse(peerText)));
    expect(isDeeplyFrozen(result)).toBe(true);
  };
  fc.assert(fc.property(tree, tree, holds), { seed: 7, numRuns: 5000 });
});

test('equal parts are kept once', () => {
  const pod = (image: string) => ({ containers: [{ image, ports: [{ port: 80 }] }], volumes: [{ name: 'html' }] });
  const first = freezeSharing(pod('a'), undefined) as ReturnType<typeof pod>;
  const second = freezeSharing(pod('b'), first) as ReturnType<typeof pod>;
  expect(second).toEqual(pod('b'));
  expect(second.volumes).toBe(first.volumes);
  expect(second.containers[0]!.ports).toBe(first.containers[0]!.ports);
});
