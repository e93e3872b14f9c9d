import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { shorten } from '../../src/support/shorten.js';
import { statusPatch, type Verdict } from '../../src/controller/status.js';
import { applyMergePatch } from '../../src/support/json.js';

const THEN = '2020-01-01T00:00:00Z';
const SUCCESS: Verdict = { generation: 2 };
const problem = { reason: 'Broken', message: 'it broke' };

const patchOf = (status: object | undefined, fields = {}, verdict?: Verdict) =>
  statusPatch({ status } as never, { fields, conditions: [], generation: verdict?.generation, verdict });

function after(status: object | undefined, fields: object | undefined, verdict?: Verdict): any {
  const patch = patchOf(status, fields, verdict) ?? {};
  return Array.isArray(patch) ? patch[0]?.value : (applyMergePatch({ status }, patch) as any).status;
}

test.each([
  [SUCCESS, 'True Reconciled', 'True Ready'],
  [{ ...SUCCESS, waiting: problem }, 'True Reconciled', 'False Broken'],
  [{ ...SUCCESS, failure: problem, waiting: { reason: 'Waiting', message: '' } }, 'False Broken', 'False Broken'],
])('%j gives Reconciled %s and Ready %s', (verdict, ...expected) => {
  const { observedGeneration, conditions } = after(undefined, undefined, verdict);
  expect(observedGeneration).toBe(2);
  expect(conditions.map(({ status, reason }: any) => `${status} ${reason}`)).toEqual(expected);
});

test("lastTransitionTime moves only with the value, and others' conditions keep their place", () => {
  const stored = ['Ready', 'Theirs', 'Reconciled'].map((type) => ({ type, status: 'True', lastTransitionTime: THEN }));
  const { conditions } = after({ conditions: stored }, undefined, { ...SUCCESS, waiting: problem });
  expect(conditions).toEqual([
    expect.objectContaining({ type: 'Ready', lastTransitionTime: expect.not.stringContaining(THEN) }),
    stored[1],
    expect.objectContaining({ type: 'Reconciled', lastTransitionTime: THEN, observedGeneration: 2 }),
  ]);
});

test('a given field replaces the stored one whole, undefined removes it, and the rest stay', () => {
  const stored = { kept: 1, removed: 2, nested: { old: 1, both: 1 } };
  expect(after(stored, { removed: undefined, nested: { both: 2 } })).toEqual({ kept: 1, nested: { both: 2 } });
});

test('on a kind that is not ours, only the given fields are written', () => {
  expect(patchOf({ phase: 'Old' }, { phase: 'New' })).toEqual({
    status: { phase: 'New' },
  });
});

test('once written, the same result needs no second write', () => {
  const status = fc.dictionary(fc.constantFrom('a', 'b', 'constructor'), fc.jsonValue({ maxDepth: 3 }));
  const cause = fc.option(fc.record({ reason: fc.string(), message: fc.string() }), { nil: undefined });
  const verdicts = fc.record({ generation: fc.nat(), failure: cause, waiting: cause });
  const property = fc.property(status, status, verdicts, (stored, fields, verdict) => {
    const written = JSON.parse(JSON.stringify(after(stored, fields, verdict)));
    expect(patchOf(written, fields, verdict)).toBeUndefined();
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a message is cut to its limit, and is always text that the server gives back unchanged', () => {
  expect(shorten('abcd', 4)).toBe('abcd');
  expect(shorten('abcde', 4)).toBe('abc…');
  expect(shorten('ab😀de', 4)).toBe('ab…');
  expect(shorten('cut by the user: 😀'.slice(0, -1))).toBe('cut by the user: \uFFFD');
});
