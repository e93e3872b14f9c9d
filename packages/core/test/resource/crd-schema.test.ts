import { beforeAll, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { sharedControlPlane, type ControlPlaneAccess } from '../../../testing/src/control-plane/index.js';
import { eventually } from '../../../testing/src/eventually.js';
import { crdWarnings, customResourceDefinition } from '../../src/resource/crd.js';
import { defineResource, parseSpec } from '../../src/resource/define-resource.js';
import { jsonEqual } from '../../src/support/json.js';
import { validValues, zodCase } from './zod-arbitraries.js';

const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const define = (fields, more = {}) =>
  defineResource({
    group: `g${randomUUID().slice(0, 8)}.example.com`,
    version: 'v1',
    kind: 'Thing',
    scope: 'Cluster',
    spec: z.object(fields),
    ...more,
  });
const ruled = (schema, rule) => schema.meta({ rules: [{ rule }] });

let plane: ControlPlaneAccess;
beforeAll(async () => {
  plane = await sharedControlPlane();
}, 180_000);

/** Installs the CRD, and gives a function that shows what the server would store for a spec. */
async function install(type) {
  const path = `/apis/${type.apiVersion}/things`;
  await plane.request('POST', `${CRDS}?fieldValidation=Strict`, customResourceDefinition(type));
  await eventually(() => plane.request('GET', path));
  const object = { apiVersion: type.apiVersion, kind: 'Thing', metadata: { name: 'a' } };
  return (spec, query = 'dryRun=All') => plane.request('POST', `${path}?${query}`, { ...object, spec });
}

test('the server accepts whatever zod accepts, and the operator gets the same values', async () => {
  const seed = Number(process.env.SEED ?? 1);
  const cases = fc.sample(zodCase, { seed, numRuns: Number(process.env.SCHEMAS ?? 400) });
  // One CRD holds all the schemas, since the server takes seconds to serve a new one.
  const type = define(Object.fromEntries(cases.map(({ schema }, i) => [`f${i}`, z.object({ v: schema }).optional()])));
  const explained = (error: Error) => {
    const named = new Set([...error.message.matchAll(/[.[]f(\d+)/g)].map(([, i]) => `f${i}: ${cases[Number(i)].text}`));
    throw new Error([error.message, ...named].join('\n'));
  };
  const store = await install(type).catch(explained);
  const valid = cases.map(({ schema, values, text }) =>
    validValues({
      text,
      schema: z.object({ v: schema }),
      values: values.map((v) => JSON.parse(JSON.stringify({ v }))),
    }),
  );
  expect(valid.flat().length).toBeGreaterThan(4 * cases.length);
  for (let round = 0; valid.some((values) => round < values.length); round++) {
    const spec = Object.fromEntries(valid.map((values, i) => [`f${i}`, values[round]]));
    const stored = await store(spec).catch(explained);
    const parsed = await Promise.resolve(stored)
      .then((object) => parseSpec(type, object).spec)
      .catch(explained);
    const expected = type.definition.spec.parse(spec);
    // The server fills in defaults before zod sees them, and drops a null that would be converted.
    const changed = cases.filter(
      ({ text }, i) => !/fault\(|coerce|catch|preprocess/.test(text) && !jsonEqual(parsed[`f${i}`], expected[`f${i}`]),
    );
    expect(changed.map(({ text }) => text)).toEqual([]);
  }
});

describe('field by field', () => {
  const Size = z.union([z.int().min(1), z.string().regex(/^\d+Gi$/)]);
  // Each row has a schema, values that are stored as they are, and values that the server refuses.
  const rows = {
    nullableEnum: [z.enum(['a']).nullable().default('a'), [null, 'a'], ['b']],
    nullLiteral: [z.literal(['a', null]), [null], ['b']],
    nullableDefault: [z.int().nullable().default(60), [null], ['a']],
    unknown: [z.unknown(), [null, { a: null }], []],
    float: [z.float64(), [1, -1, 1e300], ['a']],
    half: [z.number().multipleOf(0.5), [1, 1.5], []],
    below: [z.number().lt(1.5), [1, 1.4], [2, 1.6]],
    wholeBelow: [z.int().gt(-1.5).lt(1.5), [-1, 1], [-2, 2]],
    size: [Size, [1, '10Gi'], [0, 'ten gigs', true]],
    sizeOrNull: [Size.nullable(), [null, '1Gi'], ['1']],
    auto: [z.literal(['auto', 0]), ['auto', 0], ['other', 1]],
    repeats: [z.string().regex(/^(a{1,63}\.){1,127}$/), ['a.'], []],
    spaced: [z.string().regex(/^a\s[\sb]$/), ['a\u00a0\v', 'a b'], ['aab']],
    trimmed: [z.string().trim().min(1).max(1), [' a '], ['']],
    coerced: [z.coerce.number().min(1), ['5', 5], [0]],
    coercedWithRule: [ruled(z.coerce.number(), 'self > 0.0'), [1.5], [-1.5, '5']],
    readByOuterRule: [ruled(z.object({ count: z.coerce.number().int() }), 'self.count > 0'), [{ count: 1 }], []],
    coercedSet: [z.array(z.coerce.string()).meta({ 'x-kubernetes-list-type': 'set' }), [['a']], [['a', 'a']]],
    invalidDefault: [z.string().min(1).default(''), ['a', undefined], ['']],
  };
  const fields = Object.entries(rows).map(([name, [schema]]) => [name, schema.optional()]);
  const Thing = define(Object.fromEntries(fields), { status: z.object({ count: z.int().default(0) }) });
  let store;
  beforeAll(async () => {
    store = await install(Thing);
  });

  test.each(Object.entries(rows))('%s', async (name, [, kept, refused]) => {
    for (const value of kept) expect((await store({ [name]: value })).spec[name]).toEqual(value);
    for (const value of refused) await expect(store({ [name]: value })).rejects.toThrow(`spec.${name}`);
  });

  test('a new object has observedGeneration -1, and its reconciler sees no status', async () => {
    await store({}, '');
    const path = `/apis/${Thing.apiVersion}/things/a`;
    const fresh = await plane.request('GET', path);
    expect(fresh.status).toEqual({ observedGeneration: -1, count: 0 });
    expect(parseSpec(Thing, fresh)).not.toHaveProperty('status');
    expect(parseSpec(Thing, fresh).spec.invalidDefault).toBe('');
    const written = await plane.request('PATCH', `${path}/status`, { status: { count: 2 } });
    expect(parseSpec(Thing, written).status).toEqual({ count: 2 });
  });
});

test.each([
  [{ group: 'things.k8s.io' }, /belongs to the Kubernetes project/],
  [{ status: ruled(z.object({ url: z.string() }), "self.url != ''") }, /status: it has no default/],
  [
    { status: z.object({ url: z.string() }), rules: [{ rule: "!has(self.status) || self.status.url != ''" }] },
    /status: it has no default/,
  ],
])('the server takes the CRD of definition %#, which has a warning', async (more, warning) => {
  const type = define({}, more);
  await plane.request('POST', `${CRDS}?dryRun=All`, customResourceDefinition(type));
  expect(crdWarnings(type)).toEqual([expect.stringMatching(warning)]);
});

describe('warnings', () => {
  test.each([
    [z.string().refine(Boolean).optional(), 'its refinement. The operator does'],
    [z.string().regex(/a/i), 'the pattern /a/i'],
    [z.string().regex(/(a{40}){40}/), 'the pattern /(a{40}){40}/'],
    [z.string().startsWith('a').endsWith('b'), 'its several patterns'],
    [z.url(), 'the format uri'],
    [z.number().multipleOf(0.5), 'multipleOf 0.5'],
    [z.number().lt(1.5), 'that it is not 1.5'],
    [z.number().min(0.5), 'that it is not 0'],
    [z.number().max(1e19), 'the maximum 10000000000000000000'],
    [z.string().trim().max(1), 'what follows a change such as .trim()'],
    [z.int().catch(1), 'which .catch() converts'],
    [z.string().pipe(z.email()), 'piped into'],
    [z.record(z.string().max(3), z.int()), 'its keys'],
    [z.object({ a: z.int() }).catchall(z.int()), 'keys that it does not name'],
    [z.tuple([z.int(), z.string()]), 'which item stands where'],
    [z.union([z.string().min(3), z.string().max(1)]), 'one of its alternatives'],
    [z.union([z.int(), ruled(z.string(), "self != 'a'")]), `nothing checks the rule "self != 'a'"`],
    [z.union([z.object({}), ruled(z.object({ a: z.int() }), 'self.a > 0')]), 'nothing checks the rule "self.a > 0"'],
    [ruled(z.coerce.number(), 'self > 0.0'), 'checks the value before z.coerce'],
    [z.date(), 'cannot be expressed'],
  ])('name the check that schema %# loses', (field, warning) => {
    expect(crdWarnings(define({ field }))).toContainEqual(expect.stringContaining(warning));
    expect(crdWarnings(define({ field }))[0]).toMatch(/^Thing: spec\.field\b/);
  });

  test('are none when the CRD holds every check', () => {
    const fields = {
      a: z.int().min(0).default(1).describe('A count.'),
      b: z.enum(['a', 'b']).nullable(),
      c: z.union([z.int().min(1), z.string().regex(/^\d+%$/)]),
      d: z.record(z.string(), z.array(z.float64())),
      e: z.string().trim(),
      f: z.iso.datetime().transform((text) => new Date(text)),
    };
    expect(crdWarnings(define(fields, { status: z.object({ url: z.string() }) }))).toEqual([]);
  });
});

test('an integer that may have been rounded is refused where the schema would pass it on', () => {
  const type = define({ free: z.unknown(), loose: z.looseObject({}), float: z.number() });
  const parse = (json) => () => parseSpec(type, { spec: { free: 1, loose: {}, float: 1e18, ...JSON.parse(json) } });
  expect(parse('{ "free": [{ "id": 9007199254740993 }] }')).toThrow(/^spec\.free\[0\]\.id: .* as a string$/);
  expect(parse('{ "loose": { "id": -9223372036854775807 } }')).toThrow(/^spec\.loose\.id: [^;]*$/);
  expect(parse('{ "free": [9007199254740991, 1e30] }')().spec.float).toBe(1e18);
});
