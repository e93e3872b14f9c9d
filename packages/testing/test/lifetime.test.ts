import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { build } from 'esbuild';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { resolve } from 'node:path';
import { startControlPlane } from '../src/control-plane/index.js';
import { eventually } from '../src/eventually.js';

const outfile = resolve(`node_modules/.cache/control-plane-owner-${process.pid}.mjs`);
const contents = `
  import { findBinaries } from './binaries.js';
  import { sharedControlPlane } from './shared.js';
  import { startFrom } from './start.js';
  const mode = process.argv[2];
  const { server, directory } = await (mode === 'stand-in'
    ? startFrom({ ...(await findBinaries()), controllerManager: undefined })
    : sharedControlPlane());
  console.log(JSON.stringify({ server, directory }));
  if (mode === 'linger') setInterval(() => {}, 1000);`;

beforeAll(async () => {
  const stdin = { contents, resolveDir: resolve('packages/testing/src/control-plane') };
  await build({ stdin, outfile, bundle: true, packages: 'external', platform: 'node', format: 'esm' });
});
afterAll(() => rmSync(outfile));

async function startOwner(mode: string) {
  const env = { ...process.env, TENDER_CONTROL_PLANE: '' };
  const owner = spawn(process.execPath, [outfile, mode], { env, stdio: ['ignore', 'pipe', 'inherit'] });
  const exit = once(owner, 'exit');
  const { server, directory } = JSON.parse(String(await once(owner.stdout, 'data')));
  const gone = () =>
    eventually(async () => {
      expect(existsSync(directory)).toBe(false);
      const socket = connect(Number(new URL(server).port), '127.0.0.1');
      await expect(once(socket, 'connect').finally(() => socket.destroy())).rejects.toThrow('ECONNREFUSED');
    });
  return { owner, exit, directory, gone };
}

test.each(['shared', 'stand-in'])('a %s control plane lets its owner exit, and goes with it', async (mode) => {
  const { exit, gone } = await startOwner(mode);
  expect(await exit).toEqual([0, null]);
  await gone();
});

test('a control plane goes when its owner is killed', async () => {
  const { owner, directory, gone } = await startOwner('linger');
  expect(existsSync(directory)).toBe(true);
  owner.kill('SIGKILL');
  await gone();
});

test('a server that cannot start is reported with its log', async () => {
  await expect(startControlPlane({ apiServerFlags: { 'no-such-flag': true } })).rejects.toThrow(
    /Cannot start the control plane: kube-apiserver ended[^]*unknown flag: --no-such-flag/,
  );
});
