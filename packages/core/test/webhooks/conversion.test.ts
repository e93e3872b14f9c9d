import { expect, test } from '@jest/globals';
import { assertRunsUnderRbac, eventually, withOperator } from 'kube-tender/testing';
import { assemble, webhooksOf } from '../../src/internal.js';
import { admitting, crates, refusalOf } from './fixtures.js';

const LOST = 'kube-tender/lost-fields';

test('both versions are served under the generated role, and a validator sees only the current one', async () => {
  const { V1, V2, operator } = crates('both.webhooks.example.com');
  const validate = ({ spec }, request) => spec.size.count > 9 && request.refuse('is over 9', 'spec.size.count');
  await assertRunsUnderRbac(admitting({ resource: V2 }, { validate }, operator), async (t) => {
    await t.apply(V2, 'a', { spec: { size: { count: 1, unit: 'kg' } } });
    await t.patch(V1, 'a', { spec: { count: 2 } });
    expect((await t.reconciled(V2, 'a')).spec).toEqual({ size: { count: 2, unit: 'kg' } });
    expect((await refusalOf(t.patch(V1, 'a', { spec: { count: 10 } }))).message).toContain('is over 9');

    await t.patch(V2, 'a', { metadata: { annotations: { [LOST]: '{"v1":[{"path":' } } });
    await eventually(async () => expect((await t.list(V1)).map(({ spec }) => spec)).toEqual([{ count: 2 }]));

    await t.patch(V2, 'a', { metadata: { finalizers: ['example.com/hold'] } });
    await t.delete(V2, 'a');
    await t.stop();
    await t.patch(V2, 'a', { metadata: { finalizers: null } });
    await t.gone(V2, 'a');
  });
});

test("an object that cannot be converted is named, and the converter's error stays in the log", () => {
  const { V1, V2, operator } = crates('broken.webhooks.example.com');
  return withOperator(operator, async (t) => {
    await t.apply(V2, 'unlucky', { spec: { size: { count: 13 } } });
    const { message } = await refusalOf(t.get(V1, 'unlucky'));
    expect(message).toContain(`Crate ${t.namespace}/unlucky cannot be converted to ${V1.apiVersion}: down() of v1`);
    expect(message).not.toContain('private detail');
    expect(JSON.stringify(t.logs)).toContain('private detail');
    await t.delete(V2, 'unlucky');
  });
});

test('an operator starts on objects that are stored in an older version', () => {
  const { V1, V2, operator } = crates('stored.webhooks.example.com');
  return withOperator(
    admitting({ resource: V1 }, { validate() {} }),
    async (earlier) => {
      await earlier.apply(V1, 'a', { spec: { count: 3 } });
      const key = { name: 'a', namespace: earlier.namespace };
      const reconciled = await withOperator(operator, (t) => t.reconciled(V2, key), { isolate: false });
      expect(reconciled.spec).toEqual({ size: { count: 3 } });
    },
    { start: false },
  );
});

test('a kind is still converted when the only class that names it is switched off', async () => {
  const { V2 } = crates('off.webhooks.example.com');
  const { definition } = admitting({ resource: V2, enabled: false }, { validate() {} });
  const { spec, wiring } = await assemble(definition, { env: {}, cwd: import.meta.dirname, offline: true });
  expect(webhooksOf(spec, wiring.controllers)).toEqual({ admissions: [], converted: [V2] });
});
