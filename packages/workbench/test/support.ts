import { afterAll, expect } from '@jest/globals';
import { eventually } from 'kube-tender/testing';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { folderWith } from '../../cli/test/support.js';
import { root } from '../../tooling/src/project.js';

const cleanups: (() => unknown)[] = [];
afterAll(() => Promise.allSettled(cleanups.map(async (cleanup) => cleanup())));

export const patiently = <T>(check: () => T) => eventually(check, { timeout: 120_000 });

/** The contents of a page's code blocks in this language. */
export function blocksOf(page: string, language: string): string[] {
  const blocks = readFileSync(join(root, page), 'utf8').matchAll(/^```(\w*)\n([^]*?)^```/gm);
  return [...blocks].filter((block) => block[1] === language).map((block) => block[2]!);
}

/** The user's own cluster, which counts those who connect to it, and the variables that lead there. */
async function usersCluster() {
  let connections = 0;
  const server = createServer((_, response) => response.writeHead(503).end()).on('connection', () => connections++);
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  cleanups.push(() => server.close());
  const config = JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'mine',
    contexts: [{ name: 'mine', context: { cluster: 'mine', user: 'mine' } }],
    clusters: [{ name: 'mine', cluster: { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` } }],
    users: [{ name: 'mine', user: { token: 'mine' } }],
  });
  const file = join(folderWith({ config }), 'config');
  return {
    env: { KUBECONFIG: file, OPERATOR_CLIENT__KUBECONFIG: file, OPERATOR_CLIENT__CONTEXT: 'mine' },
    expectUntouched: () => expect([connections, readFileSync(file, 'utf8')]).toEqual([0, config]),
  };
}

function processes() {
  const lines = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat=,comm='], { encoding: 'utf8' }).trim().split('\n');
  return lines
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state!.startsWith('Z'))
    .map(([pid, parent, , name]) => ({ pid: Number(pid), parent: Number(parent), name }));
}

/** Runs `npm start` as a terminal does, in a process group of its own. It skips the build, which `npm test` has done. */
export async function npmStart(args: string[], variables: Record<string, string> = {}) {
  const user = await usersCluster();
  const temporary = realpathSync(mkdtempSync(join(tmpdir(), 'tender-start-')));
  // Under root, PostgreSQL runs as another user.
  chmodSync(temporary, 0o755);
  const child = spawn('npm', ['start', '--silent', '--ignore-scripts', '--', ...args], {
    cwd: root,
    env: { ...process.env, ...user.env, TMPDIR: temporary, NODE_DISABLE_COMPILE_CACHE: '1', ...variables },
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  const ended = once(child, 'close').then(([code]) => code as number | null);
  const signal = (name: NodeJS.Signals) => process.kill(-child.pid!, name);
  cleanups.push(async () => {
    if (child.exitCode === null && child.signalCode === null) signal('SIGTERM');
    await ended;
    rmSync(temporary, { recursive: true, force: true, maxRetries: 5 });
  });

  const started = new Set([child.pid]);
  const running = () => processes().filter(({ pid }) => started.has(pid));
  /** Servers detach, so they are noted while their parent lives. */
  const noteProcesses = () => {
    const all = processes();
    for (const pid of started) for (const each of all) if (each.parent === pid) started.add(each.pid);
  };
  const timer = setInterval(noteProcesses, 500);
  void ended.then(() => clearInterval(timer));

  return {
    ended,
    output: () => output,
    files: () => readdirSync(temporary),
    /** Gives the names of the processes that were running. */
    interrupt(name: NodeJS.Signals = 'SIGINT') {
      noteProcesses();
      const names = running().map((each) => each.name);
      signal(name);
      return names;
    },
    /** Waits for the printed line, and gives it whole and without its arguments. */
    async kubectl() {
      const match = await patiently(() => /^ {2}(.* --kubeconfig .*) get \w+$/m.exec(output) ?? fail(output));
      return { line: match[0], command: match[1]! };
    },
    async expectNoTrace() {
      await eventually(() => expect([running(), readdirSync(temporary)]).toEqual([[], []]));
      user.expectUntouched();
    },
  };
}

function fail(output: string): never {
  throw new Error(`npm start has printed no kubectl line:\n${output}`);
}
