import { constants } from 'node:buffer';
import http, {
  type ClientRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type OutgoingHttpHeaders,
} from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import { systemClock } from '../../support/clock.js';
import { onAbort } from '../abort.js';
import { ConnectionError } from '../errors.js';
import { connectionError, isReset } from '../failures.js';
import type { Link, Route } from './route.js';
import type { ApiRequest } from '../transport.js';
import type { WatchReader } from './watch-reader.js';

export const JSON_TYPE = 'application/json';

export interface Reply {
  readonly code: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

/** A kept-alive socket was closed under a request, most likely before the server read it. */
export class StaleSocketError extends ConnectionError {}

/** Single exchanges over keep-alive HTTP/1.1. Every write passes here, so it allocates little. */
export class Http1 {
  readonly #inFlight = new Set<(error: unknown) => void>();

  constructor(
    private readonly server: string,
    /** A socket was stale or silent, so the idle ones are suspect. */
    private readonly onBadSocket: () => void,
  ) {}

  exchange(route: Route, request: ApiRequest, timeout: number): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const { guard, signal } = request;
      // Node.js would encode the headers together with a body that is text, and so change their bytes.
      const body = request.body === undefined ? undefined : Buffer.from(request.body);
      const headers = headersOf(route, request.accept ?? JSON_TYPE);
      if (body) headers['content-type'] = request.contentType ?? JSON_TYPE;
      // Without a length, the server ignores the body of a DELETE, and so its preconditions.
      if (request.method !== 'GET') headers['content-length'] = body?.length ?? 0;
      const call = open(route, request.method, request.path, headers);
      let answered = false;

      const finish = (): boolean => {
        cancelDeadline();
        cancelAbort?.();
        return this.#inFlight.delete(fail);
      };
      const fail = (error: unknown): void => {
        if (!finish()) return;
        call.destroy();
        reject(error);
      };
      const broken = (cause: unknown): void => {
        if (!this.#inFlight.has(fail)) return;
        const error = connectionError(this.server, cause);
        if (answered || !call.reusedSocket || !isReset(cause)) return fail(error);
        this.onBadSocket();
        fail(new StaleSocketError(error.message, { cause }));
      };
      const cancelDeadline = systemClock.after(timeout, () => {
        this.onBadSocket();
        fail(connectionError(this.server, `no answer to a ${request.method} within ${Math.round(timeout) / 1000} s`));
      });
      const cancelAbort = signal && onAbort(signal, () => fail(signal.reason));
      this.#inFlight.add(fail);

      call.on('error', broken).on('response', (response: IncomingMessage) => {
        answered = true;
        const chunks: Buffer[] = [];
        response.on('error', broken).on('data', (chunk: Buffer) => chunks.push(chunk));
        response.on('end', () => {
          const whole = chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks);
          if (whole.length > constants.MAX_STRING_LENGTH) return broken('the answer is too large to read');
          finish();
          resolve({ code: response.statusCode ?? 0, headers: response.headers, body: whole.toString() });
        });
      });
      if (!guard) return void call.end(body);

      const send = (): void => {
        try {
          guard();
          call.end(body);
        } catch (error) {
          fail(error);
        }
      };
      whenConnected(call, route.link, send);
    });
  }

  watch(route: Route, path: string, accept: string, reader: WatchReader): void {
    const call = open(route, 'GET', path, headersOf(route, accept));
    const fail = (error: unknown): void => reader.fail(error);
    const cut = (cause: unknown): void => reader.cut(cause);
    let complete = false;
    this.#inFlight.add(fail);
    reader.finally(() => {
      this.#inFlight.delete(fail);
      if (!complete) call.destroy();
    });
    call.on('error', cut).on('response', (response: IncomingMessage) => {
      response.on('error', cut).on('data', (chunk: Buffer) => reader.data(chunk));
      response.on('end', () => {
        complete = true;
        reader.end();
      });
      reader.head(response.statusCode ?? 0, response.headers['retry-after']);
    });
    call.end();
  }

  failAll(error: ConnectionError): void {
    for (const fail of this.#inFlight) fail(error);
  }
}

/** A handshake may take any time, so a guard is asked after it. */
export function whenConnected(call: ClientRequest, { secure }: Link, send: () => void): void {
  call.on('socket', (socket: Socket) => {
    if (call.reusedSocket || !(secure || socket.connecting)) send();
    else socket.once(secure ? 'secureConnect' : 'connect', send);
  });
}

/** An object, although Node.js takes a list too: libraries that wrap `http.request`, as tracers do, garble a list. */
function headersOf({ authority, headers }: Route, accept: string): OutgoingHttpHeaders {
  return { host: authority, ...headers, accept };
}

function open({ link, prefix }: Route, method: string, path: string, headers: OutgoingHttpHeaders): ClientRequest {
  const { host, port, agent } = link;
  return (link.secure ? https : http).request({ host, port, agent, method, path: prefix + path, headers });
}
