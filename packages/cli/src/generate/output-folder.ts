import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { parse } from 'yaml';
import type { CrdManifest } from '../../../core/src/internal.js';
import { breakingChanges, removalReminders } from '../crd-changes.js';
import { type Files, isGenerated, type Output } from './files.js';

/** What a run of `generate` would do to the folder. Paths include the folder. */
export interface Revision {
  readonly writes: Files;
  readonly removals: readonly string[];
  /** Files in the way that we did not write. */
  readonly foreign: readonly string[];
  readonly breaking: readonly string[];
  readonly reminders: readonly string[];
}

export async function revise(folder: string, output: Output, crds: readonly CrdManifest[]): Promise<Revision> {
  const { files, roots, crdFolder } = output;
  const present = await readFiles(folder, roots);
  const ours = [...present].filter(([, text]) => isGenerated(text));
  const changed = [...files].filter(([path, text]) => present.get(path) !== text);
  const inFolder = ([path]: readonly [string, string]) => join(folder, path);
  const reminders: string[] = [];
  const breaking = ours.flatMap(([path, text]) => {
    if (!path.startsWith(crdFolder) || files.get(path) === text) return [];
    try {
      // In a chart, lines of the template language surround the CRD.
      const before = parse(text.replaceAll(/^\{\{.*$/gm, '')) as CrdManifest;
      const after = crds.find(({ metadata }) => metadata.name === before.metadata.name);
      reminders.push(...removalReminders(before, after));
      return breakingChanges(before, after);
    } catch (cause) {
      throw new Error(`${join(folder, path)} is no longer a CRD. Restore it or delete it.`, { cause });
    }
  });
  return {
    writes: new Map(changed.map((file) => [inFolder(file), file[1]])),
    removals: ours.filter(([path]) => !files.has(path)).map(inFolder),
    foreign: changed.filter(([path]) => present.has(path) && !isGenerated(present.get(path) ?? '')).map(inFolder),
    breaking,
    reminders,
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
async function readFiles(folder: string, roots: readonly string[]): Promise<Files> {
  const files = new Map<string, string>();
  for (const root of roots.map((name) => join(folder, name)).filter((path) => existsSync(path))) {
    for (const entry of await readdir(root, { recursive: true, withFileTypes: true })) {
      if (entry.isDirectory() || !/\.(yaml|tpl|json)$/.test(entry.name)) continue;
      const path = join(entry.parentPath, entry.name);
      const text = new TextDecoder().decode(await readFile(path)).replaceAll('\r\n', '\n');
      files.set(relative(folder, path).replaceAll(sep, '/'), text);
    }
  }
  return files;
}
