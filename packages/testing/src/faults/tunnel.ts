import { type IncomingMessage, type OutgoingHttpHeaders, STATUS_CODES } from 'node:http';
import { request, type RequestOptions } from 'node:https';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';

/** The answer to a request for an upgrade. It has a `socket` if the server agreed. */
export interface Handshake {
  readonly status: number;
  readonly headers: OutgoingHttpHeaders;
  readonly body: string;
  readonly socket?: Duplex;
}

/** Asks the server to turn a connection into a WebSocket, as an exec does. */
export async function askForUpgrade(server: string, options: RequestOptions): Promise<Handshake> {
  const [reply, socket] = await new Promise<[IncomingMessage, Duplex?]>((resolve, reject) => {
    request(server, options, (refusal) => resolve([refusal]))
      .on('upgrade', (agreement, upgraded, head) => {
        upgraded.on('error', () => {}).unshift(head);
        resolve([agreement, upgraded]);
      })
      .on('error', reject)
      .end();
  });
  const status = reply.statusCode ?? 502;
  if (socket) return { status, headers: reply.headers, body: '', socket };
  return {
    status,
    headers: { 'content-type': reply.headers['content-type'] ?? 'text/plain' },
    body: await text(reply),
  };
}

/** Gives the client the answer, and joins it to the server if that agreed. */
export function passOn({ status, headers, body, socket }: Handshake, client: Duplex): void {
  const all = socket ? headers : { ...headers, connection: 'close', 'content-length': Buffer.byteLength(body) };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${String(value)}\r\n`);
  client.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${lines.join('')}\r\n`);
  if (!socket) return void client.end(body);
  client.on('close', () => socket.destroy());
  socket.on('close', () => client.end());
  client.pipe(socket).pipe(client);
}
