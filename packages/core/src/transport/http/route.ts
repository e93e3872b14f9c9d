import http from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import { checkServerIdentity, createSecureContext, type ConnectionOptions } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import { systemClock, type Cancel, type Clock } from '../../support/clock.js';
import { messageOf } from '../../support/errors.js';
import type { Redactor } from '../../support/redactor.js';
import type { Logger } from '../../telemetry/logger.js';
import { proxyAgent } from '../auth/client-node.js';
import { CredentialReader, type Certificates } from '../auth/credentials.js';
import { addressOf, type Target } from '../auth/kubeconfig.js';
import { isLoopback } from './proxy.js';
import { WriteConnections } from './write-connections.js';

/** How sockets reach the server. It is replaced when a certificate changes. */
export interface Link {
  readonly host: string;
  readonly port: number;
  readonly secure: boolean;
  readonly agent: http.Agent;
  /** Absent when the server is reached in plain text or through a proxy. */
  readonly directTls: ConnectionOptions | undefined;
  /** Absent in the same cases, and without WebAssembly. */
  readonly writes?: WriteConnections | undefined;
  readonly certificates: Certificates;
}

/** All that requests have in common, worked out once. */
export interface Route {
  readonly link: Link;
  readonly prefix: string;
  readonly headers: Readonly<Record<string, string | string[]>>;
  /** The value of the `host` header. */
  readonly authority: string;
  /** Whether large replies should come compressed, which on loopback would only cost both sides CPU. */
  readonly wantsCompression: boolean;
}

export interface RouteOptions {
  readonly target: Target;
  /** Reads the target again, since credentials inside a kubeconfig rotate too. */
  readonly reload: () => Promise<Target>;
  readonly userAgent: string;
  readonly requestTimeout: number;
  readonly redactor: Redactor;
  readonly log: Logger;
  readonly clock?: Clock | undefined;
}

const REREAD_AFTER = 30_000;
const TCP_KEEP_ALIVE = 15_000;
/** A plugin may outlast this many requests' deadlines, since it may be waiting for a person to log in. */
const PLUGIN_PATIENCE = 3;

/** Keeps the route current as credentials rotate. One read runs at a time. */
export class Routes {
  readonly #reader: CredentialReader;
  readonly #clock: Clock;
  readonly #closing = new AbortController();
  #route: Route | undefined;
  #reading: Promise<Route> | undefined;
  #cancelDeadline: Cancel | undefined;
  #readAt = 0;
  #hasRead = false;
  #isReplacing = false;

