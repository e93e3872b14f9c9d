import { setTimeout as sleep } from 'node:timers/promises';
import type { ControlPlane } from '../../../testing/src/control-plane/index.js';
import { FaultProxy } from '../../../testing/src/faults/fault-proxy.js';
import type { Program } from '../program.js';
import type { Sample } from '../sample.js';

export interface Reading {
  readonly heapMebibytes: number;
  readonly sockets: number;
}

// A short lease, so that many faults move it.
const VARIABLES = {
  OPERATOR_LEADER_ELECTION__ENABLED: 'true',
  OPERATOR_LEADER_ELECTION__LEASE_DURATION: '4s',
  OPERATOR_LEADER_ELECTION__RENEW_DEADLINE: '3s',
  OPERATOR_LEADER_ELECTION__RETRY_PERIOD: '500ms',
  OPERATOR_DEFAULTS__RETRY__MAX_INTERVAL: '10s',
};
const NODE_FLAGS = ['--expose-gc', '--import', new URL('probe.js', import.meta.url).href];
/** Outside a cluster an operator gives up on a server that it has never reached. */
const GAVE_UP = /^Cannot reach the API server/m;

/** One process of a sample behind a fault proxy of its own. Like a Pod, it is started again when it ends. */
export class Replica {
  readonly readings: Reading[] = [];
  /** The output of each process that ended though nothing told it to. */
  readonly crashes: string[] = [];
  #program: Program;
  #isKilled = false;
  #isClosed = false;

  private constructor(
    private readonly sample: Sample,
    readonly proxy: FaultProxy,
    private readonly isSharded: boolean,
  ) {
    this.#program = this.#start();
  }

  static async start(sample: Sample, plane: ControlPlane, isSharded: boolean): Promise<Replica> {
    return new Replica(sample, await FaultProxy.start(plane), isSharded);
  }

  get output(): string {
    return this.#program.output;
  }

  kill(signal: 'SIGKILL' | 'SIGTERM'): void {
    this.#isKilled = true;
    this.#program.signal(signal);
  }

  async freeze(milliseconds: number): Promise<void> {
    const program = this.#program;
    program.signal('SIGSTOP');
    await sleep(milliseconds);
    program.signal('SIGCONT');
  }

  /** Asks for one more entry in `readings`. */
  probe(): void {
    this.#program.signal('SIGUSR2');
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#program.stop('SIGKILL');
    await this.proxy.close();
  }

  #start(): Program {
    const variables = { ...VARIABLES, OPERATOR_SHARDING__ENABLED: String(this.isSharded) };
    const program = this.sample.start(this.proxy.kubeconfig, variables, { nodeFlags: NODE_FLAGS });
    this.#isKilled = false;
    program.onOutput = (text) => {
      for (const [, heap, sockets] of text.matchAll(/^probe (\S+) (\d+)$/gm))
        this.readings.push({ heapMebibytes: Number(heap), sockets: Number(sockets) });
    };
    void program.ended.then(() => {
      if (this.#isClosed) return;
      if (!this.#isKilled && !GAVE_UP.test(program.output)) this.crashes.push(program.output);
      this.#program = this.#start();
    });
    return program;
  }
}
