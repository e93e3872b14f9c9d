import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { buildSync } from 'esbuild';
import { type ControlPlane, eventually, startControlPlane } from 'kube-tender/testing';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from '../../tooling/src/project.js';
import { folderWith, start, succeed, tender, tenderPath, writeFiles } from './support.js';

jest.setTimeout(180_000);

const MAIN = `import { AdmissionConfiguration, ControllerConfiguration, Dependent, KubernetesDependent, Operator } from 'kube-tender';
import { ConfigMap, Service } from 'kube-tender/kinds';

if (process.env.FAIL) new Operator({ name: 'a' }).setNamespaces('all');

class Db extends KubernetesDependent {
  resource = ConfigMap;
  desired = () => ({});
}
class Pinned extends KubernetesDependent {
  resource = ConfigMap;
  desired = () => ({ metadata: { name: 'pinned' } });
}
@ControllerConfiguration({ resource: Service, labelSelector: 'mirrored' })
@Dependent(Db)
@Dependent(Pinned, { name: 'pinned' })
class MirrorReconciler {}

@AdmissionConfiguration({ resource: Service, enabled: false })
class MirrorRules {}

await new Operator({ name: 'mirror' }).register(MirrorReconciler).register(MirrorRules).run();
`;

// No folder above this one has a node_modules.
const shipped = mkdtempSync(join(tmpdir(), 'tender-bundle-'));
let plane: ControlPlane, project: string;

beforeAll(async () => {
  tenderPath();
  project = folderWith({ 'package.json': '{ "type": "module" }', 'src/main.ts': MAIN });
  const compile = { entryPoints: ['src/main.ts'], outdir: 'dist', target: 'node20', sourcemap: true };
  buildSync({ ...compile, absWorkingDir: project, tsconfigRaw: { compilerOptions: { experimentalDecorators: true } } });
  mkdirSync(join(project, 'node_modules'));
  symlinkSync(join(root, 'node_modules/esbuild'), join(project, 'node_modules/esbuild'));
  expect(await tender(project, ['bundle'])).toMatchObject({ code: 0, stderr: '' });
  cpSync(join(project, 'bundle'), shipped, { recursive: true });
  plane = await startControlPlane();
});
afterAll(async () => {
  rmSync(shipped, { recursive: true });
  await plane?.stop();
});

/** All that an operator prints until it has started, or failed to. */
async function startup(cwd: string, module: string, KUBECONFIG = plane.kubeconfig): Promise<string> {
  const env = { KUBECONFIG, OPERATOR_HTTP__PORT: '0' };
  const { child, output, ended } = start(cwd, [process.execPath, module], { env });
  const printed = () => output.stdout + output.stderr;
  await eventually(() => expect(child.exitCode !== null || printed().includes('has started')).toBe(true));
  child.kill('SIGTERM');
  await ended;
  return printed();
}

test('a bundle keeps the names that are stored', async () => {
  const env = { OPERATOR_CONTROLLERS__MIRROR__DEPENDENTS__DB__ADOPT: 'neither' };
  const { stderr } = await start(shipped, [process.execPath, 'main.mjs'], { env }).ended;
  expect(stderr).toMatch(/MIRROR__DEPENDENTS__DB__ADOPT.*"neither"/s);
  expect(await startup(shipped, 'main.mjs')).not.toContain('minified');
});

test('a bundle takes at most 10 MB', () => {
  const sizes = readdirSync(join(shipped, 'lib')).map((name) => statSync(join(shipped, 'lib', name)).size);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(10_000_000);
});

test('a stack trace names the line of the source', async () => {
  const { stderr } = await start(shipped, [process.execPath, 'main.mjs'], { env: { FAIL: '1' } }).ended;
  expect(stderr).toMatch(/\n +at \w+\.setNamespaces .*operator\/operator\.js:.*\n +at .*src\/main\.ts:4:/);
});

test('client-node works from the bundle, and is loaded only on use', async () => {
  const config = { 'access-token': plane.token, expiry: '2999-01-01T00:00:00Z' };
  const needsIt = plane.writeKubeconfig({ user: { 'auth-provider': { name: 'gcp', config } } });
  expect(await startup(shipped, 'main.mjs', needsIt)).toContain('mirror has started');

  const files = readdirSync(join(shipped, 'lib')).map((name) => join(shipped, 'lib', name));
  const holders = files.filter((file) => readFileSync(file, 'utf8').includes('GoogleCloudPlatformAuth'));
  for (const file of holders) rmSync(file);
  expect(await startup(shipped, 'main.mjs')).toContain('mirror has started');
  expect(await startup(shipped, 'main.mjs', needsIt)).toContain('Cannot find module');
});

test('import() gives the same exports from a bundle as from the files', async () => {
  writeFiles(project, {
    'dist/common.cjs': 'exports.__esModule = true; exports.named = 1; exports.default = 2;',
    'dist/modern.js': 'export const named = await Promise.resolve(3); export default 4;',
    'dist/imports.js': `for (const loaded of [await import('./common.cjs'), await import('./modern.js')])
      console.log(loaded.named, JSON.stringify(loaded.default));
      console.log(await import('absent').catch(() => 'optional'));`,
  });
  await succeed(project, [process.execPath, tenderPath(), 'bundle', 'dist/imports.js', '--out', 'imports']);
  const printedBy = (module: string) => succeed(project, [process.execPath, module]);
  expect(await printedBy('imports/main.mjs')).toBe(await printedBy('dist/imports.js'));
});

test.each([
  { what: 'with the SDK', options: {}, warnings: 3 },
  { what: 'without the SDK', options: { packages: 'external' as const }, warnings: 3 },
  { what: 'with its names kept', options: { keepNames: true }, warnings: 0 },
  { what: 'without the SDK and with its names kept', options: { packages: 'external', keepNames: true }, warnings: 0 },
])('a build minified $what gives $warnings warnings', async ({ options, warnings }) => {
  const banner = { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" };
  const minified = { bundle: true, minify: true, platform: 'node', format: 'esm', outfile: 'min.mjs', banner } as const;
  const external = ['@kubernetes/client-node'];
  buildSync({ ...minified, ...options, external, entryPoints: ['dist/main.js'], absWorkingDir: project });
  const printed = await startup(project, 'min.mjs');
  expect(printed).toContain('mirror has started');
  expect(printed.split('This build looks minified').length - 1).toBe(warnings);
});

test('bundle replaces only its own files, and keeps them when it fails', async () => {
  writeFiles(project, { 'mine/lib/notes.txt': 'mine', 'dist/broken.js': "import 'native-addon';" });
  expect((await tender(project, ['bundle', '--out', 'mine'])).stderr).toContain('is not from tender bundle');
  expect(readdirSync(join(project, 'mine/lib'))).toEqual(['notes.txt']);

  const before = readdirSync(join(project, 'bundle/lib'));
  expect((await tender(project, ['bundle', 'dist/broken.js'])).stderr).toMatch(/--external.*native-addon/s);
  expect(readdirSync(join(project, 'bundle/lib'))).toEqual(before);
  await succeed(project, [process.execPath, tenderPath(), 'bundle', 'dist/broken.js', '--external', 'native-addon']);
  expect(readdirSync(join(project, 'bundle/lib'))).toEqual(['operator.mjs', 'operator.mjs.map']);
});

test('without esbuild, bundle says what to install', async () => {
  const { code, stderr } = await tender(folderWith({ 'dist/main.js': '' }), ['bundle']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('npm install --save-dev esbuild')]);
});
