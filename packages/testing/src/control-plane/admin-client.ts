import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';

/** The API server's refusal of a request. */
export class RequestRefused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Plain JSON requests as the administrator. It shares no code with the SDK's client, so that it can judge it. */
export class AdminClient {
  readonly #agent: Agent;

  constructor(
    private readonly server: string,
    private readonly token: string,
    ca: string,
    /** Requests of a background client do not keep the process alive. */
    private readonly background = false,
  ) {
    this.#agent = new Agent({ ca, keepAlive: true });
  }

  /** Sends a request and parses the reply. A PATCH is a JSON merge patch. */
  async send<T>(method: string, path: string, body?: unknown, headers: Record<string, string> = {}): Promise<T> {
    const reply = await this.open(method, path, body, headers);
    const content = await text(reply);
    return (reply.headers['content-type']?.includes('json') ? JSON.parse(content) : content) as T;
  }

  /** Sends a request and returns the reply unread. */
  async open(method: string, path: string, body?: unknown, extra: Record<string, string> = {}) {
    const payload = body === undefined ? '' : JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${this.token}`,
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
      'content-length': Buffer.byteLength(payload),
      ...extra,
    };
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      request(this.server, { path, method, headers, agent: this.#agent }, resolve)
        .on('socket', (socket) => this.background && socket.unref())
        .on('error', reject)
        .end(payload);
    });
    const status = reply.statusCode ?? 0;
    if (status >= 300) throw new RequestRefused(status, `${method} ${path} gave ${status}: ${await text(reply)}`);
    return reply;
  }

  /** Ends every connection, watches included. */
  close(): void {
    this.#agent.destroy();
  }
}
