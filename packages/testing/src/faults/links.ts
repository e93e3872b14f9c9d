import { connect, createServer, type Server, type Socket } from 'node:net';

/** The TCP connections in front of the proxy's TLS server: where faults of the network happen. */
export class Links {
  readonly server: Server;
  /** Each client's socket, with our socket to the TLS server. */
  readonly #open = new Map<Socket, Socket>();
  readonly #silent = new WeakSet<Socket>();
  refusing = false;
  accepted = 0;

  constructor(innerPort: number) {
    this.server = createServer({ noDelay: true }, (client) => {
      if (this.refusing) return void client.resetAndDestroy();
      const inner = connect({ host: '127.0.0.1', port: innerPort, noDelay: true });
      this.accepted++;
      this.#open.set(client, inner);
      client.on('error', () => {});
      client.on('close', () => {
        this.#open.delete(client);
        inner.destroy();
      });
      inner.on('error', () => this.#silent.has(client) || client.destroy());
      client.pipe(inner).pipe(client);
    });
  }

  get count(): number {
    return this.#open.size;
  }

  reset(): void {
    for (const client of this.#open.keys()) client.destroy();
  }

  silence(): void {
    for (const [client, inner] of this.#open) {
      this.#silent.add(client);
      // The client's socket is still read, so that we see it give up.
      client.unpipe(inner).resume();
      inner.unpipe(client).destroy();
    }
  }
}
