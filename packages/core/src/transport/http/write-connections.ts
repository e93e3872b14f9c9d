// oxlint-disable-next-line triple-slash-reference -- a project that imports this source would miss the declaration
/// <reference path="./undici-client.d.ts" />
import { connect, type ConnectionOptions, type TLSSocket } from 'node:tls';
import type { Client, Dispatcher } from 'undici';
import { isReset } from '../failures.js';
import { type CallListener, type EndCall, type Outgoing, REPLY_HEADERS, type ReplyHeaders } from './call.js';

/** The caller has its own deadline. An idle socket would be closed after 4 s, and each new one costs a handshake. */
const TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0, keepAliveTimeout: 600_000 };

interface Connection {
  readonly client: Client;
  socket?: TLSSocket;
  /** Whether its present socket has carried a request. */
  hasServed: boolean;
}

/**
 * Keep-alive connections for writes, through undici, which takes less CPU for a request than node:http.
 * It is loaded at the first write, so an operator that finds nothing to do does not pay for it.
 */
export class WriteConnections {
  readonly #idle: Connection[] = [];
  #Client: typeof Client | undefined;
  #isRetired = false;

  constructor(
    private readonly origin: string,
    private readonly tls: ConnectionOptions,
    private readonly tcpKeepAlive: number,
  ) {}

  call(outgoing: Outgoing, listener: CallListener): EndCall {
    let connection = this.#idle.pop();
    let isEnded = false;
    const start = (): void => {
      if (!isEnded && this.#Client) this.#dispatch((connection ??= this.#open(this.#Client)), outgoing, listener);
    };
    this.#load()
      .then(start)
      .catch((cause: unknown) => listener.onBroken(cause, false));
    return () => {
      isEnded = true;
      void connection?.client.destroy();
      // undici does not know of a socket until its handshake is over.
      connection?.socket?.destroy();
    };
  }

  dropIdle(): void {
    for (const { client } of this.#idle.splice(0)) void client.destroy();
  }

  /** Calls in flight finish, and their sockets then close. */
  retire(): void {
    this.#isRetired = true;
    this.dropIdle();
  }

  async #load(): Promise<void> {
    // The package's own entry point would also load fetch, WebSocket and the rest.
    this.#Client ??= (await import('undici/lib/dispatcher/client.js')).default;
  }

  #open(Undici: typeof Client): Connection {
    const client: Client = new Undici(this.origin, {
      ...TIMEOUTS,
      // undici's own way would replace the server name that the kubeconfig gives.
      connect: (_, done) => {
        const socket = connect(this.tls).setNoDelay().setKeepAlive(true, this.tcpKeepAlive);
        // These stay after the handshake, since undici listens to no socket until it has compiled its parser.
        socket.on('error', (error: Error) => done(error, null));
        socket.once('close', () => {
          if (!connection.hasServed) void client.destroy(socket.errored ?? hangUp());
        });
        socket.once('secureConnect', () => done(null, socket));
        connection.socket = socket;
        connection.hasServed = false;
      },
    });
    const connection: Connection = { client, hasServed: false };
    return connection;
  }

  #dispatch(connection: Connection, outgoing: Outgoing, listener: CallListener): void {
    const chunks: Buffer[] = [];
    let code = 0;
    let headers: ReplyHeaders = {};
    let isReused = false;
    const { method, path, body } = outgoing;
    // Without `reset`, a DELETE with a body would cost the socket.
    const request = { method, path, body: body ?? null, headers: outgoing.headers, reset: false };
    connection.client.dispatch(request as Dispatcher.DispatchOptions, {
      onConnect(abort) {
        isReused = connection.hasServed;
        connection.hasServed = true;
        if (!listener.maySend()) abort();
      },
      onHeaders(status, lines) {
        code = status;
        headers = headersIn(lines);
        return true;
      },
      onData(chunk) {
        chunks.push(chunk);
        return true;
      },
      onComplete: () => {
        if (this.#isRetired) void connection.client.close();
        else this.#idle.push(connection);
        listener.onReply(code, headers, chunks);
      },
      onError(error) {
        const cause = 'code' in error && error.code === 'UND_ERR_SOCKET' ? hangUp() : error;
        listener.onBroken(cause, isReused && code === 0 && isReset(cause));
      },
    });
  }
}

/** The error that node:http gives, so that a caller sees one cause for reads and writes. */
function hangUp(): Error {
  return Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' });
}

/** Names and values take turns in the list. */
function headersIn(lines: readonly Buffer[]): ReplyHeaders {
  const headers: Record<string, string> = {};
  for (let index = 0; index < lines.length; index += 2) {
    const line = lines[index];
    // Most headers are of no interest, and their length shows it without decoding them.
    const name = REPLY_HEADERS.find((each) => each.length === line?.length && each === line.toString().toLowerCase());
    if (!name) continue;
    const value = lines[index + 1]?.toString('latin1') ?? '';
    headers[name] = headers[name] ? `${headers[name]}, ${value}` : value;
  }
  return headers;
}
