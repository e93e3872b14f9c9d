import { beforeAll, describe, expect, test } from '@jest/globals';
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { sharedControlPlane, type ControlPlaneAccess } from '../../../testing/src/control-plane/index.js';
import { eventually } from '../../../testing/src/eventually.js';
import { ConfigMap } from '../../src/kinds.js';
import { customResourceDefinition } from '../../src/resource/crd.js';
import { defineResource, isDefined, parseSpec } from '../../src/resource/define-resource.js';
import { externalResource } from '../../src/resource/external-resource.js';
import { StartupError, TerminalError } from '../../src/support/errors.js';

const names = { group: `g${randomUUID().slice(0, 8)}.example.com`, version: 'v1', kind: 'Thing' };
const define = (more) => defineResource({ ...names, spec: z.object({}), ...more });

describe('names', () => {
  test.each(
    Object.entries({
      PostgresSchema: 'postgresschemas',
      Policy: 'policies',
      Gateway: 'gateways',
      Mailbox: 'mailboxes',
      Prometheus: 'prometheuses',
      Redis: 'redis',
      SearchIndex: 'searchindices',
      Analysis: 'analyses',
      UserData: 'userdata',
      VM: 'vms',
    }),
  )('the plural of %s is %s', (kind, plural) => expect(define({ kind }).plural).toBe(plural));

  test.each([
    [{ group: 'example.com/v1' }, /the group "example.com\/v1" is not valid/],
    [{ group: 'shop' }, /the group/],
    [{ version: 'V1' }, /the version/],
    [{ kind: 'Web Page' }, /the kind/],
    [{ plural: '../pods' }, /the plural/],
    [{ shortNames: ['WP'] }, /the short name/],
    [{ spec: { html: z.string() } }, /Write spec: z.object/],
  ])('mistake %# stops startup', (mistake, message) => {
    expect(() => define(mistake)).toThrow(StartupError);
    expect(() => define(mistake)).toThrow(message);
  });

  test("a third party's kind is described but not defined", () => {
    const type = externalResource({ group: 'cert-manager.io', version: 'v1', kind: 'Certificate' });
    expect(type).toMatchObject({ apiVersion: 'cert-manager.io/v1', plural: 'certificates', hasStatus: true });
    expect([isDefined(type), isDefined(define({}))]).toEqual([false, true]);
    expect(() => externalResource({ group: 'a/b', version: 'v1', kind: 'C' })).toThrow(StartupError);
  });
});

describe('parseSpec', () => {
  const type = define({ spec: z.object({ replicas: z.int().default(1), modes: z.array(z.enum(['a'])).optional() }) });

  test('fills in defaults on a copy, and passes other kinds through', () => {
    const object = Object.freeze({ metadata: { name: 'a' } });
    expect(parseSpec(type, object)).toEqual({ metadata: { name: 'a' }, spec: { replicas: 1 } });
    expect(parseSpec(ConfigMap, object)).toBe(object);
  });

  test('names each field on one line, and no value', () => {
    const parse = (modes) => () => parseSpec(type, { spec: { replicas: 'hunter2', modes } });
    expect(parse([])).toThrow(TerminalError);
    expect(parse(['a', 'hunter2'])).toThrow(/^(?!.*hunter2)spec\.replicas: .*; spec\.modes\[1\]: .*$/);
    expect(parse(Array(1000).fill(1))).toThrow(/; and 981 more$/);
  });
});

