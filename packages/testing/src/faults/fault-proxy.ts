import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { createSecureServer, type ServerHttp2Session } from 'node:http2';
import { Agent, createServer, request as send } from 'node:https';
import type { AddressInfo, Server } from 'node:net';
import { join } from 'node:path';
import type { Duplex, Readable, Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { ControlPlaneAccess } from '../control-plane/index.js';
import { Links } from './links.js';
import { failureStatus, record, type RecordedRequest } from './recorded-request.js';
import { askForUpgrade, passOn } from './tunnel.js';
import { WatchRelay, type WatchCut } from './watch-relay.js';

export type { RecordedRequest, WatchCut };

/** Chooses requests: by a function, or by fields that must all be equal, like `{ resource: 'pods', write: true }`. */
export type RequestFilter =
  | ((request: RecordedRequest) => boolean)
  | Partial<Pick<RecordedRequest, 'method' | 'resource' | 'namespace' | 'name' | 'subresource' | 'watch' | 'write'>>;

/** An answer in the server's place (`refuse`, an HTTP status), or a request that is carried out but not answered. */
export type Fault =
  { refuse: number; reason?: string; message?: string; headers?: Record<string, string> } | { loseReply: true };

/** How to start a fault proxy. */
export interface FaultProxyOptions {
  /** The bearer token in the proxy's kubeconfig. Default: the administrator's. */
  token?: string;
  /** The namespace of the kubeconfig's context. */
  namespace?: string;
  /** Does not offer HTTP/2, like some load balancers. */
  http1Only?: boolean;
}

type Request = Readable & Parameters<typeof record>[0];
type Response = Writable & { writeHead(status: number, headers: OutgoingHttpHeaders): unknown; flushHeaders?(): void };

/** A TLS proxy on loopback, in front of a control plane, that records requests and injects faults. */
export class FaultProxy {
  /** Every request so far, in order of arrival. Empty it to count afresh. */
  requests: RecordedRequest[] = [];
  /** Sees each request before the server does. It may wait, to hold the request, and may return a fault. */
  intercept: (request: RecordedRequest) => Fault | void | Promise<Fault | void> = () => {};
  /** The milliseconds by which a watch's events arrive late. */
  watchDelay: (request: RecordedRequest) => number = () => 0;
  /** @internal Hears the server's own words for each 403. */
  onForbidden: (request: RecordedRequest, reply: string) => void = () => {};

  readonly #agent: Agent;
  readonly #sessions = new Set<ServerHttp2Session>();
  readonly #watches = new Set<WatchRelay>();
  #rules: { filter: RequestFilter; times: number; act: () => Fault | Promise<void> }[] = [];
  #paused: RequestFilter[] = [];
  #inner!: Server;
  #links!: Links;
  #server = '';
  #kubeconfig = '';

  private constructor(private readonly plane: ControlPlaneAccess) {
    this.#agent = new Agent({ ca: plane.ca, keepAlive: true });
  }

  /** Starts a proxy. It passes bearer tokens on; client certificates end at it. */
  static async start(plane: ControlPlaneAccess, options: FaultProxyOptions = {}): Promise<FaultProxy> {
    const proxy = new FaultProxy(plane);
    await proxy.#listen(options);
    return proxy;
  }

  /** The proxy's URL. */
  get server(): string {
    return this.#server;
  }

  /** The path of a kubeconfig that leads through the proxy. */
  get kubeconfig(): string {
    return this.#kubeconfig;
  }

  /** The writes so far, apart from those to Events and Leases. */
  get writes(): RecordedRequest[] {
    return this.requests.filter(({ write, resource }) => write && resource !== 'events' && resource !== 'leases');
  }

  /** The requests of the watches that are open now. */
  get openWatches(): RecordedRequest[] {
    return [...this.#watches].map(({ request }) => request);
  }

  /** How many TCP connections clients have open now. */
  get openSockets(): number {
    return this.#links.count;
  }

  /** How many TCP connections have been accepted in all. */
  get totalSockets(): number {
    return this.#links.accepted;
  }

  /** The recorded requests that match. */
  find(filter: RequestFilter): RecordedRequest[] {
    return this.requests.filter((request) => matches(filter, request));
  }

  /** Gives matching requests a fault, `times` times or until the returned function is called. */
  inject(filter: RequestFilter, fault: Fault, times = Infinity): () => void {
    return this.#addRule(filter, times, () => fault);
  }

  /** Keeps matching requests from the server until the returned function is called. They are recorded at once. */
  hold(filter: RequestFilter): () => void {
    let release = (): void => {};
    const released = new Promise<void>((resolve) => (release = resolve));
    const remove = this.#addRule(filter, Infinity, () => released);
    return () => {
      remove();
      release();
    };
  }

  /** Holds back the events of matching watches, open or future, until `resumeWatches`. */
  pauseWatches(filter: RequestFilter = {}): void {
    this.#paused.push(filter);
  }

  /** Delivers the events that `pauseWatches` held back. */
  resumeWatches(): void {
    this.#paused = [];
    for (const watch of this.#watches) watch.flush();
  }

  /** Ends the open watches that match. Events that were held back are lost. */
  cutWatches(how: WatchCut = 'clean', filter: RequestFilter = {}): void {
    for (const watch of this.#watches) {
      if (!matches(filter, watch.request)) continue;
      this.#watches.delete(watch);
      watch.cut(how);
    }
  }

  /** Sends GOAWAY on every HTTP/2 connection. Its open streams carry on. */
  goAway(): void {
    for (const session of this.#sessions) if (!session.destroyed) session.goaway();
  }

  /** Breaks every connection, and each new one until `heal`. */
  partition(): void {
    this.#links.refusing = true;
    this.#links.reset();
  }

  /** Ends a partition. */
  heal(): void {
    this.#links.refusing = false;
  }

  /** Makes the open connections silent for good, without closing them. New connections work. */
  blackhole(): void {
    this.#links.silence();
  }

  /** Breaks every connection and stops listening. */
  async close(): Promise<void> {
    this.partition();
    this.#agent.destroy();
    this.#inner.close();
    await new Promise((resolve) => this.#links.server.close(resolve));
  }

  async #listen({ token = this.plane.token, namespace, http1Only }: FaultProxyOptions): Promise<void> {
    const read = (file: string) => readFileSync(join(this.plane.directory, file));
    const tls = { cert: read('server.crt'), key: read('server.key') };
    const serve = (request: Request, response: Response) => {
      response.on('error', () => {});
      this.#serve(request, response).catch((error: Error) => response.destroy(error));
    };
    // Idle connections and the limit on streams are as on the API server.
    this.#inner = http1Only
      ? createServer({ ...tls, keepAliveTimeout: 90_000 }, serve)
      : createSecureServer({ ...tls, allowHTTP1: true, settings: { maxConcurrentStreams: 100 } }, serve);
    this.#inner.on('session', (session: ServerHttp2Session) => {
      this.#sessions.add(session.on('close', () => this.#sessions.delete(session)));
    });
    this.#inner.on('upgrade', (request: IncomingMessage, socket: Duplex) => {
      socket.on('error', () => {});
      this.#tunnel(request, socket).catch(() => socket.destroy());
    });
    this.#links = new Links(await listen(this.#inner));
    this.#server = `https://127.0.0.1:${await listen(this.#links.server)}`;
    this.#kubeconfig = this.plane.writeKubeconfig({ user: { token }, cluster: { server: this.#server }, namespace });
  }

  #addRule(filter: RequestFilter, times: number, act: () => Fault | Promise<void>): () => void {
    const rule = { filter, times, act };
    this.#rules = [...this.#rules, rule];
    return () => void (this.#rules = this.#rules.filter((other) => other !== rule));
  }

  async #faultFor(request: RecordedRequest): Promise<Fault | void> {
    for (const rule of this.#rules) {
      if (!matches(rule.filter, request) || rule.times-- <= 0) continue;
      const fault = await rule.act();
      if (fault) return fault;
    }
    return this.intercept(request);
  }

  async #serve(incoming: Request, response: Response): Promise<void> {
    let abandoned = false;
    response.on('close', () => (abandoned = true));
    const body = await buffer(incoming);
    const request = record(incoming, body.toString());
    this.requests.push(request);

    const fault = await this.#faultFor(request);
    if (fault && 'refuse' in fault) {
      request.status = fault.refuse;
      response.writeHead(fault.refuse, { 'content-type': 'application/json', ...fault.headers });
      return void response.end(JSON.stringify(failureStatus(fault.refuse, fault.reason, fault.message)));
    }

    const headers = { ...forwardable(request.headers), 'content-length': body.length };
    const options = { method: request.method, path: incoming.url, headers, agent: this.#agent };
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      send(this.plane.server, options, resolve).on('error', reject).end(body);
    });
    request.status = reply.statusCode ?? 502;
    if (fault || abandoned) {
      reply.destroy();
      return void response.destroy(new Error('The fault proxy lost the reply.'));
    }

    response.writeHead(request.status, forwardable(reply.headers));
    if (request.watch && request.status === 200) return this.#relay(request, reply, response);
    if (request.status === 403) {
      const refusal = await buffer(reply);
      this.onForbidden(request, refusal.toString());
      return void response.end(refusal);
    }
    response.on('close', () => reply.destroy());
    reply.on('error', (error) => response.destroy(error)).pipe(response);
  }

  async #tunnel(incoming: IncomingMessage, client: Duplex): Promise<void> {
    const request = record(incoming, '');
    this.requests.push(request);
    const fault = await this.#faultFor(request);
    if (fault && 'refuse' in fault) {
      const body = JSON.stringify(failureStatus(fault.refuse, fault.reason, fault.message));
      const headers = { 'content-type': 'application/json', ...fault.headers };
      return passOn({ status: (request.status = fault.refuse), headers, body }, client);
    }

    const headers = { ...forwardable(request.headers), connection: 'Upgrade', upgrade: request.headers.upgrade };
    const options = { method: request.method, path: incoming.url, headers, agent: this.#agent };
    const handshake = await askForUpgrade(this.plane.server, options);
    request.status = handshake.status;
    if (handshake.status === 403) this.onForbidden(request, handshake.body);
    if (!fault && !client.destroyed) return passOn(handshake, client);
    handshake.socket?.destroy();
    client.destroy();
  }

  #relay(request: RecordedRequest, reply: IncomingMessage, response: Response): void {
    response.flushHeaders?.();
    const watch = new WatchRelay(request, reply, response, {
      paused: () => this.#paused.some((filter) => matches(filter, request)),
      delay: () => this.watchDelay(request),
    });
    this.#watches.add(watch);
    response.on('close', () => this.#watches.delete(watch));
  }
}

function matches(filter: RequestFilter, request: RecordedRequest): boolean {
  if (typeof filter === 'function') return filter(request);
  return Object.entries(filter).every(([field, value]) => request[field as keyof RecordedRequest] === value);
}

const PER_CONNECTION = new Set(['connection', 'host', 'keep-alive', 'te', 'transfer-encoding', 'upgrade']);

function forwardable(headers: IncomingHttpHeaders): OutgoingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => name[0] !== ':' && !PER_CONNECTION.has(name)));
}

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}
