// The README's first example, in a project of its own, with the SDK installed in both ways that the README gives.
import { beforeAll, expect, jest, test } from '@jest/globals';
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { folderWith, start, succeed } from '../../cli/test/support.js';
import { root } from '../../tooling/src/project.js';
import { blocksOf, patiently } from './support.js';

jest.setTimeout(900_000);

const first = (language: string) => blocksOf('README.md', language)[0]!;
const { devDependencies, peerDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const env = { TENDER_CONTROL_PLANE: undefined, npm_config_audit: 'false', OPERATOR_HTTP__PORT: '0' };
/** The versions that this project uses, so that a new release elsewhere does not fail the test. */
const pinned = (command: string) =>
  command.split(' ').map((word) => {
    const range = { ...devDependencies, ...peerDependencies }[word];
    return range ? `${word}@${range}` : word;
  });

/** Today's source as a fresh clone has it, with nothing installed or built. */
const clone = folderWith();
beforeAll(async () => {
  const filter = (path: string) => !['.git', 'node_modules', 'dist'].includes(basename(path));
  cpSync(root, clone, { recursive: true, filter });
  const git = ['git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  for (const step of ['init', 'add .', 'commit --no-verify -m source'])
    await succeed(clone, [...git, ...step.split(' ')]);
});

async function tarball(): Promise<string> {
  await succeed(clone, ['npm', 'pack'], { env });
  return join(
    clone,
    readdirSync(clone).find((name) => name.endsWith('.tgz'))!,
  );
}

test.each([
  ['a git URL', async () => `git+${pathToFileURL(clone).href}`],
  ['a tarball', tarball],
])('installed from %s, it compiles and reconciles', async (_, source) => {
  const project = folderWith({
    'package.json': '{}',
    'src/main.ts': first('ts'),
    'tsconfig.json': first('json'),
    'shop.yaml': first('yaml'),
  });
  await succeed(project, [...pinned('npm install zod'), await source()], { env });
  const steps = blocksOf('README.md', 'sh')
    .find((block) => block.includes('tender dev'))!
    .trim()
    .split('\n');
  expect(steps.pop()).toBe('npx tender dev');
  for (const step of steps) await succeed(project, pinned(step), { env });

  const tender = [process.execPath, join(project, 'node_modules/.bin/tender')];
  const { child, output, ended } = start(project, [...tender, 'dev'], { env });
  await patiently(() => expect(output.stdout + output.stderr).toMatch(/apps has started|The build failed/));
  expect(output.stdout + output.stderr).not.toContain('The build failed');
  const [, KUBECONFIG = '', program = ''] = /export KUBECONFIG=(.*)\nA kubectl is at (.*)/.exec(output.stderr) ?? [];
  const kubectl = (line: string) =>
    succeed(project, [program, ...line.split(' ')], { env: { KUBECONFIG, KUBECACHEDIR: join(project, '.kube') } });
  const get = async (name: string) => JSON.parse(await kubectl(`get ${name} -o json`));
  const image = async () => (await get('deployment/shop')).spec.template.spec.containers[0].image;

  await kubectl('apply -f shop.yaml');
  await kubectl('wait app/shop --for=condition=Ready');
  const service = await get('service/shop');
  expect([await image(), service.spec.ports[0].port]).toEqual(['nginx:1.27', 80]);
  expect((await get('app/shop')).status).toMatchObject({
    address: service.spec.clusterIP,
    conditions: [{ type: 'Reconciled' }, { type: 'Ready', status: 'True' }],
  });

  await kubectl('delete service/shop');
  await kubectl('set image deployment/shop app=other');
  await patiently(async () => expect(await image()).toBe('nginx:1.27'));
  await patiently(async () => expect((await get('service/shop')).metadata.uid).not.toBe(service.metadata.uid));
  const port = /"port":(\d+)/.exec(output.stdout)?.[1] ?? '';
  const explain = () => succeed(project, [...tender, 'explain', 'app/shop', '--port', port]);
  await patiently(async () => expect(await explain()).toMatch(/repaired .*image of Deployment default\/shop/));

  await kubectl('delete app/shop');
  await patiently(async () => expect(await kubectl('get deployment/shop service/shop --ignore-not-found')).toBe(''));
  child.kill('SIGINT');
  expect([(await ended).code, existsSync(KUBECONFIG)]).toEqual([0, false]);
});
