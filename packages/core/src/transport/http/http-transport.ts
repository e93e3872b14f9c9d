import { abortable } from '../../support/abort.js';
import { systemClock } from '../../support/clock.js';
import { messageOf } from '../../support/errors.js';
import type { Logger } from '../../telemetry/logger.js';
import { ConnectionError, type FailureStatus, hasCode } from '../errors.js';
import { connectionError, oneLine, refusal } from '../failures.js';
import { Http1, JSON_TYPE, StaleSocketError, type Reply } from './http1.js';
import { Http2, type Session } from './http2.js';
import type { Route, Routes } from './route.js';
import { Throttle } from './throttle.js';
import type { ApiRequest, ExecRequest, Transport, WatchRequest } from '../transport.js';
import { WatchReader, withServerTimeout } from './watch-reader.js';

/** How quickly a dead link is found. */
export interface Liveness {
  /** Over HTTP/2, a dead link is found within three of these, in milliseconds. */
  readonly pingInterval: number;
  /** Over HTTP/1.1, the server is asked to end each watch within this many seconds. */
  readonly shortWatchSeconds: number;
  /** Milliseconds by which the end of a watch may be late. */
  readonly grace: number;
}

export interface TransportOptions {
  readonly server: string;
  readonly routes: Routes;
  readonly requestTimeout: number;
  readonly requestsPerSecond?: number | undefined;
  /** Lets watches be read in batches after an unwanted line, while many requests await their replies. */
  readonly batchesWatches?: boolean | undefined;
  readonly log: Logger;
  readonly onResponse?: ((method: string, code: number | '<error>') => void) | undefined;
  readonly liveness?: Liveness | undefined;
}

const LIVENESS: Liveness = { pingInterval: 3000, shortWatchSeconds: 20, grace: 5000 };
const LONG_WATCH_SECONDS = 600;
const CONNECT_TIMEOUT = 10_000;
/** Each request in flight holds a socket. */
const MOST_IN_FLIGHT = 128;
/** With this many in flight the server sets the pace, so a reaction gains little from hearing of an event at once. */
const BUSY_IN_FLIGHT = 8;
const MOST_RETRIES = 5;
/** A longer Retry-After is the caller's to wait out. */
const LONGEST_WAIT_SECONDS = 60;
const MOST_WARNINGS = 100;

/** Requests over keep-alive HTTP/1.1, and watches over HTTP/2 where the server offers it. */
export class HttpTransport implements Transport {
  readonly server: string;
  readonly #http1: Http1;
  readonly #http2: Http2;
  readonly #throttle: Throttle;
  readonly #liveness: Liveness;
  readonly #closing = new AbortController();
  readonly #warnings = new Set<string>();
  #closed: ConnectionError | undefined;