  constructor(private readonly options: RouteOptions) {
    this.#reader = new CredentialReader(options.redactor, {
      timeout: PLUGIN_PATIENCE * options.requestTimeout,
      signal: this.#closing.signal,
    });
    this.#clock = options.clock ?? systemClock;
  }

  /** The last route, if there is one. An old one is renewed in the background, so that no request waits. */
  current(): Route | undefined {
    if (this.#route && !this.#reading && this.#clock.now() - this.#readAt > REREAD_AFTER) {
      this.read().catch((error: unknown) => {
        if (this.#closing.signal.aborted) return;
        this.options.log.warn(`Cannot renew the credentials, so the last ones stay in use: ${messageOf(error)}`);
      });
    }
    return this.#route;
  }

  /** Reads the credentials again, unless they have changed since the server refused these. */
  async replace(refused: Route): Promise<Route> {
    // A read that began before the refusal may bring the same credentials, and one that began after it is the answer.
    if (this.#reading && !this.#isReplacing) await this.#reading.catch(() => {});
    if (this.#reading) return this.#reading;
    if (this.#route && !isSameIdentity(this.#route, refused)) return this.#route;
    this.#isReplacing = true;
    this.#reader.forget();
    return this.read();
  }

  read(): Promise<Route> {
    this.#reading ??= new Promise<Route>((resolve, reject) => {
      const { requestTimeout } = this.options;
      const giveUp = (): void => reject(new Error(`no credentials came within ${requestTimeout / 1000} s`));
      this.#cancelDeadline = this.#clock.after(requestTimeout, giveUp);
      this.#build().then(resolve, reject);
    })
      .then((route) => this.#adopt(route))
      .finally(() => {
        this.#cancelDeadline?.();
        this.#reading = undefined;
        this.#isReplacing = false;
        this.#readAt = this.#clock.now();
      });
    return this.#reading;
  }

  dropIdleSockets(): void {
    if (this.#route) dropIdleSockets(this.#route.link);
  }

  close(): void {
    this.#closing.abort();
    this.#cancelDeadline?.();
    this.#route?.link.agent.destroy();
    this.#route?.link.writes?.retire();
  }

  #adopt(route: Route): Route {
    const old = this.#route?.link;
    if (old && old !== route.link) {
      // Requests in flight finish, and their sockets then close.
      old.agent.maxFreeSockets = 0;
      old.writes?.retire();
      dropIdleSockets(old);
    }
    return (this.#route = route);
  }

  async #build(): Promise<Route> {
    const { target: first, reload, userAgent, requestTimeout } = this.options;
    const target = this.#hasRead ? await reload() : first;
    this.#hasRead = true;
    if (target.server.href !== first.server.href) {
      throw new Error(`the ${target.origin} now names another server, ${addressOf(target.server)}. Restart to use it`);
    }
    const credentials = await this.#reader.read(target);
    const last = this.#route?.link;
    const isSame = last && isDeepStrictEqual(last.certificates, credentials.certificates);
    const headers = { ...credentials.headers, 'user-agent': userAgent };
    const link = isSame ? last : await linkTo(target, credentials.certificates, requestTimeout);
    return {
      link,
      wantsCompression: target.cluster['disable-compression'] !== true && !isLoopback(link.host),
      prefix: target.server.pathname.replace(/\/+$/, ''),
      headers,
      authority: target.server.host,
    };
  }
}

function isSameIdentity(a: Route, b: Route): boolean {
  return a.link === b.link && isDeepStrictEqual(a.headers, b.headers);
}

function dropIdleSockets({ agent, writes }: Link): void {
  writes?.dropIdle();
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
}

async function linkTo(target: Target, certificates: Certificates, timeout: number): Promise<Link> {
  const { server, cluster } = target;
  const secure = server.protocol === 'https:';
  const host = server.hostname.replace(/^\[|\]$/g, '');
  const link = { host, port: Number(server.port) || (secure ? 443 : 80), secure, certificates, directTls: undefined };
  const trust = {
    ...identityCheck(cluster['tls-server-name'] || host),
    rejectUnauthorized: cluster['insecure-skip-tls-verify'] !== true,
  };
  // As in Go, an authority in the kubeconfig is trusted even if another one signed it.
  const context = { ...certificates, allowPartialTrustChain: true };
  if (cluster['proxy-url']) {
    // Ending a request does not end its wait for a tunnel, so that needs a deadline of its own.
    return { ...link, agent: withOnePool(await proxyAgent(target, { ...trust, ...context, timeout })) };
  }

  const pooling = { keepAlive: true, keepAliveMsecs: TCP_KEEP_ALIVE };
  const directTls = secure ? { ...trust, secureContext: createSecureContext(context) } : undefined;
  const agent = directTls ? new https.Agent({ ...pooling, ...directTls }) : new http.Agent(pooling);
  // undici's parser is WebAssembly, which `node --jitless` lacks.
  const writes =
    directTls && 'WebAssembly' in globalThis
      ? new WriteConnections(server.origin, { ...directTls, host, port: link.port }, TCP_KEEP_ALIVE)
      : undefined;
  return { ...link, directTls, writes, agent: withOnePool(agent) };
}

/** TLS cannot send an IP address as the server name, but a certificate can be checked against one. */
function identityCheck(name: string): Pick<ConnectionOptions, 'servername' | 'checkServerIdentity'> {
  if (!isIP(name)) return { servername: name };
  return { servername: '', checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate) };
}

/** The agent serves one server, so it need not derive a pool's name from twenty options for each request. */
function withOnePool(agent: http.Agent): http.Agent {
  return Object.assign(agent, { getName: () => 'server' });
}
