import { expect, test } from '@jest/globals';
import { BulkDependent, type Context, ControllerConfiguration, defineResource, Dependent } from 'kube-tender';
import { Operator, ReadOnlyDependent, SharedDependent } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { type OperatorTest, withOperator } from 'kube-tender/testing';
import { z } from 'zod';
import { NESTING_LIMIT } from '../../src/support/nesting.js';
import { reconcilerOf } from './widget.js';

const kindOf = (kind: string) =>
  defineResource({
    group: 'nesting.tender.test',
    version: 'v1',
    kind,
    spec: z.object({ values: z.unknown().optional() }),
    status: z.object({}),
  });
const [Tree, Branch] = [kindOf('Tree'), kindOf('Branch')];
const operatorOf = (methods: object, ...dependents) =>
  new Operator({ name: 'trees' }).register(
    reconcilerOf(methods, ControllerConfiguration({ name: 'tree', resource: Tree }), ...dependents),
  );

/** Sent as text, since JSON.stringify would overflow. The object itself and its spec are two of the levels. */
async function write(t: OperatorTest, method: 'POST' | 'PATCH', type, name: string, levels: number, brackets = '[]') {
  const open = brackets === '{}' ? '{"a":' : '[';
  const values = `${open.repeat(levels - 2)}1${brackets[1]!.repeat(levels - 2)}`;
  const transport = await t.runtime.assembly.cluster.client.transport();
  await transport.send({
    method,
    path: `/apis/${type.apiVersion}/namespaces/${t.namespace}/${type.plural}${method === 'PATCH' ? `/${name}` : ''}`,
    contentType: method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    body: `{"apiVersion":"${type.apiVersion}","kind":"${type.kind}","metadata":{"name":"${name}"},"spec":{"values":${values}}}`,
  });
}

test('a primary past the limit is refused by name, stops no other, and can be deleted', () => {
  const cleaned: string[] = [];
  return withOperator(operatorOf({ cleanup: ({ metadata }) => void cleaned.push(metadata.name) }), async (t) => {
    await write(t, 'POST', Tree, 'at-limit', NESTING_LIMIT);
    await t.reconciled(Tree, 'at-limit');
    await write(t, 'PATCH', Tree, 'at-limit', NESTING_LIMIT + 1);
    await write(t, 'POST', Tree, 'lists', 4500);
    await write(t, 'POST', Tree, 'maps', NESTING_LIMIT + 1, '{}');
    await t.restart();
    await t.apply(Tree, 'plain');
    await t.reconciled(Tree, 'plain');
    for (const name of ['at-limit', 'lists', 'maps'])
      expect(await t.failed(Tree, name)).toContain(`Tree ${t.namespace}/${name} is nested more than 1000 levels deep`);
    expect(t.problems()).toEqual([]);
    await t.delete(Tree, 'at-limit');
    await t.gone(Tree, 'at-limit');
    expect(cleaned).toEqual(['at-limit']);
  });
});

test('a dependent past the limit is neither absent nor written, whether it is read or owned', () => {
  class Input extends ReadOnlyDependent<any, any> {
    resource = Branch;
    references = ({ metadata }) => `${metadata.name}-input`;
  }
  class Copies extends BulkDependent<any, any> {
    resource = ConfigMap;
    desired = (_, context: Context) => context.get(Input).map(({ metadata: { name } }) => ({ metadata: { name } }));
  }
  class Branches extends BulkDependent<any, any> {
    resource = Branch;
    desired = ({ metadata }) => [{ metadata: { name: `${metadata.name}-owned` }, spec: {} }];
  }
  return withOperator(operatorOf({}, Dependent(Input), Dependent(Copies), Dependent(Branches)), async (t) => {
    for (const name of ['a', 'b']) await t.apply(Tree, name);
    await t.apply(Branch, 'a-input');
    await t.waitFor(ConfigMap, 'a-input');
    await t.waitFor(Branch, 'a-owned');
    await t.settled();
    for (const name of ['a-input', 'a-owned']) await write(t, 'PATCH', Branch, name, NESTING_LIMIT + 1);
    const before = t.proxy.writes.length;
    await t.waitFor(Tree, 'a', ({ status }) =>
      expect(status?.conditions?.[0]?.message).toMatch(/a-input is nested.*a-owned is nested/s),
    );
    await t.apply(Branch, 'b-input');
    await t.waitFor(ConfigMap, 'b-input');
    expect(await t.get(ConfigMap, 'a-input')).toBeDefined();
    expect(t.proxy.writes.slice(before).filter(({ resource }) => resource === Branch.plural)).toEqual([]);
  });
});

test('a shared object past the limit fails its owners by name, and no others', () => {
  class Pools extends SharedDependent<any, any, string> {
    resource = Branch;
    contribute = ({ metadata }) => ({ [metadata.name]: 'part' });
    merge = () => ({ spec: {} });
  }
  return withOperator(operatorOf({}, Dependent(Pools)), async (t) => {
    await t.apply(Tree, 'a');
    await t.reconciled(Tree, 'a');
    await write(t, 'PATCH', Branch, 'a', 3000);
    expect(await t.failed(Tree, 'a')).toContain(`Branch ${t.namespace}/a is nested more than 1000 levels deep`);
    await t.apply(Tree, 'b');
    await t.reconciled(Tree, 'b');
  });
});
