import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { cached } from './cache.js';

/** The file name of a program on this platform. */
export const executable = (name: string): string => (process.platform === 'win32' ? `${name}.exe` : name);

/** The path of micromamba, mamba or conda, if one is on the PATH. */
export function findConda(): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return ['micromamba', 'mamba', 'conda']
    .flatMap((name) => folders.map((folder) => join(folder, executable(name))))
    .find((path) => existsSync(path));
}

/**
 * Installs conda-forge packages into the cache, once, and returns the folder with their programs.
 * The cache knows the entry by `name` alone, so put the version in it: `condaInstall('helm-3', ['kubernetes-helm=3'])`.
 */
export async function condaInstall(name: string, packages: readonly string[]): Promise<string> {
  const prefix = await cached(name, async (folder) => {
    const wanted = packages.join(', ');
    const conda = findConda();
    if (!conda) throw new Error(`Cannot install ${wanted}: put micromamba, mamba or conda on the PATH.`);
    process.stderr.write(`Installing ${wanted} from conda-forge into ${folder}\n`);
    const create = ['create', '--yes', '--quiet', '--prefix', folder, '--override-channels', '-c', 'conda-forge'];
    await promisify(execFile)(conda, [...create, ...packages]).catch((cause: Error) => {
      throw new Error(`Cannot install ${wanted} from conda-forge. ${cause.message}`, { cause });
    });
  });
  return join(prefix, 'bin');
}
