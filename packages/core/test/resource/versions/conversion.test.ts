import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { customResourceDefinition, defineResource, olderVersion } from '../../../src/index.js';
import { convertObject, needsConversionWebhook } from '../../../src/resource/versions/conversion.js';

const names = { group: 'example.com', kind: 'Job' } as const;
const RECORD = 'kube-tender/lost-fields';
const V1 = defineResource({
  ...names,
  version: 'v1',
  spec: z.object({
    cron: z.string(),
    minutes: z.int().optional(),
    legacy: z.string().optional(),
    off: z.boolean().optional(),
    targets: z.array(z.object({ name: z.string(), port: z.int().optional() })).optional(),
  }),
  status: z.object({ last: z.string() }),
});
const V2 = defineResource({
  ...names,
  version: 'v2',
  spec: z.object({
    schedule: z.object({ cron: z.string(), timeZone: z.string().optional() }),
    seconds: z.int().optional(),
    mode: z.enum(['off', 'fast']).optional(),
    targets: z.array(z.object({ name: z.string(), port: z.int().optional(), weight: z.int().optional() })).optional(),
  }),
  status: z.object({ lastRun: z.string(), runs: z.int() }),
  olderVersions: [
    olderVersion(V1, {
      deprecated: true,
      up: ({ cron, minutes, off, ...rest }) => {
        if (cron === 'hunter2') throw new Error(`bad ${cron}`);
        return { ...rest, schedule: { cron }, seconds: minutes && minutes * 60, mode: off ? 'off' : undefined };
      },
      down: ({ schedule, seconds, mode, ...rest }) => ({
        ...rest,
        cron: schedule?.cron,
        minutes: seconds && Math.floor(seconds / 60),
        off: mode === 'off' || undefined,
      }),
      status: { up: ({ last }) => ({ lastRun: last }), down: ({ lastRun }) => ({ last: lastRun }) },
    }),
  ],
});

interface Job {
  apiVersion: string;
  metadata?: { name?: string; namespace?: string; annotations?: Record<string, string> };
  spec?: Record<string, unknown>;
  status?: object;
}
const job = (version: string, spec: Record<string, unknown>, annotations?: Record<string, string>): Job => ({
  apiVersion: `example.com/${version}`,
  metadata: { name: 'a', namespace: 'shop', ...(annotations && { annotations }) },
  spec,
});
const as = (version: string, object: Job): Job =>
  JSON.parse(JSON.stringify(convertObject(V2, object, `example.com/${version}`))) as Job;
function editedAsV1(spec: Record<string, unknown>, edit: object): Job {
  const old = as('v1', job('v2', spec));
  return as('v2', { ...old, spec: { ...old.spec, ...edit } });
}
const schedule = { cron: '@daily', timeZone: 'Europe/Oslo' };

test('what either version cannot say survives a trip through the other', () => {
  const status = { lastRun: 'x', runs: 2, observedGeneration: 3, conditions: [{ type: 'Ready', status: 'True' }] };
  const current = { ...job('v2', { schedule, seconds: 90, mode: 'fast' }), status };
  expect(as('v1', current).status).toEqual({ last: 'x', observedGeneration: 3, conditions: status.conditions });
  expect(as('v2', as('v1', current))).toEqual(current);
  const old = job('v1', { cron: '@daily', legacy: 'x' }, { note: 'y' });
  expect(as('v2', old).spec).toEqual({ schedule: { cron: '@daily' } });
  expect(as('v1', as('v2', old))).toEqual(old);
});

test('an edit wins over what it touches, and only over that', () => {
  const spec = { schedule, seconds: 90, mode: 'fast' };
  expect(editedAsV1(spec, { minutes: 2 })).toEqual(job('v2', { ...spec, seconds: 120 }));
  expect(editedAsV1(spec, { off: true })).toEqual(job('v2', { ...spec, mode: 'off' }));
  expect(editedAsV1(spec, { cron: 'x' })).toEqual(job('v2', { ...spec, schedule: { ...schedule, cron: 'x' } }));
});

test('a kept value follows its list item', () => {
  const targets = [1, 2, 3].map((weight) => ({ name: `t${weight}`, weight }));
  const edit = { targets: [{ name: 'new' }, { name: 't3', port: 80 }, { name: 't1' }] };
  expect(editedAsV1({ schedule, targets }, edit).spec?.['targets']).toEqual([
    { name: 'new' },
    { name: 't3', port: 80, weight: 3 },
    { name: 't1', weight: 1 },
  ]);
});

