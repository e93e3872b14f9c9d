import { expect, test } from '@jest/globals';
import { withOperator } from 'kube-tender/testing';
import { give, holds, pools, sharing } from './shared-support.js';
import { putFailing } from './support.js';

test('a circular value that contribute or merge throws fails only the owners that it concerns', () => {
  const circular = { size: 1n, self: {} };
  circular.self = circular;
  const unless = (isBad, value) => (isBad ? Promise.reject(circular) : value);
  const Shared = pools({
    contribute: ({ spec }) => unless(spec.fail, spec.gives),
    merge: (words, { name }) => unless(name === 'bad', { data: { words: words.join(' ') } }),
  });
  return withOperator(sharing(Shared), async (t) => {
    expect(await putFailing(t, 'a', { fail: true })).toContain('size: 1n');
    expect(await putFailing(t, 'b', { gives: { bad: 'word' } })).toContain('size: 1n');
    await give(t, 'c', { pool: 'word' });
    await holds(t, 'pool', 'word');
  });
});
