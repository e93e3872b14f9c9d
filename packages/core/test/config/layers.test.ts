import { expect, test } from '@jest/globals';
import { formatSelector } from '../../src/resource/label-selector.js';
import { load, problemsOf } from './fixtures.js';

const webpage = (line) => `controllers:\n  webpage:\n    ${line}\n`;
const WEBPAGE = 'OPERATOR_CONTROLLERS__WEBPAGE__';

test('each layer wins over those before it, and is listed as the source', async () => {
  const steps = [
    [{}, 4, '@ControllerConfiguration on WebPageReconciler'],
    [{ override: (config) => config.set({ concurrency: 5 }) }, 5, 'the override of WebPageReconciler'],
    [
      { yaml: webpage('concurrency: 6'), files: { 'operator.prod.yaml': webpage('concurrency: 7') } },
      6,
      'operator.yaml:3',
    ],
    [{ env: { OPERATOR_PROFILE: 'prod' } }, 7, 'operator.prod.yaml:3'],
    [{ env: { OPERATOR_PROFILE: 'prod', [`${WEBPAGE}CONCURRENCY`]: '8' } }, 8, `${WEBPAGE}CONCURRENCY`],
    [{ overrides: { controllers: { webpage: { concurrency: 9 } } } }, 9, 'overrides'],
  ];
  const setup = {};
  for (const [more, value, source] of steps) {
    const { controller, entries } = await load(Object.assign(setup, more));
    expect(controller.concurrency).toBe(value);
    expect(entries).toContainEqual({ path: 'controllers.webpage.concurrency', value, source });
    expect(entries).toContainEqual({ path: 'shutdownTimeout', value: '30s', source: 'default' });
  }
});

test('defaults fill in only what a controller does not set', async () => {
  const { controller, entries } = await load({
    config: { defaults: { resync: '1h', retry: { multiplier: 3 } } },
    env: { OPERATOR_DEFAULTS__CONCURRENCY: '32', OPERATOR_DEFAULTS__RESYNC: '2h' },
  });
  expect(controller).toMatchObject({ concurrency: 4, resync: 7_200_000, retry: { multiplier: 3 } });
  expect(entries).toContainEqual({
    path: 'controllers.webpage.resync',
    value: '2h',
    source: 'OPERATOR_DEFAULTS__RESYNC',
  });
});

test('of namespaces and namespaceSelector, the later replaces the other', async () => {
  const selected = await load({ yaml: webpage('namespaces: [a]'), env: { [`${WEBPAGE}NAMESPACE_SELECTOR`]: 'team' } });
  expect([selected.controller.namespaces, formatSelector(selected.controller.namespaceSelector)]).toEqual([
    'all',
    'team',
  ]);
  expect(selected.entries.map(({ path }) => path)).not.toContain('controllers.webpage.namespaces');
  const listed = await load({ yaml: webpage('namespaceSelector: team'), env: { [`${WEBPAGE}NAMESPACES`]: 'a' } });
  expect(listed.controller).toMatchObject({ namespaces: ['a'], namespaceSelector: undefined });
});

test('an empty namespaceSelector does not widen the default namespaces', async () => {
  const env = { OPERATOR_DEFAULTS__NAMESPACES: 'a', [`${WEBPAGE}NAMESPACE_SELECTOR`]: '' };
  expect((await load({ env })).controller).toMatchObject({ namespaces: ['a'], namespaceSelector: undefined });
});

test.each([
  ['NAMESPACES', ' a, b ,', { namespaces: ['a', 'b'] }],
  ['NAMESPACES', '["a", "b"]', { namespaces: ['a', 'b'] }],
  ['NAMESPACES', '*', { namespaces: 'all' }],
  ['ENABLED', 'No', { enabled: false }],
  ['CONCURRENCY', '', { concurrency: 4 }],
  ['RESYNC', '0', { resync: 0 }],
  ['TIMEOUT', '1h 30m', { timeout: 5_400_000 }],
  ['RETRY__MAX_ATTEMPTS', '3', { retry: { maxAttempts: 3 } }],
])('%s=%s is understood', async (key, text, expected) => {
  expect((await load({ env: { [WEBPAGE + key]: text } })).controller).toMatchObject(expected);
});

