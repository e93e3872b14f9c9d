import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { cached } from './cache.js';

/** A release of the envtest archives: etcd, kube-apiserver and kubectl. */
export interface EnvtestRelease {
  version: string;
  /** The URL of the folder that holds the archives. */
  url: string;
  /** Each archive's SHA-512, by `<os>-<architecture>` as Go names them. */
  sums: Readonly<Record<string, string>>;
}

/** The one release whose checksums we carry. */
export const ENVTEST: EnvtestRelease = {
  version: '1.34.1',
  url: 'https://github.com/kubernetes-sigs/controller-tools/releases/download/envtest-v1.34.1',
  sums: {
    'darwin-amd64':
      'd9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0',
    'darwin-arm64':
      '43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809',
    'linux-amd64':
      'c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd',
    'linux-arm64':
      'bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903',
    'windows-amd64':
      '54bfbe2960a0a47a4c26c0ff5a22b1b0c71cb03c48608f68cdd17ffc36af4e70479fc7b2248b5c5a82865a62a473cc46be6fb830b6eabbf5e301c7154fdf2b0b',
  },
};

/** This machine, as the archives name it. */
export const PLATFORM = `${process.platform.replace('win32', 'windows')}-${process.arch.replace('x64', 'amd64')}`;

/** The release's name in the cache. */
export const envtestEntry = ({ version }: EnvtestRelease): string => `envtest-${version}-${PLATFORM}`;

/** Downloads, verifies and unpacks the release into the cache, once, and returns the folder with its programs. */
export function installEnvtest(release: EnvtestRelease, progress: NodeJS.WritableStream = process.stderr) {
  return cached(envtestEntry(release), async (folder) => {
    const expected = release.sums[PLATFORM];
    const otherwise = 'set KUBEBUILDER_ASSETS to a folder with etcd, kube-apiserver and kubectl';
    if (!expected) throw new Error(`There is no envtest archive for ${PLATFORM}: ${otherwise}.`);
    const url = `${release.url}/envtest-v${release.version}-${PLATFORM}.tar.gz`;
    const archive = join(folder, 'archive.tar.gz');
    await mkdir(folder);
    try {
      const actual = await download(url, archive, progress).catch((cause: Error) => {
        throw new Error(`Cannot download ${url} (${cause.message}). Try again, or ${otherwise}.`, { cause });
      });
      if (actual !== expected) {
        throw new Error(`${url} does not have the expected SHA-512, so it was discarded. Try again, or ${otherwise}.`);
      }
      const { extract } = await import('tar');
      await extract({ file: archive, cwd: folder, strip: 2, strict: true, preserveOwner: false });
    } finally {
      await rm(archive, { force: true });
    }
  });
}

/** Saves `url` as `file` and returns its SHA-512. */
async function download(url: string, file: string, stream: NodeJS.WritableStream): Promise<string> {
  // The built-in fetch ignores HTTPS_PROXY and NO_PROXY.
  const { EnvHttpProxyAgent, fetch } = await import('undici');
  const { body, ok, status, headers } = await fetch(url, { dispatcher: new EnvHttpProxyAgent() });
  if (!ok || !body) throw new Error(`HTTP ${status}`);
  const { default: progress } = await import('cli-progress');
  const format = 'Downloading the control plane {bar} {percentage}%';
  const bar = new progress.SingleBar({ format, stream, noTTYOutput: true, linewrap: true });
  const hash = createHash('sha512');
  bar.start(Number(headers.get('content-length')), 0);
  try {
    await pipeline(async function* () {
      for await (const chunk of body as AsyncIterable<Uint8Array>) {
        hash.update(chunk);
        bar.increment(chunk.length);
        yield chunk;
      }
    }, createWriteStream(file));
  } finally {
    bar.stop();
  }
  return hash.digest('hex');
}
