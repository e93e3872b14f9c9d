// Each way to build, run or test a new project that docs/toolchains.md names.
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { condaInstall, type ControlPlane, eventually, startControlPlane } from 'kube-tender/testing';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../tooling/src/project.js';
import { folderWith, start, succeed, tenderPath, writeFiles } from './support.js';

jest.setTimeout(600_000);

const TOOLS = ['vitest@4', 'tsx@4', 'pnpm@12', '@nestjs/core@12', '@nestjs/common@12', 'rxjs@7'];
const node = process.execPath;
const folder = folderWith();
const shop = join(folder, 'shop');
const tender = join(shop, 'node_modules/.bin/tender');
const npm = (cwd: string, ...args: string[]) => succeed(cwd, ['npm', '--no-audit', '--prefer-offline', ...args]);
const fixture = (name: string) => readFileSync(join(root, `packages/cli/test/fixtures/toolchains/${name}.tmpl`));

let plane: ControlPlane;
let untouched: string;
let greetings = 0;

beforeAll(async () => {
  const sdk = join(tenderPath(), '../../../..');
  const declarations = ['-p', root, '--emitDeclarationOnly', '--outDir', join(sdk, 'dist')];
  await succeed(root, [node, 'node_modules/typescript/bin/tsc', ...declarations]);
  await succeed(folder, [node, tenderPath(), 'init', 'shop']);
  cpSync(shop, (untouched = folderWith()), { recursive: true });
  await npm(shop, 'install', '--save-dev', ...TOOLS);
  writeFiles(shop, { 'src/nest.ts': fixture('nest.ts'), 'src/common.cts': fixture('common.cts') });
  await npm(shop, 'run', 'generate');
  plane = await startControlPlane();
  await kubectl('apply', '--server-side', '-f', 'deploy/kustomize/crds');
});
afterAll(() => plane?.stop());

const kubectl = (...args: string[]) =>
  succeed(shop, [plane.kubectl, '--kubeconfig', plane.kubeconfig, '--cache-dir', join(folder, 'kube'), ...args]);

/** Runs an operator until it has published a new greeting, and gives the published text. */
async function publishedBy(commandLine: string[], cwd = shop): Promise<string> {
  const name = `hello-${greetings++}`;
  const greeting = { apiVersion: 'shop.example.com/v1', kind: 'Greeting', metadata: { name }, spec: { message: 'Hi' } };
  await eventually(() => plane.request('POST', '/apis/shop.example.com/v1/namespaces/default/greetings', greeting));
  const env = { KUBECONFIG: plane.kubeconfig, OPERATOR_HTTP__PORT: '0' };
  const { child, output, ended } = start(cwd, commandLine, { env });
  const read = () => plane.request<any>('GET', `/api/v1/namespaces/default/configmaps/${name}`);
  try {
    return (await eventually(read, { timeout: 60_000 })).data.message;
  } catch (cause) {
    throw new Error(`${commandLine.join(' ')} published nothing:\n${output.stdout}${output.stderr}`, { cause });
  } finally {
    child.kill('SIGTERM');
    await ended;
  }
}

const controllersIn = async (...commandLine: string[]) =>
  JSON.parse(await succeed(shop, [...commandLine, '-o', 'json'])).controllers.map(({ name }) => name);

test('npm ci --omit=dev installs what a built project needs', async () => {
  const production = folderWith();
  for (const path of ['package.json', 'package-lock.json', 'vendor', 'dist'])
    cpSync(join(shop, path), join(production, path), { recursive: true });
  await npm(production, 'ci', '--omit=dev');
  expect(existsSync(join(production, 'node_modules/jest'))).toBe(false);
  expect(await publishedBy([node, 'dist/main.js'], production)).toBe('Hi');
});

