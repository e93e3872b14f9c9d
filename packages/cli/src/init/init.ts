import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { packageIn, SDK_NAME, SDK_ROOT } from '../sdk-copy.js';
import { print } from '../terminal.js';
import { type NameFlags, projectNames } from './project-names.js';
import { packed, remoteSource } from './sdk-source.js';

export interface InitFlags extends NameFlags {
  readonly vendor?: boolean;
}

const TEMPLATES = join(SDK_ROOT, 'packages/cli/templates');
/** It keeps npm from dropping .gitignore, and this repository's tools from taking the templates for code. */
const SUFFIX = '.tmpl';

export async function init(folder: string, flags: InitFlags): Promise<void> {
  const sdk = packageIn(SDK_ROOT);
  const remote = flags.vendor ? undefined : remoteSource(SDK_ROOT);
  // A path outside the project would not exist in an image build, or on a colleague's machine.
  const archive = `vendor/${SDK_NAME}-${sdk.version}.tgz`;
  const values = {
    ...sdk.devDependencies,
    ...sdk.peerDependencies,
    ...projectNames(folder, flags),
    SDK: JSON.stringify(remote ?? `file:${archive}`),
    COPY_VENDOR: remote ? '' : 'COPY vendor vendor\n',
  };
  const files = new Map<string, string | Buffer>(renderedTemplates(values));
  checkIsFree(folder, [...files.keys(), ...(remote ? [] : [archive])]);
  if (!remote) files.set(archive, await packed(SDK_ROOT));
  for (const [path, content] of files) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), content, { flag: 'wx' });
  }
  const enter = resolve(folder) === process.cwd() ? [] : [`cd ${shellWord(folder)}`];
  const steps = [...enter, 'npm install', 'npm test', 'npx tender dev'];
  print([`Created an operator for ${flags.kind} in ${resolve(folder)}. Next:`, ...steps].join('\n  '));
}

function renderedTemplates(values: Readonly<Record<string, string>>): [string, string][] {
  const fill = (_: string, key: string): string => {
    const value = values[key];
    if (value === undefined) throw new Error(`This copy of ${SDK_NAME} lacks a value for ${key}. Install it again.`);
    return value;
  };
  return readdirSync(TEMPLATES, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith(SUFFIX))
    .map((path) => [
      path.slice(0, -SUFFIX.length),
      readFileSync(join(TEMPLATES, path), 'utf8').replace(/<%(\S+?)%>/g, fill),
    ]);
}

/** Before the first write, so that a refusal leaves no half project. */
function checkIsFree(folder: string, paths: readonly string[]): void {
  const folders = new Set([folder, ...paths.map((path) => dirname(join(folder, path)))]);
  const file = [...folders].find((path) => existsSync(path) && !statSync(path).isDirectory());
  if (file) throw new Error(`${file} is a file, where a folder is needed. Nothing was written.`);
  const taken = paths.filter((path) => lstatSync(join(folder, path), { throwIfNoEntry: false }));
  if (taken.length > 0)
    throw new Error(
      `${resolve(folder)} already has ${taken.join(', ')}. Nothing was written. Name a new folder: tender init my-operator`,
    );
}

function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
