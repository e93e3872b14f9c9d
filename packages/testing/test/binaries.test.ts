import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { create } from 'tar';
import { findBinaries } from '../src/control-plane/binaries.js';
import { cachePath } from '../src/control-plane/cache.js';
import { condaInstall } from '../src/control-plane/conda.js';
import { envtestEntry, installEnvtest, PLATFORM, type EnvtestRelease } from '../src/control-plane/envtest.js';

const environment = { ...process.env };
let home: string, programs: string, archive: Buffer, server: Server, release: EnvtestRelease, downloads: number;

beforeEach(async () => {
  jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  home = mkdtempSync(join(tmpdir(), 'binaries-'));
  programs = join(home, 'controller-tools/envtest');
  mkdirSync(programs, { recursive: true });
  for (const name of ['etcd', 'kube-apiserver', 'kubectl']) writeFileSync(join(programs, name), name, { mode: 0o755 });
  await create({ cwd: home, file: join(home, 'archive'), gzip: true }, ['controller-tools']);
  archive = readFileSync(join(home, 'archive'));
  downloads = 0;
  server = createServer(({ url }, response) => {
    downloads++;
    response.statusCode = url === `/envtest-v1.34.1-${PLATFORM}.tar.gz` ? 200 : 404;
    response.end(archive);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const sums = { [PLATFORM]: createHash('sha512').update(archive).digest('hex') };
  release = { version: '1.34.1', url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, sums };
  const blank = { KUBEBUILDER_ASSETS: '', TENDER_KUBERNETES_VERSION: '' };
  process.env = { ...environment, ...blank, PATH: home, TENDER_CACHE_DIR: join(home, 'my cache') };
});

afterEach(() => {
  jest.restoreAllMocks();
  process.env = environment;
  server.close();
  rmSync(home, { recursive: true });
});

const fakeConda = (script: string) =>
  writeFileSync(join(home, 'mamba'), `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}\n`, { mode: 0o755 });

test('concurrent first uses share one download, which is kept', async () => {
  const [first, second] = await Promise.all([findBinaries(undefined, release), findBinaries('v1.34', release)]);
  expect([second, await findBinaries('1.34.1', release)]).toEqual([first, first]);
  expect([downloads, first.controllerManager]).toEqual([1, undefined]);
  expect(readFileSync(first.apiServer, 'utf8')).toBe('kube-apiserver');
  expect(statSync(first.etcd).mode & 0o100).toBe(0o100);
});

test('a download shows its progress', async () => {
  const progress = new PassThrough();
  await installEnvtest(release, progress);
  expect(String(progress.read())).toContain('100%');
});

test('an archive with the wrong checksum is not unpacked, and the next try starts afresh', async () => {
  const intact = archive;
  archive = archive.subarray(0, -1);
  await expect(installEnvtest(release, new PassThrough())).rejects.toThrow('does not have the expected SHA-512');
  expect(readdirSync(cachePath(envtestEntry(release)))).toEqual([]);
  archive = intact;
  expect(readdirSync(await installEnvtest(release, new PassThrough()))).toContain('etcd');
});

test('a failed download names its status and another way', async () => {
  await expect(installEnvtest({ ...release, version: '1.34.9' })).rejects.toThrow(/HTTP 404.*KUBEBUILDER_ASSETS/);
});

test.each([
  { NO_PROXY: 'example.com', tunnels: 1 },
  { NO_PROXY: '127.0.0.1', tunnels: 0 },
])('with a proxy and NO_PROXY=$NO_PROXY, a download takes $tunnels tunnels', async ({ NO_PROXY, tunnels }) => {
  const asked: unknown[] = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    asked.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    server.emit('connection', socket);
  });
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  const HTTP_PROXY = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  process.env = { TENDER_CACHE_DIR: process.env.TENDER_CACHE_DIR, HTTP_PROXY, NO_PROXY };
  expect(readdirSync(await installEnvtest(release, new PassThrough()))).toContain('etcd');
  expect(asked).toEqual(Array(tunnels).fill(new URL(release.url).host));
  proxy.close();
});

test('KUBEBUILDER_ASSETS comes first, and must be complete', async () => {
  process.env.KUBEBUILDER_ASSETS = programs;
  expect((await findBinaries(undefined, release)).etcd).toBe(join(programs, 'etcd'));
  rmSync(join(programs, 'etcd'));
  await expect(findBinaries(undefined, release)).rejects.toThrow('has no etcd. Point KUBEBUILDER_ASSETS');
  expect(downloads).toBe(0);
});

test('conda comes before the archive, and installs the chosen version once', async () => {
  fakeConda(`echo "$@" >> '${home}/calls'; mkdir "$5"; cp -r '${programs}' "$5/bin"`);
  process.env.TENDER_KUBERNETES_VERSION = '1.30';
  await Promise.all([findBinaries(undefined, release), findBinaries(undefined, release)]);
  expect(readFileSync(join(home, 'calls'), 'utf8')).toMatch(/^create .* conda-forge kubernetes-server=1.30 .*\n$/);
  expect(downloads).toBe(0);
});

test('the archive serves where conda fails', async () => {
  fakeConda('echo no such package >&2; exit 1');
  await expect(findBinaries('1.30', release)).rejects.toThrow('no such package');
  await findBinaries('1.34', release);
  expect(downloads).toBe(1);
});

test('what cannot be installed is refused with the mend', async () => {
  await expect(findBinaries('latest', release)).rejects.toThrow('"latest" is no Kubernetes version');
  await expect(findBinaries('1.3', release)).rejects.toThrow('only 1.34.1 can be downloaded');
  await expect(condaInstall('helm', ['kubernetes-helm'])).rejects.toThrow('put micromamba, mamba or conda on the PATH');
  await expect(condaInstall('../helm', [])).rejects.toThrow('cannot name a cache folder');
});
