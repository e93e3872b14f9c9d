import { expect, test } from '@jest/globals';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { sharedControlPlane } from '../../../testing/src/control-plane/index.js';
import { eventually } from '../../../testing/src/eventually.js';
import { crdWarnings, customResourceDefinition } from '../../src/resource/crd.js';
import { defineResource } from '../../src/resource/define-resource.js';

const scale = { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' };
const define = (more) =>
  defineResource({
    group: `g${randomUUID().slice(0, 8)}.example.com`,
    version: 'v1',
    kind: 'Pool',
    scope: 'Cluster',
    spec: z.object({
      replicas: z.int().default(1),
      spare: z.int().optional(),
      ratio: z.number().optional(),
      engine: z.enum(['redis', 'valkey']).optional(),
      tags: z.record(z.string(), z.string()).optional(),
      hosts: z.array(z.object({ name: z.string() })).optional(),
      extra: z.unknown().optional(),
    }),
    status: z.object({ replicas: z.int(), selector: z.string() }),
    ...more,
  });

test('the server scales a defined kind, and selects it by its fields', async () => {
  const plane = await sharedControlPlane();
  const type = define({
    scale: { ...scale, labelSelectorPath: '.status.selector' },
    selectableFields: ['.spec.engine', '.spec.tags.tier', '.status.replicas'],
  });
  expect(crdWarnings(type)).toEqual([]);
  const crds = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions?fieldValidation=Strict';
  await plane.request('POST', crds, customResourceDefinition(type));
  const path = `/apis/${type.apiVersion}/pools`;
  const create = (name, spec) =>
    plane.request('POST', path, { apiVersion: type.apiVersion, kind: 'Pool', metadata: { name }, spec });
  const a = await eventually(() => create('a', { engine: 'redis' }));
  await create('b', { engine: 'valkey', tags: { tier: 'web' } });
  await plane.request('PUT', `${path}/a/status`, { ...a, status: { replicas: 1, selector: 'app=a' } });

  const read = await plane.request('GET', `${path}/a/scale`);
  expect(read).toMatchObject({ spec: { replicas: 1 }, status: { replicas: 1, selector: 'app=a' } });
  await plane.request('PUT', `${path}/a/scale`, { ...read, spec: { replicas: 3 } });
  expect((await plane.request('GET', `${path}/a`)).spec.replicas).toBe(3);

  const selected = async (selector) =>
    (await plane.request('GET', `${path}?fieldSelector=${selector}`)).items.map(({ metadata }) => metadata.name);
  expect(await selected('spec.engine=valkey')).toEqual(['b']);
  expect(await selected('spec.tags.tier=web')).toEqual(['b']);
  expect(await selected('status.replicas=1')).toEqual(['a']);
}, 180_000);

test.each([
  [{ scale: { ...scale, specReplicasPath: 'spec.replicas' } }, '"spec.replicas" is not a path of the form .spec.name'],
  [{ scale: { ...scale, specReplicasPath: '.status.replicas' } }, 'is not a path of the form .spec.name'],
  [{ scale: { specReplicasPath: '.spec.replicas' } }, 'Pool: scale.statusReplicasPath: undefined is not a path'],
  [{ scale: { ...scale, specReplicasPath: '.spec.replica' } }, 'is not in the schema. .spec has: replicas, spare'],
  [{ scale: { ...scale, specReplicasPath: '.spec.ratio' } }, 'is of type number, and must be integer. Use z.int().'],
  [{ scale: { ...scale, labelSelectorPath: '.spec.tags' } }, 'is of type object, and must be string'],
  [{ scale, status: undefined }, '.status.replicas needs a status'],
  [{ selectableFields: ['.spec.hosts.name'] }, 'leads through .spec.hosts, which is of type array'],
  [{ selectableFields: ['.spec.hosts[0].name'] }, 'with no list on the way'],
  [{ selectableFields: ['.spec.extra.a'] }, 'has no fixed type'],
  [{ selectableFields: ['.spec.constructor'] }, 'is not in the schema'],
  [{ selectableFields: ['.metadata.name'] }, 'can always be selected'],
  [{ selectableFields: ['.spec.engine', '.spec.engine'] }, 'has .spec.engine twice'],
  [{ selectableFields: [...'abcdefghi'].map((key) => `.spec.tags.${key}`) }, 'has 9 paths. The server takes 8.'],
])('%j is refused', (options, message) => {
  expect(() => customResourceDefinition(define(options))).toThrow(message);
});

test('a number of replicas that may be absent gets a warning', () => {
  expect(crdWarnings(define({ scale: { ...scale, specReplicasPath: '.spec.spare' } }))).toEqual([
    'Pool: spec.spare: an autoscaler cannot read an object without it. Give it a default.',
  ]);
});
