// What a newcomer does, with the package as npm delivers it.
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { condaInstall, type ControlPlane, eventually, startControlPlane } from 'kube-tender/testing';
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findConda } from '../../testing/src/control-plane/conda.js';
import { root } from '../../tooling/src/project.js';
import { yamlText } from '../src/yaml-text.js';
import { buildahCommand, hasBuildah, makeBaseImages } from './buildah.js';
import { AWKWARD, TEXTS } from './fixtures/texts.js';
import { folderWith, start, succeed, writeFiles } from './support.js';

jest.setTimeout(600_000);

// However it is escaped, Kustomize itself turns U+0085 into a space: it reads its own JSON as YAML.
const portable = (texts: string[]) => texts.map((text) => text.replaceAll('\u0085', ''));
const TRICKY = portable(AWKWARD);

const folder = folderWith({ 'package.json': '{}' });
const shop = join(folder, 'shop');
const tender = [process.execPath, join(shop, 'node_modules/.bin/tender')];
const npm = (cwd: string, ...args: string[]) =>
  succeed(cwd, ['npm', ...args], { env: { TENDER_CONTROL_PLANE: undefined, npm_config_audit: 'false' } });
const edit = (path: string, from: string, to: string) =>
  writeFiles(shop, { [path]: readFileSync(join(shop, path), 'utf8').replace(from, () => to) });

let plane: ControlPlane;
const kubectl = (args: string[], input?: string, kubeconfig = plane.kubeconfig) =>
  succeed(shop, [plane.kubectl, '--kubeconfig', kubeconfig, '--cache-dir', join(folder, 'kube'), ...args], { input });

/** With neither conda nor helm on the PATH, the test fails. The control plane brings kubectl. */
async function helm(...args: string[]): Promise<string> {
  const program = findConda() ? join(await condaInstall('helm', ['kubernetes-helm']), 'helm') : 'helm';
  return succeed(shop, [program, ...args], {
    env: { KUBECONFIG: plane.kubeconfig, HELM_CACHE_HOME: join(folder, 'helm') },
  });
}

beforeAll(async () => {
  await npm(root, 'pack', '--pack-destination', folder);
  await npm(folder, 'install', `./${readdirSync(folder).find((name) => name.endsWith('.tgz'))}`);
  await npm(folder, 'exec', '--no', '--', 'tender', 'init', 'shop');
  await npm(shop, 'install');
  plane = await startControlPlane();
});
afterAll(() => plane?.stop());

test("the new project's tests pass, and editors find the schema", async () => {
  await npm(shop, 'test');
  const schema = /\$schema=(.*)/.exec(readFileSync(join(shop, 'operator.yaml'), 'utf8'))?.[1] ?? '';
  expect(JSON.parse(readFileSync(join(shop, schema), 'utf8')).title).toBe('Configuration of shop');
});

test('dev runs it on a control plane of its own, restarts it on save, and leaves nothing behind', async () => {
  const env = { OPERATOR_HTTP__PORT: '0', OPERATOR_LOG__FORMAT: 'json' };
  const { child, output, ended } = start(shop, [...tender, 'dev'], { env });
  const patiently = (check: () => unknown) => eventually(check, { timeout: 120_000 });
  await patiently(() => expect(output.stdout + output.stderr).toContain('shop has started'));
  const kubeconfig = /export KUBECONFIG=(.*)/.exec(output.stderr)?.[1] ?? '';
  const message = () => kubectl(['get', 'configmap/hello', '-o=jsonpath={.data.message}'], undefined, kubeconfig);
  await kubectl(['apply', '-f', 'examples/hello.yaml'], undefined, kubeconfig);
  await patiently(async () => expect(await message()).toBe('Hello, world'));
  const port = /"port":(\d+)/.exec(output.stdout + output.stderr)?.[1] ?? '';
  const explain = () => succeed(shop, [...tender, 'explain', 'greeting/hello', '--port', port]);
  await patiently(async () => expect(await explain()).toContain('created ConfigMap default/hello'));

  edit('src/dependents.ts', 'spec.message', 'spec.message.toUpperCase()');
  await patiently(async () => expect(await message()).toBe('HELLO, WORLD'));
  expect(output.stderr.match(/\w+ the CRD .*/g)).toEqual(['Installing the CRD greetings.shop.example.com.']);
  edit('src/resource.ts', 'message:', 'sender: z.string(),\nmessage:');
  await patiently(() => expect(output.stderr).toMatch(/Changing the CRD.*\nwarning: .*spec.sender becomes required/));
  child.kill('SIGINT');
  expect((await ended).code).toBe(0);
  expect(existsSync(kubeconfig)).toBe(false);
  edit('src/resource.ts', 'sender: z.string(),\n', '');
});

