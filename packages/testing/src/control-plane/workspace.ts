import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';

// A process killed by SIGKILL cleans up nothing, but its pipes close. The reaper waits for that on its standard input,
// where each line lists the programs that are running.
const REAPER = `
let running = [];
require('node:readline').createInterface({ input: process.stdin })
  .on('line', (line) => { running = JSON.parse(line); })
  .on('close', () => {
    for (const pid of running) try { process.kill(pid, 'SIGKILL'); } catch {}
    require('node:fs').rmSync(process.argv[1], { recursive: true, force: true, maxRetries: 20 });
  });`;

/** A program that runs in a workspace. */
export interface Program {
  /** Why the program has ended, with the end of its log; undefined while it runs. */
  failure(): Error | undefined;
  kill(): Promise<void>;
}

/** A private folder and the programs that run in it. None of it keeps this process alive, or outlives it. */
export class Workspace {
  readonly directory = mkdtempSync(join(tmpdir(), 'tender-'));
  readonly #running = new Map<ChildProcess, Program>();
  readonly #reaper = spawn(process.execPath, ['--input-type=commonjs', '-e', REAPER, this.directory], {
    detached: true,
    windowsHide: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { ...process.env, NODE_OPTIONS: '' },
  });
  readonly #reaped = ending(this.#reaper);
  #closed = false;

  constructor() {
    this.#reaper.unref();
    (this.#reaper.stdin as Socket).on('error', () => {}).unref();
  }

  /** Starts a program, which logs to `<its name>.log`. */
  run(path: string, flags: Record<string, string | number | boolean>): Program {
    const name = basename(path);
    if (this.#closed) throw new Error(`Cannot start ${name}: the control plane has been stopped.`);
    const logFile = join(this.directory, `${name}.log`);
    const log = openSync(logFile, 'a');
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    // Settings meant for another etcd or cluster must not reach ours.
    const env = Object.fromEntries(Object.entries(process.env).filter(([key]) => !/^(ETCD_|KUBE)/.test(key)));
    // Detached, so that Ctrl-C reaches only the owner, which may need the servers to shut down in order.
    const child = spawn(path, args, {
      cwd: this.directory,
      env,
      detached: true,
      windowsHide: true,
      stdio: ['ignore', log, log],
    });
    closeSync(log);
    child.unref();

    let reason: string | undefined;
    const ended = ending(child).then((why) => {
      reason = why;
      this.#running.delete(child);
      this.#tellReaper();
    });
    const logTail = () => readFileSync(logFile, 'utf8').trimEnd().split('\n').slice(-10).join('\n');
    const program: Program = {
      failure: () => (reason ? new Error(`${name} ended (${reason}). Its log ends with:\n${logTail()}`) : undefined),
      kill: () => {
        child.ref();
        child.kill('SIGKILL');
        return ended;
      },
    };
    this.#running.set(child, program);
    this.#tellReaper();
    return program;
  }

  /** Ends every program and removes the folder. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#running.values()].map((program) => program.kill()));
    this.#reaper.ref();
    this.#reaper.stdin.end();
    await this.#reaped;
  }

  #tellReaper(): void {
    const pids = [...this.#running.keys()].flatMap((child) => child.pid ?? []);
    this.#reaper.stdin.write(`${JSON.stringify(pids)}\n`);
  }
}

function ending(child: ChildProcess): Promise<string> {
  return new Promise((resolve) => {
    child.on('error', (error) => resolve(error.message));
    child.on('exit', (code, signal) => resolve(signal ?? `exit code ${code}`));
  });
}
