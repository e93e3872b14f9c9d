// The conventions of a user's project.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Environment, profileFiles } from '../../core/src/internal.js';
import { packageIn } from './sdk-copy.js';
import { tell } from './terminal.js';

export interface ClusterFlags {
  readonly context?: string | undefined;
  readonly kubeconfig?: string | undefined;
}

/** The path of the module to load, which may not exist yet. */
export function builtModule(given: string | undefined): string {
  const module = given ?? packageIn('.').main ?? 'dist/main.js';
  if (/\.(json|ya?ml)$/.test(module))
    throw new Error(`${module} is no module. Name the built one, such as dist/main.js.`);
  return module;
}

export const isTypeScript = (module: string): boolean => /\.[cm]?tsx?$/.test(module);

export function existingModule(given: string | undefined): string {
  const module = builtModule(given);
  const stats = statSync(module, { throwIfNoEntry: false });
  if (!stats && isTypeScript(module)) throw new Error(`${module} does not exist.`);
  if (!stats) throw new Error(`${module} does not exist. Build first (npm run build), or name the built module.`);
  if (!stats.isDirectory()) return module;
  throw new Error(`${module} is a folder. Run tender in it, or name the built module.`);
}

/** The variables with the profile chosen: by the flag, else by OPERATOR_PROFILE, else the usual one if it has a file. */
export function withProfile(env: Environment, flag: string | undefined, usual?: 'dev' | 'prod'): Environment {
  const fallback = usual && profileFiles(env, usual).some((file) => existsSync(file)) ? usual : undefined;
  return { ...env, OPERATOR_PROFILE: flag ?? env['OPERATOR_PROFILE'] ?? fallback };
}

/** For commands that do not build: an old build would give a wrong result with no sign of it. */
export function warnIfStale(module: string): void {
  const built = dirname(module);
  const sources = join(built, '../src');
  if (isTypeScript(module) || !existsSync(sources)) return;
  if (lastChange(sources, /\.[cm]?ts$/) > lastChange(built, /\.[cm]?js$/))
    tell(`warning: ${sources} has changed since ${built} was built. Run npm run build.`);
}

function lastChange(folder: string, pattern: RegExp): number {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) => pattern.test(file));
  const times = files.map((file) => statSync(join(folder, file), { throwIfNoEntry: false })?.mtimeMs ?? 0);
  return times.reduce((latest, time) => Math.max(latest, time), 0);
}
