// How a project is built, and which of its files matter.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { isTypeScript } from '../project.js';
import { commandOf, packageIn } from '../sdk-copy.js';

const CONFIGURATION = /^(operator.*\.yaml|package\.json|tsconfig.*\.json)$/;
const TYPESCRIPT = /(?<!\.d|\.test)\.[cm]?ts$/;
const JAVASCRIPT = /\.[cm]?js$/;

/** Runs the project's build script, or else its compiler. True if that succeeded. */
export async function build(): Promise<boolean> {
  const options = { stdio: ['ignore', 'inherit', 'inherit'] } satisfies Parameters<typeof spawn>[2];
  const succeeds = async (child: ReturnType<typeof spawn>) => (await once(child, 'exit'))[0] === 0;
  // Through a shell, since npm is a script on Windows.
  if (packageIn('.').scripts?.['build']) return succeeds(spawn('npm run --silent build', { ...options, shell: true }));
  const tsc = commandOf('typescript', 'tsc', process.cwd());
  if (!tsc) throw new Error('TypeScript is not installed here. Run npm install.');
  return succeeds(spawn(process.execPath, [tsc], options));
}

/** A TypeScript module runs as it is. */
export function isBuilt(module: string): boolean {
  if (isTypeScript(module)) return false;
  return Boolean(packageIn('.').scripts?.['build']) || existsSync('tsconfig.json');
}

/** Resolves once it watches. What a build writes is left out, or each build would ask for the next. */
export async function watchSources(module: string, onChange: () => void): Promise<FSWatcher> {
  const [root, output] = [resolve('.'), isBuilt(module) ? dirname(resolve(module)) : undefined];
  const code = output || isTypeScript(module) ? TYPESCRIPT : JAVASCRIPT;
  const watcher = watch(root, {
    ignoreInitial: true,
    ignorePermissionErrors: true,
    followSymlinks: false,
    ignored: (path, stats) => {
      const name = basename(path);
      if (resolve(path) === root) return false;
      if (name === 'node_modules' || name.startsWith('.') || resolve(path) === output) return true;
      return stats?.isFile() === true && !code.test(name) && !CONFIGURATION.test(name);
    },
  });
  watcher.on('add', onChange).on('change', onChange).on('unlink', onChange);
  await once(watcher, 'ready');
  return watcher;
}
