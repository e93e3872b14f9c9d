import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Reaper } from '../../testing/src/control-plane/reaper.js';

const KEPT_OUTPUT = 20_000;
/** The unit of /proc's CPU times, on every Linux that Node.js supports. */
const TICKS_PER_SECOND = 100;

let reaper: Reaper | undefined;

/** A Node.js program in a child process, which ends when this one does. */
export class Program {
  /** The end of what it has printed. */
  output = '';
  onOutput: ((text: string) => void) | undefined;
  /** Gives the exit code, or nothing if a signal ended it. */
  readonly ended: Promise<number | null>;
  readonly #child: ChildProcessByStdio<null, Readable, Readable>;

  /** `launcher` is a command that runs Node.js, such as valgrind. */
  constructor(
    args: readonly string[],
    cwd: string,
    variables: Readonly<Record<string, string>>,
    launcher: readonly string[] = [],
  ) {
    const env = { ...process.env, ...variables };
    const [command = '', ...all] = [...launcher, process.execPath, ...args];
    // Detached, so that Ctrl-C reaches it once, from us.
    this.#child = spawn(command, all, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'], detached: true });
    for (const stream of [this.#child.stdout, this.#child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        this.output = (this.output + text).slice(-KEPT_OUTPUT);
        this.onOutput?.(text);
      });
    }
    (reaper ??= new Reaper()).add(this.#child);
    this.ended = new Promise((resolve) => this.#child.on('close', resolve));
  }

  get isRunning(): boolean {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  signal(signal: NodeJS.Signals): void {
    this.#child.kill(signal);
  }

  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    this.signal(signal);
    return this.ended;
  }

  /** Of all its threads. Linux only. */
  get cpuSeconds(): number {
    const fields = this.#read('stat')
      .replace(/^.*\) /s, '')
      .split(' ');
    return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
  }

  /** Resolves after two seconds in which it has used next to no CPU. */
  async idle(): Promise<void> {
    for (let before = -Infinity; this.cpuSeconds - before > 0.03; await sleep(2000)) before = this.cpuSeconds;
  }

  /** Linux only. */
  get peakMebibytes(): number {
    return this.#mebibytes('VmHWM');
  }

  /** Linux only. */
  get residentMebibytes(): number {
    return this.#mebibytes('VmRSS');
  }

  #mebibytes(field: string): number {
    return Number(new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(this.#read('status'))?.[1]) / 1024;
  }

  #read(file: string): string {
    if (!this.isRunning) throw new Error(`The program has ended. Its last output:\n${this.output}`);
    return readFileSync(`/proc/${this.#child.pid}/${file}`, 'utf8');
  }
}
