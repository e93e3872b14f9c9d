// Where a new project gets the SDK from.
import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { create } from 'tar';
import { packageIn } from '../sdk-copy.js';

/** The URL from which npm installed the copy at `root`, if an image build, which has no keys, could fetch it too. */
export function remoteSource(root: string): string | undefined {
  const record = join(dirname(root), '.package-lock.json');
  if (!existsSync(record)) return undefined;
  const { packages } = JSON.parse(readFileSync(record, 'utf8')) as { packages?: Record<string, { resolved?: string }> };
  const resolved = packages?.[`node_modules/${basename(root)}`]?.resolved ?? '';
  // npm records these hosts under ssh, however they were named.
  const url = resolved.replace(/^git\+ssh:\/\/git@(github\.com|gitlab\.com|bitbucket\.org)\//, 'git+https://$1/');
  if (!/^(git\+)?https:/.test(url) || !URL.canParse(url)) return undefined;
  // Credentials must not get into a project's files.
  const { username, password, search } = new URL(url);
  return username || password || search ? undefined : url;
}

/** The copy at `root` as `npm pack` would give it, with no script run. */
export async function packed(root: string): Promise<Buffer> {
  const paths = ['package.json', 'README.md', 'LICENSE', ...(packageIn(root).files ?? [])];
  const present = [...new Set(paths)].filter((path) => existsSync(join(root, path)));
  // The list's only wildcard stands for a sample's name.
  const filter = (path: string) => !paths.includes(`!${path.replace(/^samples\/[^/]+/, 'samples/*')}`);
  return create({ cwd: root, prefix: 'package', gzip: true, portable: true, noMtime: true, filter }, present).concat();
}
