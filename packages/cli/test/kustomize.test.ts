import { expect, test } from '@jest/globals';
import { sharedControlPlane } from 'kube-tender/testing';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { outputInto } from '../src/generate/own-folder.js';
import { vaultOperator } from './fixtures/vault.js';
import { generatedFor, objectsIn } from './helm.js';
import { folderWith, project, runsVault, succeed, tender, writeFiles } from './support.js';

const group = 'kustomize.cli.example.com';
const build = async (folder: string) =>
  objectsIn(await succeed(folder, [(await sharedControlPlane()).kubectl, 'kustomize']));

test('the components add monitoring and a budget to the base', async () => {
  const { out } = await generatedFor(vaultOperator({ group }), '');
  const components = ['service-monitor', 'alerts', 'disruption-budget'].map(
    (name) => `../kustomize/components/${name}`,
  );
  writeFiles(out, { 'production/kustomization.yaml': JSON.stringify({ resources: ['../kustomize'], components }) });
  const base = (await build(join(out, 'kustomize'))).map(({ kind }) => kind);
  const added = (await build(join(out, 'production'))).filter(({ kind }) => !base.includes(kind));
  const byKind = Object.fromEntries(added.map(({ kind, spec }) => [kind, spec]));
  expect(Object.keys(byKind).sort()).toEqual(['PodDisruptionBudget', 'PrometheusRule', 'Service', 'ServiceMonitor']);
  expect(byKind.PrometheusRule.groups[0].rules[0].expr).toBe(
    'tender_watch_healthy{job="vault-metrics",namespace="vault-system"} == 0',
  );
});

test("--into a base writes only the CRDs and RBAC, beside the user's files", async () => {
  const folder = project(runsVault({ group }), { 'base/kustomization.yaml': 'resources: [tender]' });
  const generate = (...flags: string[]) => tender(folder, ['generate', '--into', 'base', '-n', 'ops', ...flags]);
  expect(await generate()).toMatchObject({ code: 0, stderr: expect.stringContaining('service account vault in ops') });
  expect(readdirSync(join(folder, 'base'))).toEqual(['kustomization.yaml', 'tender']);
  const kinds = (await build(join(folder, 'base'))).map(({ kind }) => kind);
  expect(kinds).toEqual(['CustomResourceDefinition', 'ServiceAccount', 'ClusterRole', 'ClusterRoleBinding']);
  expect(await generate('--check')).toMatchObject({ code: 0, stdout: 'base is up to date.\n' });
});

test('--into refuses a folder that is no chart or base of the user', async () => {
  const { chart } = await generatedFor(vaultOperator({ group }), '');
  expect(() => outputInto(chart)).toThrow('a folder of your own');
  expect(() => outputInto(folderWith())).toThrow('has neither');
  expect(() => outputInto(folderWith({ 'Chart.yaml': '', 'kustomization.yaml': '' }))).toThrow('has both');
});