test('an object with no spec or metadata gets none', () => {
  expect(as('v2', { apiVersion: 'example.com/v1' })).toEqual({ apiVersion: 'example.com/v2' });
});

test.each([
  '{',
  'null',
  '{"v2":"too large 0"}',
  '{"v2":[{"path":[]}]}',
  '{"v2":[{"path":["metadata"],"value":{}}]}',
  '{"v2":[{"path":["spec","seconds"],"value":"text"}]}',
  '{"v2":[{"path":["spec","mode"],"value":"off"}]}',
  '{"v2":[{"path":["spec","__proto__","polluted"],"value":1}]}',
  `{"v2":[{"path":["spec","x"],"value":${'['.repeat(9000)}${']'.repeat(9000)}}]}`,
])('a damaged or forged record is ignored (%#)', (text) => {
  expect(as('v2', job('v1', { cron: 'x' }, { [RECORD]: text }))).toEqual(job('v2', { schedule: { cron: 'x' } }));
});

test('an object whose record does not fit can be read in the older version, and not written back', () => {
  const old = as('v1', job('v2', { schedule: { cron: 'x', timeZone: 'z'.repeat(300_000) } }));
  expect(JSON.stringify(old).length).toBeLessThan(500);
  expect(() => as('v2', old)).toThrow(/Job shop\/a .* too large .* Write it as v2/);
});

test('an error names the object and quotes no value', () => {
  expect(() => as('v2', job('v1', { cron: 'hunter2' }))).toThrow(/^Job shop\/a (?!.*hunter2).* up\(\) of v1 threw/);
  expect(() => as('v3', job('v1', {}))).toThrow(/knows only the versions v2, v1/);
});

test('a webhook is needed unless the schemas agree', () => {
  const first = defineResource({ ...names, version: 'v1', spec: z.object({ a: z.string() }) });
  const next = (spec: z.ZodType<object>) =>
    defineResource({ ...names, version: 'v2', spec, olderVersions: [olderVersion(first)] });
  const wider = next(z.object({ a: z.string(), b: z.int() }));
  expect([first, next(z.object({ a: z.string().max(3) })), wider, V2].map(needsConversionWebhook)).toEqual([
    false,
    false,
    true,
    true,
  ]);
  const object = job('v2', { a: 'x', b: 1 });
  expect(convertObject(wider, convertObject(wider, object, 'example.com/v1'), 'example.com/v2')).toEqual(object);
});

test('the CRD stores the current version and warns of a deprecated one', () => {
  expect(customResourceDefinition(V2).spec.versions).toMatchObject([
    { name: 'v2', served: true, storage: true },
    { name: 'v1', served: true, storage: false, deprecationWarning: 'example.com/v1 Job is deprecated; use v2' },
  ]);
});

test('mistakes in a definition are refused, by the compiler where it can', () => {
  const spec = z.object({ count: z.int() });
  expect(() => defineResource({ ...names, version: 'v1', spec, olderVersions: [olderVersion(V1)] })).toThrow(/twice/);
  expect(() =>
    defineResource({
      ...names,
      version: 'v2',
      spec,
      // @ts-expect-error The count is a number.
      olderVersions: [olderVersion(V1, { up: ({ cron }) => ({ count: cron }) })],
    }),
  ).toThrow(/both up and down/);
  defineResource({
    ...names,
    version: 'v2',
    spec,
    // @ts-expect-error The count may be missing.
    olderVersions: [olderVersion(V1, { up: () => ({}), down: ({ count }) => ({ minutes: count + 1 }) })],
  });
});

test('a value is restored whole if it has no marks, or marks from another schema', () => {
  for (const marks of [undefined, 'other']) {
    const text = JSON.stringify({ v2: [{ path: ['spec', 'schedule', 'timeZone'], value: 'UTC', marks }] });
    expect(as('v2', job('v1', { cron: 'x' }, { [RECORD]: text })).spec).toEqual({
      schedule: { cron: 'x', timeZone: 'UTC' },
    });
  }
});

test.each([
  [100, 101],
  [101, 1],
])('%i kept values take %i annotations, and all come back', (length, annotations) => {
  const current = job('v2', {
    schedule: { cron: 'x' },
    targets: Array.from({ length }, (_, weight) => ({ name: `t${weight}`, weight })),
  });
  expect(Object.keys(as('v1', current).metadata.annotations)).toHaveLength(annotations);
  expect(as('v2', as('v1', current))).toEqual(current);
});
