import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { ObjectKey } from '../resource/object.js';
import { messageOf, StartupError } from '../support/errors.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { Explanation } from './explanation.js';
import type { Component } from '../support/component.js';
import { json, readiness, type Reply, text } from './reply.js';

export interface Endpoints {
  readonly metrics: Metrics;
  problems(): string[];
  kinds(): string[];
  explain(kind: string, key: ObjectKey): Explanation[];
}

/** /healthz, /readyz and /metrics, and /explain for callers on loopback. */
export class HttpServer implements Component {
  readonly #server: Server;

  constructor(
    private readonly host: string | undefined,
    private readonly wantedPort: number,
    endpoints: Endpoints,
  ) {
    this.#server = createServer((request, response) => {
      void route(request, endpoints)
        .catch(() => text(500, 'internal error'))
        .then(({ status, body, type = 'text/plain; charset=utf-8' }) => {
          response.writeHead(status, { 'content-type': type, 'x-content-type-options': 'nosniff' }).end(body);
        });
    });
  }

  async start(): Promise<void> {
    await once(this.#server.listen({ host: this.host, port: this.wantedPort }), 'listening').catch((cause: unknown) => {
      const advice = 'Set http.port (OPERATOR_HTTP__PORT) to another port, or to 0 for any free one.';
      throw new StartupError(`Cannot serve health and metrics: ${messageOf(cause)}. ${advice}`, { cause });
    });
  }

  get port(): number | undefined {
    return (this.#server.address() as AddressInfo | null)?.port;
  }

  async stop(): Promise<void> {
    if (!this.#server.listening) return;
    const closed = once(this.#server.close(), 'close');
    this.#server.closeAllConnections();
    await closed;
  }
}

async function route(request: IncomingMessage, endpoints: Endpoints): Promise<Reply> {
  if (request.method !== 'GET' && request.method !== 'HEAD') return text(405, 'only GET is served');
  // Joined as text: against a base, a path that starts with two slashes would be read as a host.
  const { pathname, searchParams } = new URL(`http://localhost${request.url}`);
  switch (pathname) {
    case '/healthz':
      return text(200, 'ok');
    case '/readyz':
      return readiness(endpoints.problems());
    case '/metrics':
      return { status: 200, body: await endpoints.metrics.scrape(), type: endpoints.metrics.contentType };
    case '/explain':
      return isFromLoopback(request)
        ? explanation(searchParams, endpoints)
        : text(403, '/explain is served on loopback only. Use kubectl port-forward.');
    default:
      return text(404, 'not found. There are /healthz, /readyz and /metrics.');
  }
}

function explanation(query: URLSearchParams, endpoints: Endpoints): Reply {
  const key = { name: query.get('name') ?? '', namespace: query.get('namespace') ?? 'default' };
  const explanations = endpoints.explain(query.get('kind') ?? '', key);
  if (explanations.length > 0) return json(explanations);
  return text(404, `This operator does not reconcile that kind. Its kinds are: ${endpoints.kinds().join(', ')}.`);
}

/** The Host header too, since a mesh's sidecar, or a web page through DNS rebinding, also connects from loopback. */
function isFromLoopback({ socket, headers }: IncomingMessage): boolean {
  const isLocalPeer = ['127.0.0.1', '::1', '::ffff:127.0.0.1'].includes(socket.remoteAddress ?? '');
  return isLocalPeer && /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/.test(headers.host ?? '');
}
