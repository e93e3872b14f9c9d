import { expect, test } from '@jest/globals';
import { ConfigMap } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { pools, sharing } from '../dependents/shared-support.js';
import { dependentWrites, mirror, put, readyOf, Widget, widgets } from '../dependents/support.js';
import { warning } from './support.js';

const HASH = 'kube-tender/hash';

test.each([
  ['another build writes its own hash', { annotations: { [HASH]: 'another' } }],
  ['our annotations are replaced', { annotations: null }],
])('rewrites are slowed and reported when %s', (_, metadata) =>
  withOperator(widgets([mirror(ConfigMap)]), async (t) => {
    await put(t, 'w', { object: { data: { a: '1' } } });
    const { annotations } = (await t.get(ConfigMap, 'w')).metadata;
    for (let round = 0; round < 6; round++) {
      await t.waitFor(ConfigMap, 'w', (live) => live.metadata.annotations?.[HASH] === annotations[HASH]);
      await t.patch(ConfigMap, 'w', { metadata }, 'other');
    }
    expect(await warning(t, 'Fight')).toMatch(/keeps needing the same write/);
    await put(t, 'w', { object: { data: { a: '2' } } });
    expect((await t.get(ConfigMap, 'w')).data).toEqual({ a: '2' });
  }),
);

test("a matcher's writes that change nothing are no fight", () =>
  withOperator(widgets([mirror(ConfigMap, {}, { matches: () => false })]), async (t) => {
    for (let round = 0; round < 8; round++) await put(t, 'w', { object: { data: { a: '1' } }, round });
    expect(dependentWrites(t).length).toBeGreaterThanOrEqual(8);
    expect(readyOf(await t.get(Widget, 'w')).status).toBe('True');
  }));

test('a merge that never gives the same object is slowed and reported, and new parts do not wait', () => {
  let calls = 0;
  const merge = (words) => ({ data: { words: words.join(' '), salt: String(calls++) } });
  return withOperator(sharing(pools({ merge })), async (t) => {
    await t.apply(Widget, 'w', { spec: { gives: { pool: 'one' } } });
    expect(await warning(t, 'Fight')).toMatch(/keeps needing the same write/);
    await t.apply(Widget, 'w', { spec: { gives: { pool: 'two' } } });
    await t.waitFor(ConfigMap, 'pool', ({ data }) => data.words === 'two');
  });
});
