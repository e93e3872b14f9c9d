import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { SelectorIndex } from '../../src/dependents/read/selector-index.js';
import { matchesSelector, parseSelector } from '../../src/resource/label-selector.js';

const requirement = fc.constantFrom('a=1', 'a=2', 'a=', 'b=1', 'a in (1,2)', 'b notin (1)', 'a!=1', 'a', 'b', '!b');
const query = fc.record({
  namespace: fc.constantFrom('x', 'y', undefined),
  selector: fc.array(requirement, { maxLength: 3 }).map((parts) => parseSelector(parts.join(','))),
});
const labels = fc.dictionary(fc.constantFrom('a', 'b'), fc.constantFrom('1', '2', ''));
const step = fc.oneof(
  fc.record({ primary: fc.constantFrom('p', 'q', 'r'), queries: fc.array(query, { maxLength: 2 }) }),
  fc.record({ key: fc.constantFrom('x/1', 'x/2', 'y/1'), labels: fc.option(labels) }),
);

const selects = (queries, object) =>
  object !== undefined &&
  queries.some(
    ({ namespace, selector }) =>
      [undefined, object.metadata.namespace].includes(namespace) && matchesSelector(selector, object.metadata.labels),
  );

test('both directions agree with a scan, whatever the order of queries and changes', () => {
  const agrees = (steps) => {
    const objects = new Map();
    const queries = new Map();
    const index = new SelectorIndex(objects);
    for (const { primary, key, ...given } of steps) {
      if (primary) {
        queries.set(primary, given.queries);
        index.set(primary, given.queries);
      } else {
        const previous = objects.get(key);
        const current = given.labels ? { metadata: { namespace: key[0], labels: given.labels } } : undefined;
        if (current) objects.set(key, current);
        else objects.delete(key);
        const affected = [...queries].filter(([, each]) => selects(each, previous) || selects(each, current));
        expect(new Set(index.update({ key, previous, current }))).toEqual(new Set(affected.map(([name]) => name)));
      }
      for (const [name, each] of queries) {
        const selected = [...objects.keys()].filter((object) => selects(each, objects.get(object)));
        expect(new Set(index.objectsOf(name))).toEqual(new Set(selected));
      }
    }
  };
  fc.assert(fc.property(fc.array(step, { maxLength: 30, size: 'max' }), agrees), { seed: 1, numRuns: 100 });
});

test('a change and a lookup touch only what shares the label, among 1,000', () => {
  let reads = 0;
  const objects = new Map();
  const index = new SelectorIndex(objects);
  const objectOf = (id) => ({
    get metadata() {
      reads++;
      return { namespace: 'x', labels: { app: 'shop', id: String(id) } };
    },
  });
  for (let id = 0; id < 1000; id++) objects.set(`x/${id}`, objectOf(id));
  for (let id = 0; id < 1000; id++)
    index.set(`p${id}`, [{ namespace: 'x', selector: parseSelector(`app=shop,id=${id}`) }]);
  reads = 0;
  expect(index.update({ key: 'x/7', current: objectOf(7) })).toEqual(['p7']);
  expect(index.objectsOf('p7')).toEqual(['x/7']);
  expect(reads).toBeLessThan(10);
});
