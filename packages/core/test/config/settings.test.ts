import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { Dependent } from '../../src/api/decorators.js';
import { secret, Settings } from '../../src/api/settings.js';
import { configurationSchema } from '../../src/operator/configuration-schema.js';
import { define, Html, load, problemsOf, reconciler } from './fixtures.js';

const taking = (type, ...inject) => Object.assign(type, { inject });

/** An operator with a service, two steps from the reconciler, that takes settings of this shape. */
function serviceWith(shape, options) {
  class Mine extends Settings(shape) {}
  const service = taking(class Outer {}, taking(class Inner {}, Mine));
  return { reconcilers: [taking(reconciler(options), service)] };
}

async function valuesOf(shape, setup) {
  const { spec } = await load({ ...serviceWith(shape), ...setup });
  return { ...[...spec.settings.values()][0] };
}

test('where a setting stands follows from who takes it', async () => {
  class Size extends Settings({ size: z.int() }) {}
  const matcher = taking(class BySize {}, Size);
  const type = taking(reconciler({}, Dependent(Html, { matcher })), Size, taking(class Service {}, Size));
  const { spec, controller } = await load({
    reconcilers: [type],
    yaml: 'settings: { size: 1 }\ncontrollers: { page: { settings: { size: 2 }, dependents: { html: { size: 3 } } } }',
  });
  const sizes = [spec, controller, controller.dependents[0]].map(({ settings }) => settings.get(Size).size);
  expect(sizes).toEqual([1, 2, 3]);
});

test.each([
  [z.int(), '5432', 5432],
  [z.boolean().optional(), 'yes', true],
  [z.string(), '007', '007'],
  [z.string().default('x'), '', ''],
  [z.int().default(3), '', 3],
  [z.array(z.number()), '1, 2.5', [1, 2.5]],
  [z.array(z.string()), '["a,b", "c"]', ['a,b', 'c']],
  [z.record(z.string(), z.int()), '{"a": 1}', { a: 1 }],
  [z.union([z.literal('auto'), z.int()]), '4', 4],
  [z.string().transform((text) => text.length), 'abc', 3],
  [z.int().meta({ id: 'Port' }), '80', 80],
])('variable %# is converted to what the schema wants', async (schema, text, value) => {
  expect(await valuesOf({ myKey: schema }, { env: { OPERATOR_SETTINGS__MY_KEY: text } })).toEqual({ myKey: value });
});

test('a non-breaking space inside a text is no sign of pasting', async () => {
  const yaml = 'settings:\n  block: |\n    Prix:\u00A05\n  quoted: "a\n    b:\u00A0c"';
  expect(await valuesOf({ block: z.string(), quoted: z.string() }, { yaml })).toEqual({
    block: 'Prix:\u00A05\n',
    quoted: 'a b:\u00A0c',
  });
});

test('a file keeps the spelling of what is wanted as text', async () => {
  const shape = { tag: z.string(), labels: z.record(z.string(), z.string()), any: z.unknown(), on: z.boolean() };
  const yaml = 'settings: { tag: 1.10, labels: { a: 010, b: true }, any: [1, true], on: yes }';
  expect(await valuesOf(shape, { yaml })).toEqual({
    tag: '1.10',
    labels: { a: '010', b: 'true' },
    any: [1, true],
    on: true,
  });
});

test('the members of a group come from different layers', async () => {
  const shape = {
    db: z.object({ host: z.string(), port: z.int().default(5432), user: z.string() }),
    pool: z.object({ limits: z.object({ max: z.int().default(4) }) }),
    tls: z.object({ ca: z.string() }).optional(),
  };
  const setup = { yaml: 'settings: { db: { host: a } }', env: { OPERATOR_SETTINGS__DB__USER: 'me' } };
  expect(await valuesOf(shape, setup)).toEqual({
    db: { host: 'a', port: 5432, user: 'me' },
    pool: { limits: { max: 4 } },
  });
});