test("the server accepts Kustomize's and Helm's manifests, in which text stays text", async () => {
  const choices = `z.enum(${JSON.stringify(TRICKY)}).optional().describe(${JSON.stringify(TRICKY.join('\n'))})`;
  edit('src/resource.ts', 'message:', `choice: ${choices},\nmessage:`);
  await npm(shop, 'run', 'generate');
  await succeed(shop, [...tender, 'generate', '--check']);
  const get = async (...args: string[]) => JSON.parse(await kubectl(['get', ...args, '-o', 'json']));
  const installed = async (namespace: string) => {
    const crd = await get('crd/greetings.shop.example.com');
    const { choice } = crd.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties;
    expect(choice).toEqual({ type: 'string', enum: TRICKY, description: TRICKY.join('\n') });
    const account = `--as=system:serviceaccount:${namespace}:shop`;
    expect(await kubectl(['auth', 'can-i', account, '-n', namespace, 'update', 'leases/shop'])).toBe('yes\n');
    const { spec } = (await get('-n', namespace, 'deployment/shop')).spec.template;
    // This namespace enforces the restricted Pod Security Standard.
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'probe', namespace: 'shop-system' }, spec };
    await kubectl(['create', '--dry-run=server', '-f', '-'], JSON.stringify(pod));
    return spec.containers[0];
  };

  await kubectl(
    ['apply', '--server-side', '--warnings-as-errors', '-f', '-'],
    await kubectl(['kustomize', 'deploy/kustomize']),
  );
  const profile = { name: 'OPERATOR_PROFILE', value: 'prod' };
  expect(await installed('shop-system')).toMatchObject({ image: 'shop:0.1.0', env: [profile] });

  await kubectl([
    'delete',
    'crd/greetings.shop.example.com',
    'clusterrole/shop-controller',
    'clusterrolebinding/shop-controller',
  ]);
  await helm('lint', '--strict', 'deploy/helm');
  const values = ['--set', 'image=other:2', '--set-json', 'env=[{"name":"A","value":"on"}]'];
  await helm('install', 'shop', 'deploy/helm', '--namespace', '123', '--create-namespace', ...values);
  expect(await installed('123')).toMatchObject({ image: 'other:2', env: [profile, { name: 'A', value: 'on' }] });
  await helm('uninstall', 'shop', '--namespace', '123');
  await get('crd/greetings.shop.example.com');
});

test('any text survives Helm and Kustomize, also as the last value of a file', async () => {
  const lasts = ['a\n', 'a\n\n', 'a\nb', 'a\nb ', 'a\n \n', 'a\nb\u00a0', 'a\nb\u00a0\n'];
  const objects = [portable(TEXTS), ...lasts.map((text) => [text])].map((texts, index) => ({
    apiVersion: 'example.com/v1',
    kind: 'Texts',
    metadata: { name: `a${index}` },
    texts,
  }));
  const chart = folderWith({
    'Chart.yaml': yamlText({ apiVersion: 'v2', name: 'texts', version: '1.0.0' }),
    'kustomization.yaml': yamlText({ resources: ['templates/texts.yaml'] }),
    'templates/texts.yaml': yamlText(...objects),
  });
  for (const rendered of [await helm('template', chart), await kubectl(['kustomize', chart])]) {
    const lines = await kubectl(['label', '--local', '-f', '-', '-o=jsonpath={.texts}{"\\n"}', 'a=b'], rendered);
    expect(JSON.parse(`[${lines.trim().replaceAll('\n', ',')}]`)).toEqual(objects.map(({ texts }) => texts));
  }
});

