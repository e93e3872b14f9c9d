// Where this copy of the SDK is, and whether a project has its own.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

export const SDK_NAME = 'kube-tender';
export const SDK_ROOT = realpathSync(fileURLToPath(new URL('../../..', import.meta.url)));

type ByName = Readonly<Record<string, string>>;

export interface PackageJson {
  readonly version?: string;
  readonly main?: string;
  readonly files?: readonly string[];
  readonly bin?: ByName;
  readonly scripts?: ByName;
  readonly peerDependencies?: ByName;
  readonly devDependencies?: ByName;
}

/** Empty if the folder has none. */
export function packageIn(folder: string): PackageJson {
  const path = join(folder, 'package.json');
  if (!existsSync(path)) return {};
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(path))) as PackageJson;
  } catch (cause) {
    throw new Error(`${path} is not valid JSON.`, { cause });
  }
}

/** The path of one of a package's commands, as code in `folder` would find that package. */
export function commandOf(packageName: string, command: string, folder: string): string | undefined {
  try {
    const root = dirname(createRequire(join(folder, 'index.js')).resolve(`${packageName}/package.json`));
    const path = packageIn(root).bin?.[command];
    return path && realpathSync(join(root, path));
  } catch {
    return undefined;
  }
}

/** Imports a tool that the project in `folder` has installed, and the SDK does not depend on. */
export async function importFromProject<Module>(specifier: string, folder: string): Promise<Module | undefined> {
  let path: string;
  try {
    path = createRequire(resolve(folder, 'index.js')).resolve(specifier);
  } catch {
    return undefined;
  }
  return (await import(pathToFileURL(path).href)) as Module;
}

/** The `tender` command of the project in `folder`, unless it has none or it is this one. */
export function commandOfProject(folder: string): string | undefined {
  const theirs = commandOf(SDK_NAME, 'tender', folder);
  return theirs === join(SDK_ROOT, packageIn(SDK_ROOT).bin?.['tender'] ?? '') ? undefined : theirs;
}