  constructor(private readonly options: TransportOptions) {
    const { server, routes, requestTimeout } = options;
    this.server = server;
    this.#liveness = options.liveness ?? LIVENESS;
    this.#throttle = new Throttle(MOST_IN_FLIGHT, options.requestsPerSecond);
    this.#http1 = new Http1(server, () => routes.dropIdleSockets());
    this.#http2 = new Http2({
      server,
      pingInterval: this.#liveness.pingInterval,
      connectTimeout: Math.min(requestTimeout, CONNECT_TIMEOUT),
      mayBatch: options.batchesWatches ? () => this.#throttle.active >= BUSY_IN_FLIGHT : undefined,
      onDead: (error) => this.#dropConnections(error),
    });
  }

  async send(request: ApiRequest): Promise<unknown> {
    const { routes } = this.options;
    let refused: Route | undefined;
    let stale: StaleSocketError | undefined;
    if (this.#closed) throw this.#closed;
    let route = routes.current() ?? (await this.#authenticate(routes.read(), request.signal));
    for (let retries = 0; ;) {
      let reply: Reply;
      try {
        reply = await this.#attempt(route, request);
      } catch (error) {
        if (stale || !(error instanceof StaleSocketError) || !isRepeatable(request)) throw error;
        stale = error;
        continue;
      }
      if (reply.code >= 200 && reply.code < 300) return request.asText ? reply.body : this.#parse(reply);
      // The conflict may be with our own first attempt, so it does not prove that nothing was written.
      if (stale && reply.code === 409) throw stale;
      if (reply.code === 401 && !refused) {
        refused = route;
        route = await this.#authenticate(routes.replace(refused), request.signal);
        continue;
      }
      const error = refusal(reply.code, reply.headers['retry-after'], reply.body);
      const seconds = error.retryAfterSeconds ?? Infinity;
      const isPassing = error.code === 429 || error.code >= 500;
      if (!isPassing || seconds > LONGEST_WAIT_SECONDS || retries++ >= MOST_RETRIES) throw error;
      const wait = seconds * 1000 * (1 + 0.1 * Math.random());
      await abortable<void>([request.signal, this.#closing.signal], (resolve) => systemClock.after(wait, resolve));
      route = routes.current() ?? route;
    }
  }

  async watch(request: WatchRequest): Promise<void> {
    const { routes } = this.options;
    try {
      if (this.#closed) throw this.#closed;
      const route = routes.current() ?? (await this.#authenticate(routes.read(), request.signal));
      let opened = false;
      const onOpen = (): void => {
        opened = true;
        request.onOpen();
      };
      const { path, accept, signal } = request;
      const first = { path, accept, signal, onOpen, onLine: (line: string) => request.onLine(line) };
      await this.#watchOnce(route, first).catch(async (error: unknown) => {
        // Starting an open watch again would repeat its events.
        if (opened || !hasCode(error, 401)) throw error;
        await this.#watchOnce(await this.#authenticate(routes.replace(route), request.signal), request);
      });
    } catch (error) {
      if (!request.signal.aborted || error !== request.signal.reason) throw error;
    }
  }

  async exec(request: ExecRequest): Promise<FailureStatus> {
    const { routes, requestTimeout } = this.options;
    const { signal, timeout = requestTimeout } = request;
    if (this.#closed) throw this.#closed;
    const { execSession } = await import('./exec-session.js');
    const onResponse = (code: number | '<error>'): void => {
      if (code === '<error>' && (signal?.aborted || this.#closed)) return;
      this.options.onResponse?.('GET', code);
      if (code !== '<error>') request.onStatus?.(code);
    };
    const attempt = async (route: Route): Promise<FailureStatus> => {
      if (!this.#throttle.tryEnter())
        await abortable<void>([signal, this.#closing.signal], (resolve) => this.#throttle.enqueue(resolve));
      // It counts against the rate, but a long command must not hold up other requests.
      this.#throttle.leave();
      return execSession(request, { server: this.server, route, timeout, closing: this.#closing.signal, onResponse });
    };
    const route = routes.current() ?? (await this.#authenticate(routes.read(), signal));
    return attempt(route).catch(async (error: unknown) => {
      // Nothing else is repeated, since the command may have run.
      if (!hasCode(error, 401)) throw error;
      return attempt(await this.#authenticate(routes.replace(route), signal));
    });
  }

  close(): void {
    this.#closed ??= new ConnectionError(`The connection to the API server at ${this.server} has been closed`);
    this.#closing.abort(this.#closed);
    this.#dropConnections(this.#closed);
    this.options.routes.close();
  }

  async #attempt(route: Route, request: ApiRequest): Promise<Reply> {
    const { method, signal, urgent } = request;
    if (!urgent && !this.#throttle.tryEnter()) {
      await abortable<void>([signal, this.#closing.signal], (resolve) => this.#throttle.enqueue(resolve));
    }
    try {
      if (this.#closed) throw this.#closed;
      signal?.throwIfAborted();
      const reply = await this.#http1.exchange(route, request, request.timeout ?? this.options.requestTimeout);
      this.options.onResponse?.(method, reply.code);
      request.onStatus?.(reply.code);
      if (reply.headers.warning) this.#warn(reply.headers.warning);
      return reply;
    } catch (error) {
      if (error instanceof ConnectionError && !this.#closed) this.options.onResponse?.(method, '<error>');
      throw error;
    } finally {
      if (!urgent) this.#throttle.leave();
    }
  }

  async #watchOnce(route: Route, request: WatchRequest): Promise<void> {
    const { onResponse, requestTimeout } = this.options;
    const { link } = route;
    let reader: WatchReader | undefined;
    try {
      let session: Session | undefined;
      while (!this.#closed && !(session = this.#http2.withRoom(link)) && this.#http2.isOffered(link)) {
        request.signal.throwIfAborted();
        await this.#wait(this.#http2.dial(link), request.signal);
      }
      if (this.#closed) throw this.#closed;
      request.signal.throwIfAborted();

      const most = session ? LONG_WATCH_SECONDS : this.#liveness.shortWatchSeconds;
      const { path, milliseconds } = withServerTimeout(request.path, most * 0.75, most);
      const watch = (reader = new WatchReader(this.server, request, (code) => onResponse?.('GET', code)));
      watch.after(requestTimeout, () => {
        if (watch.code !== 200) watch.cut(`no answer to a watch within ${requestTimeout / 1000} s`);
      });
      watch.after(milliseconds + this.#liveness.grace, () => {
        if (session) watch.cut('a watch did not end on time');
        else this.#dropConnections(connectionError(this.server, 'the connection went silent'));
      });
      try {
        (session ?? this.#http1).watch(route, path, request.accept ?? JSON_TYPE, watch);
      } catch (cause) {
        watch.cut(cause);
      }
      await watch.done;
    } catch (error) {
      if (error instanceof ConnectionError && !reader?.code && !this.#closed) onResponse?.('GET', '<error>');
      throw error;
    }
  }

  /** What killed one connection has most likely killed all, and each would take its own time to find out. */
  #dropConnections(error: ConnectionError): void {
    this.#http2.failAll(error);
    this.#http1.failAll(error);
    this.options.routes.dropIdleSockets();
  }

  #authenticate(reading: Promise<Route>, signal: AbortSignal | undefined): Promise<Route> {
    const worded = reading.catch((cause: unknown) => {
      const why = oneLine(messageOf(cause));
      throw new ConnectionError(`Cannot get credentials for the API server at ${this.server}: ${why}`, { cause });
    });
    return this.#wait(worded, signal);
  }

  /** Waits for work that others share, which therefore goes on if this caller leaves. */
  #wait<T>(shared: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    shared.catch(() => {});
    return abortable<T>([signal, this.#closing.signal], (resolve, reject) => void shared.then(resolve, reject));
  }

  #parse({ body, headers }: Reply): unknown {
    if (body === '') return undefined;
    try {
      return JSON.parse(body);
    } catch {
      const type = headers['content-type'] ?? 'no content type';
      if (type.startsWith('text/plain')) return body;
      throw connectionError(this.server, `the answer is not JSON (${type})`);
    }
  }

  /** The server warns of such things as deprecated versions. Each warning is logged once. */
  #warn(header: string): void {
    if (this.#warnings.has(header) || this.#warnings.size >= MOST_WARNINGS) return;
    this.#warnings.add(header);
    this.options.log.warn(`The API server warns: ${header.replace(/(^|, )299 - /g, '$1')}`);
  }
}

/** Whether sending it twice does what sending it once does. */
function isRepeatable({ method, contentType }: ApiRequest): boolean {
  return method === 'GET' || method === 'PUT' || (method === 'PATCH' && !contentType?.includes('json-patch'));
}