test("a dependent's options come from files and variables", async () => {
  const { controller } = await load({
    yaml: webpage('dependents: { html: { matcher: dry-run, namespaces: [007] }, secrets: { cache: metadata } }'),
    env: { [`${WEBPAGE}DEPENDENTS__DNS_RECORD__POLL`]: '5s' },
  });
  expect(controller.dependents).toMatchObject([
    { matcher: 'dry-run', namespaces: ['007'] },
    { matcher: undefined },
    { cache: undefined },
    { poll: 5000 },
    { cache: 'metadata' },
  ]);
});

test("shutdownTimeout has a variable, and Kubernetes' variables for Services are ignored", async () => {
  const env = { OPERATOR_SHUTDOWN_TIMEOUT: '5s', OPERATOR_HTTP_PORT: 'tcp://10.0.0.8:80', OPERATOR_NAME: 'x' };
  expect((await load({ env })).spec).toMatchObject({ name: 'web', shutdownTimeout: 5000, http: { port: 8080 } });
});

test('a dependency that code gives as a class is listed by its name', async () => {
  const { entries } = await load();
  expect(entries.find(({ path }) => path.endsWith('.deployment.dependsOn')).value).toEqual(['html']);
});

test('a variable that lacks only its double underscore gets a warning, and no other does', async () => {
  const env = {
    OPERATOR_LOG_LEVEL: 'debug',
    OPERATOR_CONTROLLERS_WEBPAGE_LABEL_SELECTOR: 'a=b',
    OPERATOR_SHUTDOWN_TIMEOUT: '5s',
    OPERATOR_HTTP_PORT: 'tcp://10.0.0.8:80',
    OPERATOR_NAME: 'x',
  };
  expect((await load({ env })).warnings).toEqual([
    'OPERATOR_LOG_LEVEL is ignored. Did you mean OPERATOR_LOG__LEVEL?',
    `OPERATOR_CONTROLLERS_WEBPAGE_LABEL_SELECTOR is ignored. Did you mean ${WEBPAGE}LABEL_SELECTOR?`,
  ]);
});

test.each([
  ['a byte order mark and CRLF', '\uFEFFhttp:\r\n  port: 1\r\n'],
  ['document markers', '---\nhttp: { port: 1 }\n---\n'],
  ['quotes and empty keys', 'http:\n  port: "1"\n  host:\ncontrollers:\n'],
  ['a merge', 'leaderElection: &off { enabled: false }\nhttp: { <<: *off, port: 1 }'],
  ['JSON', '{"http": {"port": 1}}'],
])('a file with %s is read', async (_, yaml) => {
  expect((await load({ yaml })).spec.http.port).toBe(1);
});

const bomb = (seed) =>
  Array.from({ length: 11 }, (_, n) => `k${n}: &k${n} [${n ? Array(9).fill(`*k${n - 1}`) : seed}]`).join('\n');

