import { expect, test } from '@jest/globals';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { installationOf } from '../src/generate/installation.js';
import { GENERATED_MARK } from '../src/generate/files.js';
import { fullOutput } from '../src/generate/layouts.js';
import { inspect } from '../src/inspect.js';
import { vaultOperator } from './fixtures/vault.js';
import { folderWith, project, runsVault, tender, writeFiles } from './support.js';

const group = 'generate.cli.example.com';

async function manifests(configuration: string, choices = {}) {
  const assembly = await inspect(
    vaultOperator({ group }).definition,
    {},
    folderWith({ 'operator.yaml': configuration }),
  );
  const files = [...fullOutput(installationOf(assembly, choices)).files].filter(([path]) =>
    /^kustomize\/(?!components)/.test(path),
  );
  return files.flatMap(([, text]) => parseAllDocuments(text).map((document) => document.toJS()));
}

const rolesIn = (all: any[]) =>
  all.filter(({ kind }) => kind.endsWith('Role')).map(({ kind, metadata }) => [kind, metadata.namespace]);

test('fixed namespaces give Roles only, with the permissions declared by hand', async () => {
  const all = await manifests('defaults: { namespaces: [b, a] }\nleaderElection: { enabled: true }', {
    namespace: 'ops',
  });
  expect(rolesIn(all)).toEqual([
    ['Role', 'a'],
    ['Role', 'b'],
    ['Role', 'ops'],
  ]);
  const byHand = { apiGroups: [''], resources: ['services/status'], verbs: ['get'] };
  expect(all.find(({ kind }) => kind === 'Role').rules).toContainEqual(byHand);
  expect(all.map(({ kind }) => kind)).not.toContain('Namespace');
  expect(all.at(-1).spec).toMatchObject({ replicas: 2, strategy: { type: 'RollingUpdate' } });
});

test('without a lease, two replicas never overlap', async () => {
  const all = await manifests('http: { port: 9000 }\nshutdownTimeout: 2m');
  expect(rolesIn(all)).toEqual([['ClusterRole', undefined]]);
  const { template, ...rollout } = all.at(-1).spec;
  expect(rollout).toMatchObject({ replicas: 1, strategy: { type: 'Recreate' } });
  expect(template.spec).toMatchObject({
    terminationGracePeriodSeconds: 130,
    containers: [{ ports: [{ containerPort: 9000 }] }],
  });
});

test.each([
  ['http: { port: 0 }', {}, 'probes need a fixed http.port'],
  ['http: { host: localhost }', {}, 'probes cannot reach http.host'],
  ['client: { context: laptop }', {}, 'it sets client.kubeconfig or client.context'],
  ['', { namespace: 'Team A' }, '"Team A" cannot be a namespace'],
  ['', { image: 'a\nb: c' }, 'is not an image'],
])('%j with %j is refused', async (configuration, choices, message) => {
  await expect(manifests(configuration, choices)).rejects.toThrow(message);
});

test('--check passes only on current files, and a breaking change needs consent', async () => {
  const folder = project(runsVault({ group }), { 'operator.prod.yaml': 'leaderElection: { enabled: true }' });
  const read = (path: string) => readFileSync(join(folder, 'deploy', path), 'utf8');
  const generate = (...flags: string[]) =>
    tender(folder, ['generate', ...flags], { env: { OPERATOR_HTTP__PORT: '1' } });
  expect(await generate()).toMatchObject({ code: 0, stderr: '' });
  const deployment = read('kustomize/deployment.yaml');
  expect(deployment).toMatch(/image: vault:1.2.3[^]*value: prod[^]*containerPort: 8080/);

  writeFiles(folder, {
    'deploy/kustomize/deployment.yaml': deployment.replaceAll('\n', '\r\n'),
    'deploy/helm/mine.yaml': 'a: 1',
  });
  expect(await generate('--check')).toMatchObject({ code: 0, stdout: 'deploy is up to date.\n' });

  writeFiles(folder, { 'deploy/helm/old.yaml': GENERATED_MARK });
  const stale = await generate('--check', '--image', 'other:1');
  expect(stale).toMatchObject({ code: 1, stderr: expect.stringMatching(/stale[^]*deployment.yaml[^]*old.yaml/) });

  writeFiles(folder, { 'dist/main.js': runsVault({ group, choices: ['small'] }) });
  expect(await generate()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('spec.size no longer allows "large"'),
  });
  expect(read(`kustomize/crds/vaults.${group}.yaml`)).toContain('large');
  expect((await generate('--allow-breaking')).code).toBe(0);
  expect(read(`kustomize/crds/vaults.${group}.yaml`)).not.toContain('large');
  expect(['old', 'mine'].map((name) => existsSync(join(folder, `deploy/helm/${name}.yaml`)))).toEqual([false, true]);
});

test("it never overwrites the user's own file", async () => {
  const folder = project(runsVault({ group }), { 'deploy/helm/values.yaml': 'mine: true' });
  expect(await tender(folder, ['generate'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('did not write it'),
  });
  expect(existsSync(join(folder, 'deploy/kustomize'))).toBe(false);
});
