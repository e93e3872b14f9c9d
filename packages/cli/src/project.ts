// The conventions of a user's project.
import { existsSync, statSync } from 'node:fs';
import { type Environment, profileFiles } from '../../core/src/internal.js';
import { packageIn } from './sdk-copy.js';

export interface ClusterFlags {
  readonly context?: string | undefined;
  readonly kubeconfig?: string | undefined;
}

/** The path of the module to load, which may not exist yet. */
export function builtModule(given: string | undefined): string {
  const module = given ?? packageIn('.').main ?? 'dist/main.js';
  if (/\.(json|ya?ml)$/.test(module))
    throw new Error(`${module} is no module. Name the built one, such as dist/main.js.`);
  if (!/\.[cm]?tsx?$/.test(module)) return module;
  const built = module.replace(/(^|[/\\])src([/\\])/, '$1dist$2').replace(/tsx?$/, 'js');
  throw new Error(`${module} is TypeScript. Build it (npm run build), and name the result, such as ${built}.`);
}

export function existingModule(given: string | undefined): string {
  const module = builtModule(given);
  const stats = statSync(module, { throwIfNoEntry: false });
  if (!stats) throw new Error(`${module} does not exist. Build first (npm run build), or name the built module.`);
  if (!stats.isDirectory()) return module;
  throw new Error(`${module} is a folder. Run tender in it, or name the built module.`);
}

/** The variables with the profile chosen: by the flag, else by OPERATOR_PROFILE, else the usual one if it has a file. */
export function withProfile(env: Environment, flag: string | undefined, usual?: 'dev' | 'prod'): Environment {
  const fallback = usual && profileFiles(env, usual).some((file) => existsSync(file)) ? usual : undefined;
  return { ...env, OPERATOR_PROFILE: flag ?? env['OPERATOR_PROFILE'] ?? fallback };
}
