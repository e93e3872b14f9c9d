// Builds and runs images with no daemon and no registry.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { folderWith, succeed, writeFiles } from './support.js';

export const hasBuildah = spawnSync('buildah', ['--version']).status === 0;

/** The start of a command line for buildah, with a storage of its own. */
export function buildahCommand(): string[] {
  const storage = ['--root', folderWith(), '--runroot', folderWith(), '--storage-driver', 'vfs'];
  return ['env', 'BUILDAH_ISOLATION=chroot', 'buildah', ...storage];
}

/** Makes one image of this machine's Node.js, npm and shell, and gives it the name of each FROM in the Dockerfile. */
export async function makeBaseImages(buildah: string[], dockerfile: string): Promise<void> {
  const context = folderWith();
  const inImage = (path: string) => join(context, 'root', path);
  const copy = (from: string, to = from) => cpSync(realpathSync(from), inImage(to), { recursive: true });
  const output = async (script: string, ...args: string[]) =>
    (await succeed(context, ['sh', '-c', script, ...args])).trim();

  const programs = [process.execPath, '/bin/sh', '/usr/bin/env'];
  const libraries = (await output('ldd "$0" "$@"', ...programs)).match(/\/\S+(?= \(0x)/g) ?? [];
  // Native packages from npm are linked against these, which today's C library only keeps as stubs.
  const stubs = (await output('/sbin/ldconfig -p')).match(/\/\S+\/lib(rt|dl|util|pthread)\.so\.\d$/gm) ?? [];
  for (const path of new Set([...programs, ...libraries, ...stubs])) copy(path);
  copy(join(dirname(realpathSync(await output('command -v npm'))), '..'), '/opt/npm');
  for (const path of ['/opt/bin', '/tmp', '/root']) mkdirSync(inImage(path), { recursive: true });
  symlinkSync(process.execPath, inImage('/opt/bin/node'));
  symlinkSync('/opt/npm/bin/npm-cli.js', inImage('/opt/bin/npm'));

  const variables = ['PATH=/opt/bin:/usr/bin:/bin', 'HOME=/root', 'npm_config_prefer_offline=true'];
  variables.push(`npm_config_registry=${await output('npm config get registry')}`);
  if (process.env.NODE_EXTRA_CA_CERTS) {
    copy(process.env.NODE_EXTRA_CA_CERTS, '/opt/ca.pem');
    variables.push('NODE_EXTRA_CA_CERTS=/opt/ca.pem');
  }
  writeFiles(context, { Dockerfile: `FROM scratch\nCOPY root /\nENV ${variables.join(' ')}\n` });
  const names = [...readFileSync(dockerfile, 'utf8').matchAll(/^FROM (\S+)/gm)].map(([, name]) => `--tag=${name}`);
  await succeed(context, [...buildah, 'build', ...names, '.']);
}