describe('the CRD', () => {
  const Tree = z.object({
    get children() {
      return z.array(Tree);
    },
  });
  test.each([
    [z.object({ at: z.array(z.object({ when: z.date() })) }), /^Thing: spec\.at\[\]\.when cannot be expressed.*Date/],
    [z.object({ tree: Tree }), /spec\.tree\.children\[\] .*recursive/],
    [Tree, /spec\.children\[\] .*recursive/],
    [z.object({ tags: z.array(z.string()).meta({ uniqueItems: true }) }), /spec\.tags .*list-type/],
    [z.object({ seed: z.number().default(Math.random).describe('A seed.') }), /spec\.seed .*default differs/],
    [z.object({ seed: z.number().prefault(Math.random).nullable() }), /spec\.seed .*default differs/],
    [z.array(z.string()), /spec .*not an object/],
  ])('names the field of unexpressible schema %#', (spec, message) => {
    const type = define({ spec });
    expect(() => customResourceDefinition(type)).toThrow(message);
  });

  const Port = z.object({ name: z.string(), port: z.int() }).meta({ id: 'Port' });
  const Thing = define({
    scope: 'Cluster',
    printerColumns: [{ name: 'Size', type: 'integer', jsonPath: '.spec.size' }],
    rules: [{ rule: "self.metadata.name != 'reserved'", message: 'the name is reserved' }],
    status: z.object({ url: z.string() }),
    spec: z
      .object({
        size: z.int().min(0).default(1),
        even: z.int().meta({ rules: [{ rule: 'self % 2 == 0', message: 'must be even' }] }),
        ratio: z.number().gt(0).lt(1),
        note: z.string().max(5).nullable(),
        level: z.literal([1, 2]),
        mixed: z.literal(['auto', 0]),
        target: z.union([z.int(), z.string()]),
        either: z.union([z.boolean(), z.array(z.string())]),
        labels: z.record(z.string(), z.string()),
        free: z.unknown(),
        loose: z.looseObject({ known: z.int() }),
        strict: z.strictObject({ a: z.int() }),
        pair: z.tuple([z.int(), z.int()]),
        both: z.intersection(Port, z.object({ host: z.string() })),
        ports: z.array(Port).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }),
        source: z.discriminatedUnion('type', [
          z.object({ type: z.literal('git'), repo: z.url(), branch: z.string().default('main') }),
          z.object({ type: z.literal('image'), image: z.string() }),
        ]),
        slug: z.string().regex(/^[a-z]+$/),
        anyCase: z.string().regex(/^[a-z]+$/i),
        email: z.email(),
        at: z.iso.datetime(),
        id: z.uuid(),
        host: z.hostname(),
        length: z.string().transform((text) => text.length),
      })
      .partial(),
  });

  let plane: ControlPlaneAccess;
  const things = `/apis/${names.group}/v1/things`;
  const create = (body, name = 'a', query = '&dryRun=All') =>
    plane.request('POST', `${things}?fieldValidation=Strict${query}`, {
      apiVersion: Thing.apiVersion,
      kind: 'Thing',
      metadata: { name },
      ...body,
    });
  beforeAll(async () => {
    plane = await sharedControlPlane();
    const crds = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions?fieldValidation=Strict';
    await plane.request('POST', crds, customResourceDefinition(Thing));
    await eventually(() => plane.request('GET', things));
  }, 180_000);

  test('is stable, and requires a spec only if an empty one would not do', () => {
    expect(JSON.stringify(customResourceDefinition(Thing))).toBe(JSON.stringify(customResourceDefinition(Thing)));
    const [version] = customResourceDefinition(define({ spec: z.object({ a: z.int() }) })).spec.versions;
    expect(version.schema.openAPIV3Schema.required).toEqual(['spec']);
    expect(version).not.toHaveProperty('subresources');
  });

  test('makes the server keep all that the schema accepts, and fill in defaults', async () => {
    const spec = {
      size: 0,
      even: 2,
      ratio: 0.5,
      note: null,
      level: 2,
      mixed: 'auto',
      target: 'http',
      either: ['a'],
      labels: { a: 'b' },
      free: { a: [1] },
      loose: { known: 1, other: {} },
      strict: { a: 1 },
      pair: [1, 2],
      both: { name: 'a', port: 1, host: 'b' },
      ports: [{ name: 'a', port: 1 }],
      slug: 'a',
      anyCase: 'A',
      source: { type: 'image', image: 'a' },
      email: 'a@example.com',
      at: '2020-01-01T00:00:00Z',
      id: randomUUID(),
      host: 'example.com',
      length: 'abc',
    };
    const stored = await create({ spec });
    expect(stored.spec).toEqual(spec);
    expect(parseSpec(Thing, stored).spec.length).toBe(3);
    expect((await create({})).spec).toEqual({ size: 1 });
  });

  test.each([
    [{ size: -1 }, /spec.size/],
    [{ even: 1 }, /must be even/],
    [{ ratio: 1 }, /spec.ratio/],
    [{ note: 'too long' }, /spec.note/],
    [{ level: 3 }, /spec.level/],
    [{ target: true }, /spec.target/],
    [{ source: { type: 'other' } }, /spec.source.type/],
    [{ ports: [1, 2].map((port) => ({ name: 'a', port })) }, /Duplicate/],
    [{ slug: 'A' }, /spec.slug/],
  ])('makes the server refuse %j', (spec, message) => expect(create({ spec })).rejects.toThrow(message));

  test('has root rules, takes conditions alone, and shows Ready and Age', async () => {
    await expect(create({}, 'reserved')).rejects.toThrow(/the name is reserved/);
    await create({}, 'a', '');
    const status = { observedGeneration: 1, conditions: [{ type: 'Ready', status: 'True' }] };
    expect((await plane.request('PATCH', `${things}/a/status`, { status })).status).toEqual(status);
    const table = await plane.request('GET', things, undefined, {
      accept: 'application/json;as=Table;g=meta.k8s.io;v=v1',
    });
    expect(table.columnDefinitions.map(({ name }) => name)).toEqual(['Name', 'Size', 'Ready', 'Age']);
    expect(table.rows[0].cells.slice(0, 3)).toEqual(['a', 1, 'True']);
  });
});

test('the types accept and refuse what types.fixture.ts says', async () => {
  const fixture = fileURLToPath(new URL('types.fixture.ts', import.meta.url));
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node'.split(' ');
  const result = await new Promise((resolve) =>
    execFile(process.execPath, ['node_modules/typescript/bin/tsc', ...flags, fixture], (...all) => resolve(all)),
  );
  expect(result).toEqual([null, '', '']);
});
