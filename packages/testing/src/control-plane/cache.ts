import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

/** Where the entry `name` of the download cache is, or will be. */
export function cachePath(name: string): string {
  if (!/^\w[\w.-]*$/.test(name)) {
    throw new Error(`"${name}" cannot name a cache folder. Use letters, digits, dots, dashes and underscores.`);
  }
  const { TENDER_CACHE_DIR, XDG_CACHE_HOME } = process.env;
  return resolve(TENDER_CACHE_DIR || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'kube-tender'), name);
}

const completionMark = (name: string): string => join(cachePath(name), '.complete');

/** Whether the entry was installed to the end. */
export const isCached = (name: string): boolean => existsSync(completionMark(name));

/**
 * The entry's folder, which `install` fills unless that was done before. Concurrent callers, in any process, wait
 * for one installation. It happens in place, under a lock, because a conda environment breaks when it is moved.
 */
export async function cached(name: string, install: (folder: string) => Promise<void>): Promise<string> {
  const folder = cachePath(name);
  if (isCached(name)) return folder;
  await mkdir(dirname(folder), { recursive: true });
  const { default: lockfile } = await import('proper-lockfile');
  const retries = { retries: 7200, factor: 1, minTimeout: 250 };
  const release = await lockfile.lock(folder, { realpath: false, stale: 30_000, retries });
  try {
    if (isCached(name)) return folder;
    await rm(folder, { recursive: true, force: true });
    await install(folder);
    await writeFile(completionMark(name), '');
    return folder;
  } finally {
    await release();
  }
}
