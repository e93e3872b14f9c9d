import { expect, test } from '@jest/globals';
import { defineResource, Dependent } from 'kube-tender';
import { ClusterRole, ConfigMap } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { z } from 'zod';
import { expectQuiet, GROUP, mirror, put, putFailing, single, Widget, widgets } from '../dependents/support.js';

const Cache = defineResource({
  group: GROUP,
  version: 'v1',
  kind: 'Cache',
  spec: z.object({
    ttl: z.int().nullable().default(60),
    size: z.int().default(5),
    tiers: z.array(z.object({ limit: z.int().nullable() })).optional(),
    extra: z.unknown().optional(),
  }),
});

/** Desires the JSON text in `spec.text`, in which a null survives its way through the primary. */
const parsing = (kind) =>
  widgets([
    Dependent(
      single(kind, ({ spec }) => JSON.parse(spec.text)),
      { name: 'object' },
    ),
  ]);
const text = (object) => ({ text: JSON.stringify(object) });

test('null arrives where the schema allows it, and elsewhere means absent', () =>
  withOperator(parsing(Cache), async (t) => {
    const specAfter = async (spec) => (await put(t, 'w', text({ spec })), (await t.get(Cache, 'w')).spec);
    const hash = async () => (await t.get(Cache, 'w')).metadata.annotations['kube-tender/hash'];
    expect(await specAfter({})).toEqual({ ttl: 60, size: 5 });
    const withoutNulls = await hash();
    expect(await specAfter({ size: null })).toEqual({ ttl: 60, size: 5 });
    expect(await hash()).toBe(withoutNulls);
    const nulls = { ttl: null, tiers: [{ limit: null }], extra: { any: null } };
    expect(await specAfter(nulls)).toEqual({ ...nulls, size: 5 });
    await expectQuiet(t);
    await t.patch(Cache, 'w', { spec: { ttl: 1 } }, 'editor');
    await t.waitFor(Cache, 'w', ({ spec }) => spec.ttl === null);
    expect(await specAfter({})).toEqual({ ttl: 60, size: 5 });
  }));

test('another kind, another version and too deep a nesting are refused by name', () =>
  withOperator(parsing(ConfigMap), async (t) => {
    expect(await putFailing(t, 'w', text({ kind: 'Secret' }))).toMatch(/\/w is given as v1 Secret.*v1 ConfigMap/);
    expect(await putFailing(t, 'w', text({ apiVersion: 'v2' }))).toMatch(/v2 ConfigMap/);
    const deep = `{"data":${'['.repeat(20_000)}${']'.repeat(20_000)}}`;
    expect(await putFailing(t, 'w', { text: deep })).toMatch(/ConfigMap \S+\/w is nested more than/);
    expect(await t.get(ConfigMap, 'w')).toBeUndefined();
    await put(t, 'w', text({ apiVersion: 'v1', kind: 'ConfigMap' }));
  }));

test("an aggregated ClusterRole's rules are left to Kubernetes", () =>
  withOperator(widgets([mirror(ClusterRole)]), async (t) => {
    const name = t.namespace;
    const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { part: name } }] };
    await put(t, 'w', { object: { metadata: { name }, aggregationRule, rules: [] } });
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
    await t.patch(ClusterRole, name, { rules }, 'clusterrole-aggregation-controller');
    await expectQuiet(t);
    expect((await t.get(ClusterRole, name)).rules).toEqual(rules);
    await t.delete(Widget, 'w');
    await t.gone(ClusterRole, name);
  }));
