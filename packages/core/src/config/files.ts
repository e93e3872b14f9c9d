import { createReadStream, existsSync, statSync } from 'node:fs';
import { basename, dirname, extname, join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../support/errors.js';
import type { Environment } from './environment.js';
import type { Layer } from './layers.js';
import { isKeyName, KEY_NAME_RULE, nameOf } from './names.js';
import { decodeFile } from './utf8.js';

const DEFAULT_FILE = 'operator.yaml';
const LARGEST_FILE = 1024 * 1024;

export function profileOf(env: Environment): string | undefined {
  return env['OPERATOR_PROFILE']?.trim() || undefined;
}

/** Where a profile's file may be, in the order in which they are tried. */
export function profileFiles(env: Environment, profile: string): string[] {
  const base = env['OPERATOR_CONFIG']?.trim() || DEFAULT_FILE;
  const extension = extname(base);
  const names = new Set([`${basename(base, extension)}.${profile}${extension}`, `operator.${profile}.yaml`]);
  return [...names].map((name) => join(dirname(base), name));
}

/** The layers of operator.yaml and of the profile's file. A profile that code defines needs no file. */
export async function fileLayers(
  { env, cwd, profilesInCode }: { env: Environment; cwd: string; profilesInCode: readonly unknown[] },
  problems: string[],
): Promise<Layer[]> {
  const exists = (file: string): boolean => existsSync(resolve(cwd, file));
  const named = env['OPERATOR_CONFIG']?.trim();
  const base = named || DEFAULT_FILE;
  const files: string[] = [];
  if (exists(base)) files.push(base);
  else if (named) problems.push(`OPERATOR_CONFIG: there is no file ${resolve(cwd, named)}.`);
  else if (exists('operator.yml')) {
    problems.push('operator.yml: rename it to operator.yaml, or name the file to read in OPERATOR_CONFIG.');
  }

  const profile = profileOf(env);
  if (profile !== undefined && !isKeyName(profile)) {
    problems.push(`OPERATOR_PROFILE: ${nameOf(env['OPERATOR_PROFILE'])} is not a profile's name. ${KEY_NAME_RULE}`);
  } else if (profile !== undefined) {
    const candidates = profileFiles(env, profile);
    const file = candidates.find(exists);
    if (file) files.push(file);
    else if (!profilesInCode.includes(profile)) {
      const wanted = candidates.map((candidate) => resolve(cwd, candidate)).join(' or ');
      problems.push(`OPERATOR_PROFILE: the profile "${profile}" has no file ${wanted}.`);
    }
  }

  const layers: Layer[] = [];
  for (const file of files) {
    const text = await readText(resolve(cwd, file)).catch((error: unknown) => {
      problems.push(`${file}: ${messageOf(error)}`);
    });
    if (typeof text !== 'string') continue;
    const { yamlLayer } = await import('./yaml-layer.js');
    layers.push(...yamlLayer(file, text, problems));
  }
  return layers;
}

async function readText(path: string): Promise<string> {
  if (statSync(path).isDirectory()) throw new Error('this is a folder. Name the file in it in OPERATOR_CONFIG.');
  // Bounded by reading, since a pipe has no size to check.
  const bytes = await buffer(createReadStream(path, { end: LARGEST_FILE }));
  if (bytes.length > LARGEST_FILE) throw new Error('the file is larger than 1 MiB, the limit for configuration.');
  return decodeFile(bytes, (line) => `line ${line} is`);
}
