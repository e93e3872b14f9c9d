import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** One loopback port that passes each connection to one of several others in turn, as a Service does. */
export class ReplicaPort {
  readonly #sockets = new Set<Socket>();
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

  async close(): Promise<void> {
    for (const socket of this.#sockets) socket.destroy();
    await once(this.#server.close(), 'close');
  }

  #forward(caller: Socket): void {
    const targets = this.targets();
    const port = targets[this.#connections++ % targets.length];
    if (port === undefined) return void caller.destroy();
    const replica = connect({ host: '127.0.0.1', port, noDelay: true });
    const pass = (from: Socket, to: Socket): void => {
      this.#sockets.add(from);
      from.on('error', () => to.destroy()).on('close', () => this.#sockets.delete(from));
      from.pipe(to);
    };
    pass(caller, replica);
    pass(replica, caller);
  }
}
