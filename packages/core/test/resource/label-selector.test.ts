import { beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { sharedControlPlane, type ControlPlaneAccess } from '../../../testing/src/control-plane/index.js';
import { formatSelector, matchesSelector, parseSelector } from '../../src/resource/label-selector.js';
import { newNamespace } from '../client/support.js';

const canonical = (selector) => formatSelector(parseSelector(selector));

test('every form of a selector gives the same text', () => {
  const matchExpressions = [{ key: 'b', operator: 'In', values: ['2', '1'] }];
  expect(canonical(' b in(2, 1,2) ,a == x,a=x\n')).toBe('a=x,b in (1,2)');
  expect(canonical({ matchLabels: { a: 'x' }, matchExpressions })).toBe('a=x,b in (1,2)');
  expect(canonical({ matchLabels: 'x', a: '' })).toBe('a=,matchLabels=x');
  expect(['', ' ', {}, { matchLabels: undefined }].map(canonical)).toEqual(['', '', '', '']);
});

test.each([
  [{ a: 'x,b=y' }, /the value "x,b=y" must be/],
  [{ 'a=x,b': 'y' }, /the key "a=x,b" must be/],
  [{ a: 'x'.repeat(64) }, /up to 63/],
  [{ a: 1 }, /must be a string/],
  [{ matchExpressions: [{ key: 'a', operator: 'In', values: [] }] }, /at least one value/],
  [{ matchExpressions: [{ key: 'a', operator: 'Exists', values: ['x'] }] }, /takes no values/],
  [{ matchExpressions: [{ key: 'a', operator: 'Is' }] }, /the operator "Is"/],
  ['tier: web', /"tier: web" is none of key/],
  ['a>x', /whole number/],
])('%j is refused', (selector, message) => expect(() => parseSelector(selector)).toThrow(message));

const key = fc.constantFrom('a', 'in', 'x.io/b', 'constructor');
const value = fc.constantFrom('', '1', '02', '10', 'x', 'notin', '9223372036854775807', '9223372036854775808');
const samples = fc.sample(fc.dictionary(key, value), { seed: 1, numRuns: 25 });
let plane: ControlPlaneAccess;
let path: string;
beforeAll(async () => {
  plane = await sharedControlPlane();
  path = `/api/v1/namespaces/${await newNamespace(plane)}/secrets`;
  for (const [index, labels] of samples.entries())
    await plane.request('POST', path, { metadata: { name: `s${index}`, labels } });
}, 180_000);

async function selected(text: string) {
  try {
    const { items } = await plane.request('GET', `${path}?labelSelector=${encodeURIComponent(text)}`);
    return items.map(({ metadata }) => metadata.name).sort();
  } catch (error) {
    if (error.status === 400) return 'refused';
    throw error;
  }
}

test('selectors are refused, matched and formatted as by the API server', async () => {
  const space = fc.constantFrom('', '', ' ');
  const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(''));
  const values = fc.uniqueArray(value, { maxLength: 3 }).map((list) => `(${list.join(', ')})`);
  const term = fc.oneof(
    joined(fc.constantFrom('', '!'), space, key),
    joined(key, space, fc.constantFrom('=', '==', '!=', '>', '<'), space, value),
    joined(key, fc.constantFrom(' in', ' notin'), space, values),
  );
  const noise = fc.array(fc.constantFrom(...'a1 ,!=()<-/', 'in'), { maxLength: 6 }).map((parts) => parts.join(''));
  const text = fc.oneof(
    fc.array(term, { maxLength: 3 }).map((terms) => terms.join(',')),
    term,
    noise,
  );
  const property = fc.asyncProperty(text, async (selector) => {
    const expected = await selected(selector);
    if (expected === 'refused') return void expect(() => parseSelector(selector)).toThrow(/not valid/);
    const requirements = parseSelector(selector);
    const names = samples.flatMap((labels, index) => (matchesSelector(requirements, labels) ? [`s${index}`] : []));
    expect(names.sort()).toEqual(expected);
    expect(await selected(formatSelector(requirements))).toEqual(expected);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
