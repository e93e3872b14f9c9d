import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { WEBHOOKS_READY_PATH } from '../../spec/webhooks.js';
import { withDeadline } from '../../support/deadline.js';
import { messageOf, StartupError } from '../../support/errors.js';
import { parseJson } from '../../support/json.js';
import type { Logger } from '../../telemetry/logger.js';
import type { WebhookSeries } from '../../telemetry/metrics.js';
import { json, readiness, type Reply, text } from '../reply.js';
import type { KeyPair } from './certificate-source.js';
import { type Endpoint, MalformedReview } from './review.js';

/** Longer than the 90 s for which the API server keeps an idle connection, so that it never writes to a closed one. */
const KEEP_ALIVE = 120_000;
/** The API server waits no longer for any webhook. */
const LONGEST_CALL = 30_000;

/** Carries reviews between the API server and the endpoints. Until it has a certificate, handshakes fail. */
export class HttpsServer {
  /** While true, each connection is closed after its answer, so that callers move to another replica. */
  isDraining = false;
  readonly #server: Server;
  readonly #sockets = new Set<Socket>();

  constructor(
    private readonly endpoints: ReadonlyMap<string, Endpoint>,
    private readonly problems: () => string[],
    private readonly series: WebhookSeries,
    private readonly log: Logger,
  ) {
    // A series that begins at 1 shows no rate for its first call.
    for (const webhook of endpoints.keys()) {
      series.requests.inc({ webhook, code: 200 }, 0);
      series.failures.inc({ webhook }, 0);
    }
    const limits = { keepAliveTimeout: KEEP_ALIVE, requestTimeout: LONGEST_CALL, handshakeTimeout: LONGEST_CALL };
    this.#server = createServer(limits, (request, response) => void this.#serve(request, response));
    this.#server.on('connection', (socket: Socket) => {
      this.#sockets.add(socket.once('close', () => this.#sockets.delete(socket)));
    });
  }

  get port(): number | undefined {
    return (this.#server.address() as AddressInfo | null)?.port;
  }

  /** Connections that are open keep the certificate that they began with. */
  use({ cert, key }: KeyPair): void {
    this.#server.setSecureContext({ cert, key });
  }

  async listen(host: string | undefined, port: number): Promise<void> {
    await once(this.#server.listen({ host, port }), 'listening').catch((cause: unknown) => {
      const advice = 'Set webhooks.port (OPERATOR_WEBHOOKS__PORT) to another port.';
      throw new StartupError(`Cannot serve webhooks: ${messageOf(cause)}. ${advice}`, { cause });
    });
  }

  /** Gives the calls in progress `grace` milliseconds to finish. */
  async close(grace: number): Promise<void> {
    if (!this.#server.listening) return;
    this.isDraining = true;
    const closed = once(this.#server.close(), 'close');
    await withDeadline(grace, 'closing', () => closed).catch(() => this.dropConnections());
    await closed;
  }

  dropConnections(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { status, body, type = 'text/plain; charset=utf-8' } = await this.#route(request);
    // After a refusal, the rest of the body may still be on its way.
    if (this.isDraining || status !== 200) response.setHeader('connection', 'close');
    response.writeHead(status, { 'content-type': type, 'content-length': Buffer.byteLength(body) }).end(body);
  }

  async #route(request: IncomingMessage): Promise<Reply> {
    const [webhook = '', query] = (request.url ?? '').split('?');
    if (webhook === WEBHOOKS_READY_PATH) return readiness(this.problems());
    const endpoint = this.endpoints.get(webhook);
    if (!endpoint) return text(404, 'this operator has no such webhook');
    const { requests, latency, inFlight } = this.series;
    const finish = latency.startTimer({ webhook });
    inFlight.inc({ webhook });
    const reply = await review(request, endpoint, timeoutIn(query)).catch((error: unknown) => {
      if (error instanceof MalformedReview) return text(400, error.message);
      this.log.error(`A call of ${webhook} failed: ${messageOf(error)}`);
      return text(500, 'internal error');
    });
    inFlight.dec({ webhook });
    requests.inc({ webhook, code: reply.status });
    finish();
    return reply;
  }
}

async function review(request: IncomingMessage, endpoint: Endpoint, timeout: number | undefined): Promise<Reply> {
  if (request.method !== 'POST') return text(405, 'only POST is served');
  if (!/^application\/json\b/i.test(request.headers['content-type'] ?? ''))
    return text(415, 'the content type must be application/json');
  const body = await readBody(request, endpoint.sizeLimit);
  if (!body) return text(413, `a review may have at most ${endpoint.sizeLimit / 2 ** 20} MiB`);
  return json(await endpoint.answer(parseJson(body.toString()), timeout));
}

/** Nothing, as soon as the body is known to be past the limit. */
function readBody(request: IncomingMessage, limit: number): Promise<Buffer | undefined> {
  if (Number(request.headers['content-length']) > limit) return Promise.resolve(undefined);
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => ((size += chunk.length) > limit ? resolve(undefined) : chunks.push(chunk)));
    request.on('end', () => resolve(Buffer.concat(chunks)));
    request.on('error', () => reject(new MalformedReview('the body was cut off')));
  });
}

/** The API server adds `?timeout=10s`, which is less than the configured one when the write has little time left. */
function timeoutIn(query: string | undefined): number | undefined {
  const seconds = /(?:^|&)timeout=([1-9]\d*)s(?:&|$)/.exec(query ?? '')?.[1];
  return seconds === undefined ? undefined : Number(seconds) * 1000;
}
