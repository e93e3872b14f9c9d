import { afterEach, beforeAll, expect, test } from '@jest/globals';
import { condaInstall, eventually, render } from 'kube-tender/testing';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Config, Login, Server } from '../src/dependents.js';
import operator from '../src/operator.js';
import { Valkey } from '../src/valkey.js';

let programs: string;
const cleanups: (() => Promise<void>)[] = [];

beforeAll(async () => {
  programs = await condaInstall('valkey-9', ['valkey-server=9']);
}, 300_000);
afterEach(() => Promise.all(cleanups.splice(0).map((cleanup) => cleanup())));

async function freePort(): Promise<string> {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  return String(port);
}

/** Does a kubelet's work for the rendered container, with its mounts in a temporary folder and a free port on loopback. */
async function start(config: Record<string, string>) {
  const rendered = await render(operator, Valkey, 'cache', { spec: { config } });
  const { containers, volumes } = rendered.desired(Server).spec.template.spec;
  const [{ command, args, env, volumeMounts, readinessProbe }] = containers;
  const root = mkdtempSync(join(tmpdir(), 'tender-valkey-'));
  for (const { name, mountPath } of volumeMounts) {
    mkdirSync(join(root, mountPath), { recursive: true });
    const isConfig = volumes.some((volume) => volume.name === name && volume.configMap?.name === 'cache');
    for (const [file, text] of Object.entries(isConfig ? rendered.desired(Config).data : {}))
      writeFileSync(join(root, mountPath, file), text);
  }
  const { stringData } = rendered.desired(Login);
  const variables = Object.fromEntries(
    env.map(({ name, valueFrom }) => [name, stringData[valueFrom.secretKeyRef.key]]),
  );
  const [program, ...words] = [...command, ...args]
    .map((word) => (word.startsWith('/') ? join(root, word) : word))
    .map((word) => word.replace(/\$\((\w+)\)/g, (_, name) => variables[name]));

  const port = await freePort();
  const server = spawn(join(programs, program), [...words, '--port', port, '--bind', '127.0.0.1'], { env: variables });
  let output = '';
  for (const stream of [server.stdout, server.stderr]) stream.on('data', (text) => (output += text));
  const ended = once(server, 'close');
  cleanups.push(async () => {
    server.kill('SIGKILL');
    await ended;
    rmSync(root, { recursive: true });
  });

  const exec = async ([client, ...rest]: string[], given = variables) =>
    (await promisify(execFile)(join(programs, client), ['-p', port, ...rest], { env: given })).stdout.slice(0, -1);
  return {
    root,
    ended,
    output: () => output,
    listening: () => eventually(() => expect(output).toContain('Ready to accept connections')),
    probe: (given?: Record<string, string>) => exec(readinessProbe.exec.command, given),
    cli: (...request: string[]) => exec(['valkey-cli', '-e', '--raw', ...request]),
  };
}

test('the server passes its probe, asks for the password, and saves to its volume', async () => {
  const server = await start({});
  await server.listening();
  expect(await server.probe()).toBe('PONG');
  await expect(server.probe({})).rejects.toThrow('NOAUTH');
  await server.cli('set', 'greeting', 'hello');
  await server.cli('save');
  expect(readdirSync(join(server.root, 'data'))).toEqual(['dump.rdb']);
});

test('directives take effect, each with one value, and do not replace the password or the folder', async () => {
  const odd = 'a "b" \\x41 \'c\' # é😀\t$&\r\nmaxclients 7';
  const config = {
    maxmemory: '64mb',
    save: '60 5 300 1',
    'syslog-ident': odd,
    logfile: '',
    requirepass: 'x',
    dir: '.',
  };
  const server = await start(config);
  await server.listening();
  const valueOf = async (name: string) => (await server.cli('config', 'get', name)).slice(name.length + 1);
  expect(await valueOf('maxmemory')).toBe(String(64 * 2 ** 20));
  expect(await valueOf('save')).toBe('60 5 300 1');
  expect(await valueOf('syslog-ident')).toBe(odd);
  expect(await valueOf('maxclients')).not.toBe('7');
  expect(await valueOf('dir')).toMatch(/\/data$/);
  await expect(server.probe({ REDISCLI_AUTH: 'x' })).rejects.toThrow('WRONGPASS');
});

test('a name that is no directive stops the server, which quotes it', async () => {
  const server = await start({ 'maxclients 7\nmaxmemory': '1mb' });
  expect(await server.ended).toEqual([1, null]);
  expect(server.output()).toContain(String.raw`maxclients 7\x0amaxmemory`);
});