test('a missing setting names its variable, unless nothing that runs needs it', async () => {
  const shape = { db: z.object({ host: z.string() }), port: z.int().default(1) };
  expect(await problemsOf(serviceWith(shape))).toEqual([
    'Mine: settings.db.host is required. Set it in operator.yaml or as OPERATOR_SETTINGS__DB__HOST.',
  ]);
  expect(await valuesOf(shape, { lenient: true })).toEqual({ port: 1 });
  expect((await load(serviceWith(shape, { enabled: false }))).spec.settings.size).toBe(0);
});

test('a wrong or unknown setting names its line', async () => {
  const yaml = 'settings:\n  port: many\n  prot: 1';
  expect(await problemsOf({ ...serviceWith({ port: z.int() }), yaml })).toEqual([
    expect.stringMatching(/^operator.yaml:3: settings: "prot" .* mean "port"/),
    expect.stringMatching(/^operator.yaml:2: settings.port: .*expected number/),
  ]);
});

test("a replaced service's settings are still known, and no longer required", async () => {
  class Mine extends Settings({ host: z.string(), port: z.int() }) {}
  const real = taking(class Real {}, Mine);
  const providers = [
    { token: 'db', provider: { useClass: real } },
    { token: 'db', provider: { useValue: 1 }, profile: 'test' },
  ];
  const setup = { reconcilers: [taking(reconciler(), 'db')], providers, yaml: 'settings: { port: 1 }' };
  expect(await problemsOf(setup)).toEqual([expect.stringContaining('settings.host is required')]);
  expect((await load({ ...setup, env: { OPERATOR_PROFILE: 'test' } })).spec.profile).toBe('test');
});

test("a dependent's setting cannot take an option's name", async () => {
  const dependent = taking(class Clashing extends Html {}, class Mine extends Settings({ adopt: z.string() }) {});
  const problems = await problemsOf({ reconcilers: [reconciler({}, Dependent(dependent))] });
  expect(problems[0]).toMatch(/^Mine: the setting "adopt" .* Rename/);
});

test.each([
  ['plain', secret(z.string())],
  ['wrapped', secret(z.string()).min(2).optional()],
  ['transformed', secret(z.string()).transform((text) => text.trim())],
  ['piped', secret(z.string().transform((text) => text.trim()))],
  ['described', secret(z.string()).describe('The password.').default('fallback2')],
  ['listed', z.array(secret(z.string()))],
])('a %s secret is masked, and handed to the redactor', async (_, password) => {
  const setup = serviceWith({ db: z.object({ password }) });
  const { spec, entries } = await load({ ...setup, env: { OPERATOR_SETTINGS__DB__PASSWORD: 'hunter2' } });
  expect(spec.secrets).toEqual(['hunter2']);
  expect(entries.at(-1)).toEqual({
    path: 'settings.db.password',
    value: '[redacted]',
    source: 'OPERATOR_SETTINGS__DB__PASSWORD',
  });
  expect(JSON.stringify(await configurationSchema(define(setup)))).not.toContain('fallback2');
});

test.each([
  'settings: { password: hunter2 }',
  'settings: { password:hunter2 }',
  'settings: { password: x,hunter2 }',
  'settings: hunter2',
  'settings:\n  password=hunter2',
  'settings:\n  password: *hunter2',
  'settings:\n  password: !hunter2',
  'settings:\n  password: >hunter2',
  'settings:\n  password: @hunter2',
  'settings:\n  password: "hunter2',
  'settings:\n  password: "a"hunter2',
  'settings:\n  password: hunter2: x',
  'settings:\n  password: {hunter2}',
])('the error for %j holds no secret', async (yaml) => {
  const password = secret(z.string().refine(() => false, { error: ({ input }) => `${String(input)} is weak` }));
  const message = (await problemsOf({ ...serviceWith({ password }), yaml })).join('\n');
  expect(message).toMatch(/operator.yaml:\d/);
  expect(message).not.toContain('hunter2');
});
