import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { eventually } from '../eventually.js';

/** One loopback port that passes each connection to one of several others in turn, as a Service does. */
export class ReplicaPort {
  /** The open connections, with the port that each leads to. */
  readonly #callers = new Map<Socket, number>();
  readonly #server = createServer({ noDelay: true }, (socket) => this.#forward(socket));
  #connections = 0;

  private constructor(private readonly targets: () => readonly number[]) {}

  static async open(targets: () => readonly number[]): Promise<ReplicaPort> {
    const opened = new ReplicaPort(targets);
    await once(opened.#server.listen(0, '127.0.0.1'), 'listening');
    return opened;
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  /** Resolves once callers have let go of their connections to all but these ports, so that no call is sent on one. */
  untilDisconnected(remaining: readonly number[]): Promise<void> {
    const stale = [...this.#callers].filter(([, port]) => !remaining.includes(port));
    return eventually(() => {
      if (stale.some(([caller]) => !caller.destroyed)) throw new Error('A connection to a stopped replica is open.');
    });
  }

  async close(): Promise<void> {
    for (const caller of this.#callers.keys()) caller.destroy();
    await once(this.#server.close(), 'close');
  }

  #forward(caller: Socket): void {
    const targets = this.targets();
    const port = targets[this.#connections++ % targets.length];
    if (port === undefined) return void caller.destroy();
    const replica = connect({ host: '127.0.0.1', port, noDelay: true });
    this.#callers.set(caller, port);
    // A close follows each error.
    for (const socket of [caller, replica]) socket.on('error', () => {});
    replica.on('close', () => caller.unpipe(replica).end().resume());
    caller.on('close', () => {
      this.#callers.delete(caller);
      replica.destroy();
    });
    caller.pipe(replica).pipe(caller);
  }
}
