import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { ending, Reaper } from './reaper.js';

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
  readonly #reaper = new Reaper(this.directory);
  #closed = false;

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
    this.#reaper.add(child);
    return program;
  }

  /** Ends every program and removes the folder. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#running.values()].map((program) => program.kill()));
    await this.#reaper.close();
  }
}
