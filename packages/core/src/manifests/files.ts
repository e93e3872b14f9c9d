import { readdir, readFile, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { BundleObject } from '../api/bundle.js';
import { decodeFile } from '../config/utf8.js';
import { digest } from '../support/json.js';
import { RecentMap } from '../support/recent-map.js';
import { LARGEST_TEXT, parseManifests } from './parse.js';

/** By a digest of the text. `desired` reads its files in every run, and parsing a large CRD takes long. */
const parsed = new RecentMap<BundleObject[]>(1000);

export function absolutePath(path: string | URL): string {
  return typeof path === 'string' ? resolve(path) : fileURLToPath(path);
}

/** The objects in a YAML or JSON file, or in those directly inside a folder. They are yours to change. */
export async function readManifests(path: string | URL): Promise<BundleObject[]> {
  const place = absolutePath(path);
  const files = (await stat(place)).isDirectory() ? await filesIn(place) : [place];
  const objects: BundleObject[] = [];
  for (const file of files) objects.push(...(await objectsInFile(file)));
  // An empty volume or a cut-off copy would otherwise prune the whole bundle.
  if (objects.length === 0) throw new Error(`${place} holds no Kubernetes objects.`);
  return structuredClone(objects);
}

async function filesIn(folder: string): Promise<string[]> {
  const names = (await readdir(folder)).filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name));
  return names.sort().map((name) => join(folder, name));
}

async function objectsInFile(file: string): Promise<BundleObject[]> {
  if ((await stat(file)).size > LARGEST_TEXT)
    throw new Error(`${file}: the file is larger than 16 MiB, the limit for manifests.`);
  const text = decodeFile(await readFile(file), (line) => `${file}:${line}: this is`);
  const key = digest(text, 64);
  const objects = parsed.get(key) ?? parseManifests(text, file);
  parsed.set(key, objects);
  return objects;
}