test('pnpm installs, tests and bundles a new project', async () => {
  const pnpm = (...args: string[]) => succeed(untouched, [join(shop, 'node_modules/.bin/pnpm'), ...args]);
  await pnpm('install', '--no-frozen-lockfile');
  await pnpm('test', '-t', 'publishes');
  await pnpm('run', 'bundle');
  expect(await publishedBy([node, 'bundle/main.mjs'], untouched)).toBe('Hi');
});

test("Vitest runs the project's tests on one control plane", async () => {
  const tests = readFileSync(join(shop, 'test/operator.test.ts'), 'utf8').replace('@jest/globals', 'vitest');
  const shares = `test('it publishes the plane', () => expect(process.env.TENDER_CONTROL_PLANE).toMatch('http'));`;
  writeFiles(shop, { 'vitest.config.ts': fixture('vitest.config.ts'), 'test/operator.test.ts': tests + shares });
  const env = { TENDER_CONTROL_PLANE: undefined, JEST_WORKER_ID: undefined, NO_COLOR: '1' };
  expect(await succeed(shop, ['npx', 'vitest', 'run', '-t', 'publishes'], { env })).toMatch(/Tests +2 passed/);
});

test('the global setup keeps its first name', async () => {
  const [first, neutral] = ['jest', 'global'].map((name) => `require('kube-tender/testing/${name}-setup').default`);
  expect(await succeed(shop, [node, '-p', `typeof ${first} + (${first} === ${neutral})`])).toBe('functiontrue\n');
});

test('CommonJS can require the package, and tender finds its operator', async () => {
  expect(await publishedBy([node, 'dist/common.cjs'])).toBe('Hi');
  expect(await controllersIn(node, tender, 'describe', 'dist/common.cjs')).toEqual(['greeting']);
  await succeed(shop, [node, '-e', "require('kube-tender/kinds'); require('kube-tender/testing')"]);
});

test("under NestJS a dependent gets Nest's own instance of a service", async () => {
  expect(await publishedBy([node, 'dist/nest.js'])).toBe('Hi from Nest');
  expect(await controllersIn(node, tender, 'describe', 'dist/nest.js')).toEqual(['greeting']);
});

test('tsx runs the sources, and so does tender', async () => {
  expect(await publishedBy([node, '--import', 'tsx', 'src/main.ts'])).toBe('Hi');
  expect(await controllersIn(node, tender, 'describe', 'src/main.ts')).toEqual(['greeting']);
  expect(await controllersIn('npx', 'tsx', tender, 'describe', 'src/main.ts')).toEqual(['greeting']);
  await succeed(shop, [node, tender, 'generate', 'src/main.ts', '--check']);
  expect(await publishedBy([node, tender, 'dev', 'src/main.ts', '--kubeconfig', plane.kubeconfig])).toBe('Hi');
});

test('standard decorators work', async () => {
  const flags = ['--experimentalDecorators', 'false', '--emitDecoratorMetadata', 'false', '--outDir', 'standard'];
  await succeed(shop, ['npx', 'tsc', ...flags]);
  expect(readFileSync(join(shop, 'standard/reconciler.js'), 'utf8')).toContain('__esDecorate');
  expect(await publishedBy([node, 'standard/main.js'])).toBe('Hi');
});

test('Node.js runs a TypeScript file that has no decorator syntax', async () => {
  const stripsTypes = process.features['typescript']
    ? node
    : join(await condaInstall('node-24', ['nodejs=24']), 'node');
  writeFiles(untouched, { 'src/plain.ts': fixture('plain.ts') });
  const flags = ['--noEmit', '--erasableSyntaxOnly', '--allowImportingTsExtensions'];
  await succeed(untouched, ['npx', 'tsc', ...flags]);
  expect(await publishedBy([stripsTypes, 'src/plain.ts'], untouched)).toBe('Hi');
  // This project has no tsx.
  const describe = [stripsTypes, 'node_modules/kube-tender/dist/cli/src/main.js', 'describe', 'src/plain.ts'];
  expect(await succeed(untouched, describe)).toContain('greeting');
});