test('the package holds all that its README and docs link to', () => {
  const sdk = join(shop, 'node_modules/kube-tender');
  const pages = ['README.md', ...readdirSync(join(sdk, 'docs')).map((name) => `docs/${name}`)];
  const targets = pages.flatMap((page) =>
    [...readFileSync(join(sdk, page), 'utf8').matchAll(/\]\(([\w./-]+)[)#]/g)].map(([, path]) =>
      join(page, '..', path!),
    ),
  );
  expect(targets).toContain('docs/tutorial.md');
  expect(targets.filter((path) => !existsSync(join(sdk, path)))).toEqual([]);
});

const testWithBuildah = hasBuildah || process.env.CI ? test : test.skip;
testWithBuildah("the Dockerfile's image is small, and runs as a Pod would run it", async () => {
  const buildah = buildahCommand();
  const inBuildah = async (...args: string[]) => (await succeed(shop, [...buildah, ...args])).trim();
  await npm(shop, 'run', 'generate');
  await kubectl(['apply', '--server-side', '--force-conflicts', '-k', 'deploy/kustomize']);
  await makeBaseImages(buildah, join(shop, 'Dockerfile'));
  const cache = (await npm(shop, 'config', 'get', 'cache')).trim();
  await inBuildah('build', '--pull-never', '--volume', `${cache}:/root/.npm`, '--tag', 'shop', '.');
  const container = await inBuildah('from', '--pull-never', 'shop');

  const list = `const fs = require('fs');
    JSON.stringify(fs.readdirSync('.', { recursive: true }).map((path) => [path, fs.statSync(path).size]))`;
  const files: [string, number][] = JSON.parse(await inBuildah('run', container, '--', 'node', '-p', list));
  expect(files.map(([path]) => path).filter((path) => !/^(bundle|operator.*yaml)/.test(path))).toEqual([]);
  expect(files.reduce((sum, [, size]) => sum + size, 0)).toBeLessThan(10_000_000);

  const { clusters } = JSON.parse(await kubectl(['config', 'view', '--flatten', '-o', 'json']));
  const account = folderWith({
    token: await plane.serviceAccountToken('shop-system', 'shop'),
    'ca.crt': Buffer.from(clusters[0].cluster['certificate-authority-data'], 'base64'),
    namespace: 'shop-system',
  });
  chmodSync(account, 0o755);
  const { hostname, port } = new URL(plane.server);
  const pod = [
    `--volume=${account}:/var/run/secrets/kubernetes.io/serviceaccount:ro`,
    `--env=KUBERNETES_SERVICE_HOST=${hostname}`,
    `--env=KUBERNETES_SERVICE_PORT=${port}`,
    '--env=OPERATOR_PROFILE=prod',
    '--env=OPERATOR_HTTP__PORT=0',
  ];
  const { Cmd } = JSON.parse(await inBuildah('inspect', '--type=image', 'shop')).OCIv1.config;
  // The shell becomes the operator, so its process id is the one to signal.
  const command = ['sh', '-c', 'echo "pid $$ uid $(node -p "process.getuid()")"; exec "$0" "$@"', ...Cmd];
  const { output, ended } = start(shop, [...buildah, 'run', ...pod, container, '--', ...command]);
  await eventually(() => expect(output.stdout + output.stderr).toMatch(/pid \d+ uid \d+/));
  const [, pid, uid] = /pid (\d+) uid (\d+)/.exec(output.stdout)!;
  try {
    expect(uid).toBe('1000');
    await eventually(() => kubectl(['apply', '-f', 'examples/hello.yaml']));
    await kubectl(['wait', '--for=condition=Ready', '--timeout=120s', 'greeting/hello']);
    expect(await kubectl(['get', 'configmap/hello', '-o=jsonpath={.data.message}'])).toMatch(/hello, world/i);
  } finally {
    process.kill(Number(pid), 'SIGTERM');
  }
  expect(await ended).toMatchObject({ code: 0, stdout: expect.not.stringMatching(/forbidden/i) });
  await inBuildah('rmi', '--all', '--force');
});

test("the tests still pass after the tutorial's edits", async () => {
  edit('src/dependents.ts', '.toUpperCase()', '');
  for (const path of ['src/server.ts', 'src/reconciler.ts', 'test/operator.test.ts'])
    cpSync(join(root, 'packages/cli/test/fixtures/tutorial', `${path}.tmpl`), join(shop, path));
  await npm(shop, 'test');
  expect(await npm(shop, 'run', 'generate')).toContain('wrote deploy/kustomize/rbac.yaml');
});
