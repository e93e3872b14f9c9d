import { constants } from 'node:buffer';
import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { gunzip } from 'node:zlib';
import { onAbort } from '../../support/abort.js';
import { systemClock } from '../../support/clock.js';
import { InProgress } from '../../support/in-progress.js';
import { isSdkInstalled } from '../../telemetry/tracing.js';
import { ConnectionError } from '../errors.js';
import { connectionError } from '../failures.js';
import { callByAgent, open } from './agent-call.js';
import type { CallListener, EndCall, Outgoing, ReplyHeaders } from './call.js';
import type { Route } from './route.js';
import type { ApiRequest } from '../transport.js';
import type { WatchReader } from './watch-reader.js';

export const JSON_TYPE = 'application/json';

const GUNZIP = { chunkSize: 256 * 1024, maxOutputLength: constants.MAX_STRING_LENGTH };

export interface Reply {
  readonly code: number;
  readonly headers: ReplyHeaders;
  readonly body: string;
}

/** A kept-alive socket was closed under a request, most likely before the server read it. */
export class StaleSocketError extends ConnectionError {}

/** Single exchanges over keep-alive HTTP/1.1. Every write passes here, so it allocates little. */
export class Http1 {
  readonly #inFlight = new InProgress<(error: unknown) => void>();

  constructor(
    private readonly server: string,
    /** A socket was stale or silent, so the idle ones are suspect. */
    private readonly onBadSocket: () => void,
  ) {}

  exchange(route: Route, request: ApiRequest, timeout: number): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const { method, guard, signal } = request;
      let isFinished = false;
      const finish = (): void => {
        isFinished = true;
        cancelDeadline();
        cancelAbort?.();
        remove();
      };
      const fail = (error: unknown): void => {
        if (isFinished) return;
        finish();
        endCall();
        reject(error);
      };
      const onBroken = (cause: unknown, isStale: boolean): void => {
        if (isFinished) return;
        const error = connectionError(this.server, cause);
        if (!isStale) return fail(error);
        this.onBadSocket();
        fail(new StaleSocketError(error.message, { cause }));
      };
      const maySend = (): boolean => {
        try {
          guard?.();
          return true;
        } catch (error) {
          fail(error);
          return false;
        }
      };
      const onReply = (code: number, headers: ReplyHeaders, chunks: Buffer[]): void => {
        const deliver = (body: Buffer): void => {
          if (body.length > constants.MAX_STRING_LENGTH) return onBroken('the answer is too large to read', false);
          finish();
          resolve({ code, headers, body: body.toString() });
        };
        const whole = chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks);
        if (method !== 'GET' || headers['content-encoding'] !== 'gzip') deliver(whole);
        else gunzip(whole, GUNZIP, (error, plain) => (error ? onBroken(error, false) : deliver(plain)));
      };
      const outgoing = outgoingOf(route, request);
      // The server compresses only replies of over 128 KiB, which in practice are lists.
      if (method === 'GET' && route.wantsCompression) outgoing.headers['accept-encoding'] = 'gzip';
      const endCall = startCall(route, outgoing, { maySend, onReply, onBroken });
      const cancelDeadline = systemClock.after(timeout, () => {
        this.onBadSocket();
        fail(connectionError(this.server, `no answer to a ${method} within ${Math.round(timeout) / 1000} s`));
      });
      const cancelAbort = signal && onAbort(signal, () => fail(signal.reason));
      const remove = this.#inFlight.add(fail);
    });
  }

  watch(route: Route, path: string, accept: string, reader: WatchReader): void {
    const call = open(route.link, outgoingOf(route, { method: 'GET', path, accept }));
    const fail = (error: unknown): void => reader.fail(error);
    const cut = (cause: unknown): void => reader.cut(cause);
    let complete = false;
    const remove = this.#inFlight.add(fail);
    reader.finally(() => {
      remove();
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

function startCall({ link }: Route, outgoing: Outgoing, listener: CallListener): EndCall {
  // OpenTelemetry's usual instrumentation sees only node:http.
  if (link.writes && outgoing.method !== 'GET' && !isSdkInstalled()) return link.writes.call(outgoing, listener);
  return callByAgent(link, outgoing, listener);
}

function outgoingOf(route: Route, { method, path, body: text, accept, contentType }: ApiRequest): Outgoing {
  // Node.js would encode the headers together with a body that is text, and so change their bytes.
  const body = text === undefined ? undefined : Buffer.from(text);
  // An object, although Node.js takes a list too: libraries that wrap `http.request`, as tracers do, garble a list.
  const headers: OutgoingHttpHeaders = { host: route.authority, ...route.headers, accept: accept ?? JSON_TYPE };
  if (body) headers['content-type'] = contentType ?? JSON_TYPE;
  return { method, path: route.prefix + path, headers, body };
}
