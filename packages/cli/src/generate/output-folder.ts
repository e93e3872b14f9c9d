import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { parse } from 'yaml';
import type { CrdManifest } from '../../../core/src/internal.js';
import { breakingChanges } from '../crd-changes.js';
import { CRD_FOLDER, type Files, GENERATED_MARK } from './layouts.js';

/** What a run of `generate` would do to the folder. Paths include the folder. */
export interface Revision {
  readonly writes: Files;
  readonly removals: readonly string[];
  /** Files in the way that we did not write. */
  readonly foreign: readonly string[];
  readonly breaking: readonly string[];
}

export async function revise(folder: string, files: Files, crds: readonly CrdManifest[]): Promise<Revision> {
  const present = await readFiles(folder);
  const ours = [...present].filter(([, text]) => text.startsWith(GENERATED_MARK));
  const changed = [...files].filter(([path, text]) => present.get(path) !== text);
  const inFolder = ([path]: readonly [string, string]) => join(folder, path);
  const breaking = ours.flatMap(([path, text]) => {
    if (!path.startsWith(CRD_FOLDER) || files.get(path) === text) return [];
    try {
      const before = parse(text) as CrdManifest;
      return breakingChanges(
        before,
        crds.find(({ metadata }) => metadata.name === before.metadata.name),
      );
    } catch (cause) {
      throw new Error(`${join(folder, path)} is no longer a CRD. Restore it or delete it.`, { cause });
    }
  });
  return {
    writes: new Map(changed.map((file) => [inFolder(file), file[1]])),
    removals: ours.filter(([path]) => !files.has(path)).map(inFolder),
    foreign: changed.filter(([path]) => present.get(path)?.startsWith(GENERATED_MARK) === false).map(inFolder),
    breaking,
  };
}

export async function carryOut({ writes, removals }: Revision): Promise<void> {
  for (const [path, text] of writes) {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
  }
  for (const path of removals) await rm(path);
}

/** Line ends do not count, since git may have changed them. */
async function readFiles(folder: string): Promise<Files> {
  const files = new Map<string, string>();
  for (const root of ['kustomize', 'helm'].map((name) => join(folder, name)).filter((path) => existsSync(path))) {
    for (const entry of await readdir(root, { recursive: true, withFileTypes: true })) {
      if (entry.isDirectory() || !entry.name.endsWith('.yaml')) continue;
      const path = join(entry.parentPath, entry.name);
      const text = new TextDecoder().decode(await readFile(path)).replaceAll('\r\n', '\n');
      files.set(relative(folder, path).replaceAll(sep, '/'), text);
    }
  }
  return files;
}
