import { afterAll } from '@jest/globals';
import { buildSync } from 'esbuild';
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { root } from '../../tooling/src/project.js';

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'tender-cli-')));
const children: ChildProcess[] = [];
afterAll(() => {
  for (const child of children) child.kill('SIGKILL');
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});

export function writeFiles(folder: string, files: Record<string, string | Buffer>): string {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export const folderWith = (files = {}) => writeFiles(mkdtempSync(join(scratch, 'project-')), files);

/** A copy of the SDK as npm would install it in `folder`, from today's source. */
export function installSdk(folder: string): string {
  const sdk = join(folder, 'node_modules/kube-tender');
  const entryPoints = ['core', 'testing', 'cli'].flatMap((name) => {
    const sources = join(root, 'packages', name, 'src');
    const files = readdirSync(sources, { recursive: true, encoding: 'utf8' });
    return files.filter((file) => file.endsWith('.ts')).map((file) => join(sources, file));
  });
  buildSync({ entryPoints, outdir: join(sdk, 'dist'), outbase: join(root, 'packages'), target: 'node20' });
  for (const path of ['package.json', 'packages/cli/templates', 'packages/core/monitoring'])
    cpSync(join(root, path), join(sdk, path), { recursive: true });
  symlinkSync(join(root, 'node_modules'), join(sdk, 'node_modules'));
  symlinkSync(join(root, 'node_modules/zod'), join(folder, 'node_modules/zod'));
  return join(sdk, 'dist/cli/src/main.js');
}

let command: string | undefined;

/** The command of the copy that every `folderWith` finds. */
export const tenderPath = () => (command ??= installSdk(scratch));

/** A built project whose dist/main.js is `main`, which can import the fixtures' operator from ./vault.js. */
export function project(main: string, files = {}): string {
  const folder = folderWith({
    'package.json': '{ "type": "module", "version": "1.2.3" }',
    'dist/main.js': main,
    ...files,
  });
  const entryPoints = [join(root, 'packages/cli/test/fixtures/vault.ts')];
  const tsconfigRaw = { compilerOptions: { experimentalDecorators: true } };
  buildSync({ entryPoints, outdir: join(folder, 'dist'), target: 'node20', tsconfigRaw });
  return folder;
}

export const runsVault = (build: object) =>
  `import { vaultOperator } from './vault.js';\nawait vaultOperator(${JSON.stringify(build)}).run();`;

export interface RunOptions {
  env?: Record<string, string | undefined>;
  input?: string;
}

/** No program that a test starts can find the user's cluster. */
export function start(cwd: string, [program, ...args]: string[], { env, input }: RunOptions = {}) {
  const isolated = { KUBECONFIG: join(scratch, 'no-kubeconfig'), FORCE_COLOR: undefined, NO_COLOR: undefined };
  const child = spawn(program!, args, { cwd, env: { ...process.env, ...isolated, ...env } });
  children.push(child);
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const)
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.on('error', () => {}).end(input);
  return { child, output, ended: once(child, 'close').then(([code]) => ({ code: code as number, ...output })) };
}

export const tender = (cwd: string, args: string[], options?: RunOptions) =>
  start(cwd, [process.execPath, tenderPath(), ...args], options).ended;

/** Gives the standard output, or throws with all of the output. */
export async function succeed(cwd: string, commandLine: string[], options?: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await start(cwd, commandLine, options).ended;
  if (code !== 0) throw new Error(`${commandLine.join(' ')} ended with ${code}:\n${stdout}${stderr}`);
  return stdout;
}
