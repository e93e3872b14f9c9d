import { spawn, type ChildProcess, type ChildProcessByStdio } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Writable } from 'node:stream';

// A process killed by SIGKILL cleans up nothing, but its pipes close. The script waits for that on its standard input,
// where each line lists the programs that are running.
const SCRIPT = `
let running = [];
require('node:readline').createInterface({ input: process.stdin })
  .on('line', (line) => { running = JSON.parse(line); })
  .on('close', () => {
    for (const pid of running) try { process.kill(pid, 'SIGKILL'); } catch {}
    for (const folder of process.argv.slice(1)) require('node:fs').rmSync(folder, { recursive: true, force: true, maxRetries: 20 });
  });`;

/** A helper process that kills programs and removes folders when this process ends, however it ends. */
export class Reaper {
  readonly #running = new Set<number>();
  readonly #helper: ChildProcessByStdio<Writable, null, null>;
  readonly #ended: Promise<string>;

  constructor(...folders: string[]) {
    this.#helper = spawn(process.execPath, ['--input-type=commonjs', '-e', SCRIPT, ...folders], {
      detached: true,
      windowsHide: true,
      stdio: ['pipe', 'ignore', 'ignore'],
      env: { ...process.env, NODE_OPTIONS: '' },
    });
    this.#ended = ending(this.#helper);
    this.#helper.unref();
    (this.#helper.stdin as Socket).on('error', () => {}).unref();
  }

  add(child: ChildProcess): void {
    const { pid } = child;
    if (pid === undefined) return;
    this.#running.add(pid);
    this.#tellHelper();
    child.once('exit', () => {
      this.#running.delete(pid);
      this.#tellHelper();
    });
  }

  /** Does now what it would do at the end. */
  async close(): Promise<void> {
    this.#helper.ref();
    this.#helper.stdin.end();
    await this.#ended;
  }

  #tellHelper(): void {
    this.#helper.stdin.write(`${JSON.stringify([...this.#running])}\n`);
  }
}

/** Gives the reason why the program has ended. */
export function ending(child: ChildProcess): Promise<string> {
  return new Promise((resolve) => {
    child.on('error', (error) => resolve(error.message));
    child.on('exit', (code, signal) => resolve(signal ?? `exit code ${code}`));
  });
}
