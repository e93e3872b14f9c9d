import { beforeAll, expect, test } from '@jest/globals';
import { compareQuantities, customResourceDefinition, defineResource } from 'kube-tender';
import * as schemas from 'kube-tender/schemas';
import { eventually, sharedControlPlane } from 'kube-tender/testing';
import fc from 'fast-check';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { crdWarnings } from '../../src/resource/crd.js';
import { parseSpec } from '../../src/resource/define-resource.js';

const { Affinity, PodTemplateOverride, PodTemplateSpec, Quantity, ResourceRequirements, Toleration } = schemas;
const GROWS = 'quantity(string(self)).compareTo(quantity(string(oldSelf))) >= 0';
const names = {
  group: `g${randomUUID().slice(0, 8)}.example.com`,
  version: 'v1',
  kind: 'Store',
  scope: 'Cluster',
} as const;
const Store = defineResource({
  ...names,
  spec: z.object({
    storage: Quantity.default('1Gi').meta({ rules: [{ rule: GROWS, message: 'cannot shrink' }] }),
    resources: ResourceRequirements.optional(),
    affinity: Affinity.optional(),
    tolerations: z.array(Toleration).optional(),
    template: PodTemplateSpec.optional(),
    override: PodTemplateOverride.optional(),
  }),
  status: z.object({ size: Quantity }),
});
const PATH = `/apis/${Store.apiVersion}/stores`;

let plane;
const store = (spec, query = 'dryRun=All&fieldValidation=Strict', name = 'a') =>
  plane.request('POST', `${PATH}?${query}`, { apiVersion: Store.apiVersion, kind: 'Store', metadata: { name }, spec });

beforeAll(async () => {
  plane = await sharedControlPlane();
  const crd = customResourceDefinition(Store);
  // Client-side apply keeps a copy of the manifest here.
  crd.metadata.annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(crd) };
  await plane.request('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions?fieldValidation=Strict', crd);
  await eventually(() => store({}));
}, 180_000);

test('a CRD holds every check of every schema', () => {
  const all = Object.entries(schemas).filter(([, schema]) => typeof schema === 'object');
  expect(all.length).toBeGreaterThan(30);
  expect(crdWarnings(defineResource({ ...names, spec: z.object(Object.fromEntries(all)) }))).toEqual([]);
  expect(crdWarnings(Store)).toEqual([]);
});

test('what is written is what the operator reads, with quantities as text', async () => {
  const container = { name: 'a', ports: [{ containerPort: 80 }], readinessProbe: { httpGet: { port: 'http' } } };
  const spec = {
    tolerations: [{ operator: 'Exists', effect: '' }],
    template: { metadata: { labels: { a: 'b' } }, spec: { containers: [container] } },
    override: {
      spec: { containers: [{ name: 'a', env: [{ name: 'A', $patch: 'delete' }], livenessProbe: { grpc: {} } }] },
    },
  };
  const stored = await store({ ...spec, resources: { limits: { cpu: 2, memory: '1.5Gi' } } });
  expect(stored.spec.storage).toBe('1Gi');
  expect(parseSpec(Store, stored).spec).toEqual({
    ...spec,
    storage: '1Gi',
    resources: { limits: { cpu: '2', memory: '1.5Gi' } },
  });
});

const terms = (expression) => ({
  nodeAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions: [expression] }] },
  },
});

test.each([
  ...['ten gigs', '10GB', '10 Gi', '1Gi\n', '', '1e999999999', '1'.repeat(65), true, 0.5].map((storage) => [
    { storage },
    'spec.storage',
  ]),
  [{ resources: { limits: { memory: '1gb' } } }, 'spec.resources.limits.memory'],
  [{ affinity: terms({ key: 'a', operator: 'Inn' }) }, 'matchExpressions[0].operator'],
  [{ affinity: terms({ operator: 'Exists' }) }, 'matchExpressions[0].key'],
  [{ tolerations: [{ tolerationSeconds: 'soon' }] }, 'tolerationSeconds'],
  [{ template: { spec: {} } }, 'spec.template.spec.containers'],
  [{ override: { spec: { containers: [{ image: 'a' }] } } }, 'containers[0].name'],
  [{ override: { spec: { readinessGates: [{}] } } }, 'conditionType'],
])('the server and the operator refuse %j', async (spec, field) => {
  await expect(store(spec)).rejects.toThrow(field);
  expect(() => parseSpec(Store, { spec })).toThrow(field);
});

test('the server refuses a misspelt field', () =>
  expect(store({ affinity: { nodeAfinity: {} } })).rejects.toThrow('spec.affinity.nodeAfinity'));

test('quantities compare as they do on the server', async () => {
  const quantity = fc
    .tuple(
      fc.constantFrom('', '', '+', '-'),
      fc.constantFrom(
        '0',
        '1',
        '1.',
        '.5',
        '0.001',
        '1000',
        '1024',
        '1.0000000001',
        '9007199254740993',
        '9007199254740992',
      ),
      fc.constantFrom('', 'n', 'u', 'm', 'k', 'Ki', 'M', 'Mi', 'Gi', 'E', 'Ei', 'e3', 'E-3', 'e+6'),
    )
    .map((parts) => parts.join(''));
  for (const [index, [from, ...others]] of fc
    .sample(fc.array(quantity, { minLength: 9, maxLength: 9 }), { seed: 1, numRuns: 15 })
    .entries()) {
    await store({ storage: from }, '', `q${index}`);
    for (const to of others) {
      const answer = await plane
        .request('PATCH', `${PATH}/q${index}?dryRun=All`, { spec: { storage: to } })
        .catch(String);
      const shrinks = typeof answer === 'string' && answer.includes('cannot shrink');
      expect([from, to, compareQuantities(to, from) < 0]).toEqual([from, to, shrinks]);
    }
  }
});

test('quantities compare exactly, and other text is named', () => {
  expect(compareQuantities('1Gi', '1024Mi')).toBe(0);
  expect(compareQuantities(0.1, '100m')).toBe(0);
  expect(compareQuantities('9007199254740993', '8Pi')).toBe(1);
  expect(compareQuantities('0.1n', '1n')).toBe(0);
  expect(() => compareQuantities('1Gi', '2GB')).toThrow('"2GB" is not a quantity, such as 500m, 2 or 10Gi.');
});
