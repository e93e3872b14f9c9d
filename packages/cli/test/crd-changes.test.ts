import { expect, test } from '@jest/globals';
import { customResourceDefinition, defineResource } from 'kube-tender';
import { z } from 'zod';
import { breakingChanges } from '../src/crd-changes.js';

const crd = (shape: z.ZodRawShape, more = {}) =>
  customResourceDefinition(
    defineResource({ group: 'example.com', version: 'v1', kind: 'Box', spec: z.object(shape), ...more }),
  );
const changes = (...[before, after]: Parameters<typeof breakingChanges>) =>
  breakingChanges(before, after).map((change) => change.replace('boxes.example.com: ', ''));
const ofField = (before: z.ZodType, after: z.ZodType) =>
  changes(crd({ id: z.string(), a: before }), crd({ id: z.string(), a: after }));

test.each<[z.ZodType, z.ZodType, string]>([
  [z.number(), z.int(), 'spec.a changes from number to integer'],
  [z.unknown(), z.string(), 'spec.a changes from any to string'],
  [z.int().min(0), z.int().min(1), 'spec.a gets minimum 1'],
  [z.number().min(0), z.number().gt(0), 'spec.a no longer allows 0'],
  [z.string(), z.string().max(9), 'spec.a gets maxLength 9'],
  [z.string(), z.string().regex(/^a/), 'spec.a gets pattern "^a"'],
  [z.enum(['x', 'y']), z.enum(['x']), 'spec.a no longer allows "y"'],
  [z.enum(['x', 'y']).nullable(), z.enum(['x']).nullable(), 'spec.a no longer allows "y"'],
  [z.string(), z.enum(['x']), 'spec.a is limited to a list of values'],
  [z.string().nullable(), z.string(), 'spec.a no longer allows null'],
  [z.string().optional(), z.string(), 'spec.a becomes required, with no default'],
  [z.string(), z.string().meta({ rules: [{ rule: 'self != "x"' }] }), 'spec.a gets the rule "self != \\"x\\""'],
  [z.array(z.int()), z.array(z.int()).meta({ 'x-kubernetes-list-type': 'set' }), 'spec.a must have unique items'],
  [
    z.array(z.object({ b: z.int(), c: z.int().optional() })),
    z.array(z.object({ b: z.int() })),
    'spec.a[].c is removed',
  ],
  [z.record(z.string(), z.number()), z.record(z.string(), z.int()), 'spec.a.* changes from number to integer'],
  [z.looseObject({ b: z.int() }), z.object({ b: z.int() }), 'spec.a.* is removed'],
])('narrowing %# is reported, and the widening back is not', (wide, narrow, change) => {
  expect(ofField(wide, narrow)).toEqual([change]);
  expect(ofField(narrow, wide)).toEqual([]);
});

test('the same checks in the spelling of an earlier build break nothing', () => {
  const after = crd({ a: z.string().regex(/^a\s$/), b: z.enum(['x']).nullable() });
  const before = structuredClone(after);
  before.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties = {
    a: { type: 'string', pattern: '^a\\s$' },
    b: { type: 'string', enum: ['x'], nullable: true },
  };
  expect(changes(before, after)).toEqual([]);
});

test('new optional fields, defaults and descriptions break nothing', () => {
  const after = crd({ id: z.string().describe('Its id.'), a: z.int().optional(), b: z.int().default(1) });
  expect(changes(crd({ id: z.string() }), after)).toEqual([]);
});

test("a change of the kind's identity is reported", () => {
  expect(changes(crd({}), crd({}, { version: 'v2', scope: 'Cluster' }))).toEqual([
    'the scope changes from Namespaced to Cluster',
    expect.stringMatching(/^the version v1 is removed while it is served\. Keep it in olderVersions/),
  ]);
  expect(changes(crd({}), undefined)).toEqual(['the CRD is removed']);
});

test('what autoscalers and field selectors rely on may be added, and not taken away', () => {
  const scale = { specReplicasPath: '.spec.a', statusReplicasPath: '.status.a', labelSelectorPath: '.status.pods' };
  const box = (more = {}) =>
    crd({ a: z.int(), b: z.int() }, { status: z.object({ a: z.int(), pods: z.string() }), ...more });
  const full = box({ scale, selectableFields: ['.spec.a'] });
  expect(changes(box(), full)).toEqual([]);
  expect(changes(full, box())).toEqual(['spec.a is no longer selectable', 'the scale subresource is removed']);
  expect(
    changes(box({ scale }), box({ scale: { specReplicasPath: '.spec.b', statusReplicasPath: '.status.a' } })),
  ).toEqual(['scaling sets .spec.b in place of .spec.a', 'the scale subresource loses its selector']);
});