test.each([
  [{ yaml: webpage('namespace: [a]') }, /^operator.yaml:3: controllers.webpage: "namespace" .* mean "namespaces"/],
  [{ yaml: webpage('dependents: { deploymnt: {} }') }, /"deploymnt" is not a dependent. Did you mean "deployment"/],
  [{ yaml: 'namespaces: [a]' }, /Is defaults.namespaces meant/],
  [{ yaml: '__proto__: { a: 1 }' }, /"__proto__" is not an option/],
  [{ yaml: webpage('resync: 30') }, /:3: controllers.webpage.resync: 30 has no unit/],
  [{ yaml: webpage('filter: x') }, /only code can set this/],
  [{ yaml: webpage('namespaces: []') }, /the list is empty/],
  [{ yaml: webpage('labelSelector: !paused') }, /:3: a value that starts with "!"/],
  [{ yaml: webpage('namespaces: *') }, /^operator.yaml:3: .*quotes/],
  [{ yaml: 'defaults: { namespaces: [a], namespaceSelector: b }' }, /are both set/],
  [{ yaml: 'http: 8080' }, /^operator.yaml:1: http: write "key: value" pairs/],
  [{ yaml: 'http:\n\tport: 1' }, /:2: a tab/],
  [{ yaml: 'log: {}\nhttp: {}\nlog: {}' }, /:3: this key repeats that at operator.yaml:1/],
  [{ yaml: 'log: {}\n---\nhttp: {}' }, /:2: a second document/],
  [{ yaml: 'http:\n  port:\u00A01' }, /:2: this line has a non-breaking space/],
  [{ yaml: 'http:\n\u00A0\u00A0port: 1' }, /:2: this line has a non-breaking space/],
  [{ yaml: '```yaml\nlog: {}\n```' }, /:1: this line is a Markdown fence/],
  [{ env: { OPERATOR_CONFIG: '.' } }, /this is a folder/],
  [{ yaml: 'apiVersion: v1\nkind: Pod' }, /a Kubernetes manifest/],
  [{ yaml: 'leaderElection: { leaseDuration: 5s }' }, /:1: leaderElection.renewDeadline \(10s\) must be shorter/],
  [{ yaml: Buffer.from('\uFEFFlog: {}', 'utf16le') }, /Save the file as UTF-8/],
  [{ yaml: `#${'x'.repeat(1024 * 1024)}` }, /larger than 1 MiB/],
  [{ yaml: bomb('x') }, /aliases expand too far/],
  [{ yaml: bomb('') }, /aliases expand too far/],
  [{ yaml: 'log: &a { level: *a }' }, /aliases expand too far/],
  [{ files: { 'operator.yml': '' } }, /rename it/],
  [{ env: { OPERATOR_CONFIG: 'absent.yaml' } }, /^OPERATOR_CONFIG: .*absent.yaml/],
  [{ env: { OPERATOR_PROFILE: 'prod' } }, /^OPERATOR_PROFILE: .*operator.prod.yaml/],
  [{ env: { OPERATOR_PROFILE: '../x' } }, /not a profile's name/],
  [
    { env: { [`${WEBPAGE}CONCURRENCY`]: 'many' } },
    /^OPERATOR_CONTROLLERS__WEBPAGE__CONCURRENCY: "many" is not a whole/,
  ],
  [{ env: { OPERATOR_HTPP__PORT: '1' } }, /Did you mean OPERATOR_HTTP__PORT\?/],
  [{ env: { OPERATOR_HTTP__PORT__X: '1' } }, /Set OPERATOR_HTTP__PORT\./],
  [{ env: { OPERATOR_DEFAULTS__RETRY: '1' } }, /OPERATOR_DEFAULTS__RETRY__INITIAL_INTERVAL/],
  [{ env: { OPERATOR_SHUTDOWN_TIMEOUT: '30' } }, /30s or 30ms/],
  [{ env: { OPERATOR_LOG__LEVEL: 'warning' } }, /Did you mean "warn"/],
])('mistake %# gives one line', async (setup, line) => {
  expect(await problemsOf(setup)).toEqual([expect.stringMatching(line)]);
});

test('mistakes in all layers come together, also where a later layer wins', async () => {
  const problems = await problemsOf({
    config: { http: { port: -1 } },
    yaml: 'http: { port: x }\nlog: { levl: info }',
    env: { OPERATOR_HTTP__PORT: '80', OPERATOR_LOG__FORMAT: 'xml' },
  });
  expect(problems.map((line) => line.split(': ')[0])).toEqual([
    'new Operator(…)',
    'operator.yaml:1',
    'operator.yaml:2',
    'OPERATOR_LOG__FORMAT',
  ]);
});

test("a named file's profile stands beside it", async () => {
  const files = { 'app.yaml': '', 'app.dev.yaml': 'http: { port: 1 }' };
  const { spec } = await load({ files, env: { OPERATOR_CONFIG: 'app.yaml', OPERATOR_PROFILE: 'dev' } });
  expect(spec).toMatchObject({ profile: 'dev', http: { port: 1 } });
});
