import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { join } from 'node:path';
import { type WebSocket, WebSocketServer } from 'ws';
import { messageOf } from '../../../core/src/internal.js';
import type { Pod } from '../../../core/src/kinds.js';
import type { AdminClient } from '../control-plane/admin-client.js';
import { askScript } from './script.js';

/** The first byte of each message of Kubernetes' channel protocol. */
const CHANNEL = { stdin: 0, stdout: 1, stderr: 2, status: 3, close: 255 };
const PROTOCOLS = ['v5.channel.k8s.io', 'v4.channel.k8s.io'];
const NORMAL_CLOSURE = 1000;

/** Serves logs and exec to the API server, on loopback, until the signal aborts. Gives its port. */
export async function serveKubelet(client: AdminClient, directory: string, signal: AbortSignal): Promise<number> {
  const read = (file: string) => readFileSync(join(directory, file));
  const tls = { cert: read('server.crt'), key: read('server.key'), ca: read('ca.crt'), requestCert: true };
  const server = createServer(tls, (request, response) => {
    if (!request.url?.startsWith('/containerLogs/'))
      return void response.writeHead(404).end('The simulated node serves only logs and exec.');
    logs(client, request).then(
      (log) => response.end(log),
      (error: unknown) => response.writeHead(400).end(messageOf(error)),
    );
  });
  const sockets = new WebSocketServer({
    server,
    verifyClient: ({ req }: { req: IncomingMessage }) => Boolean(req.url?.startsWith('/exec/')),
    handleProtocols: (offered) => PROTOCOLS.find((protocol) => offered.has(protocol)) ?? false,
  });
  sockets.on('connection', (socket, request) => {
    socket.on('error', () => {});
    void exec(client, request, socket)
      .catch((error: unknown) => ({ status: 'Failure', reason: 'InternalError', message: messageOf(error) }))
      .then((status) => {
        send(socket, CHANNEL.status, JSON.stringify({ metadata: {}, ...status }));
        socket.close(NORMAL_CLOSURE);
      });
  });
  server.on('connection', (socket: Socket) => socket.unref());
  signal.addEventListener('abort', () => server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return (server.address() as AddressInfo).port;
}

const urlOf = (request: IncomingMessage) => new URL(request.url ?? '', 'https://localhost');

async function targetOf(client: AdminClient, { pathname }: URL): Promise<{ pod: Pod; container: string }> {
  const [, , namespace, name, container = ''] = pathname.split('/');
  return { pod: await client.send<Pod>('GET', `/api/v1/namespaces/${namespace}/pods/${name}`), container };
}

async function logs(client: AdminClient, request: IncomingMessage): Promise<Buffer> {
  const url = urlOf(request);
  const previous = url.searchParams.get('previous') === 'true';
  const { reply = '', error } = await askScript(client, 'logs', { ...(await targetOf(client, url)), previous });
  if (error !== undefined) throw new Error(error);
  const limit = (name: string) => Number(url.searchParams.get(name) ?? Infinity);
  const lines = reply.split(/(?<=\n)/);
  const tail = lines.slice(Math.max(0, lines.length - limit('tailLines')));
  return Buffer.from(tail.join('')).subarray(0, limit('limitBytes'));
}

/** Gives the Status that ends the session. */
async function exec(client: AdminClient, request: IncomingMessage, socket: WebSocket): Promise<object> {
  const url = urlOf(request);
  const wants = (stream: string) => url.searchParams.get(stream) === '1';
  const stdin = wants('input') ? await readInput(socket) : '';
  const { pod, container } = await targetOf(client, url);
  const { containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  if (![...containerStatuses, ...initContainerStatuses].some(({ name, state }) => name === container && state?.running))
    throw new Error(`container ${container} is not running`);
  const command = url.searchParams.getAll('command');
  const { reply, error } = await askScript(client, 'exec', { pod, container, command, stdin });
  if (!reply) throw new Error(error ?? 'The Pod is simulated, and runs no commands. A test answers with pods.onExec.');
  const { stdout, stderr, exitCode = 0 } = reply;
  if (stdout && wants('output')) send(socket, CHANNEL.stdout, stdout);
  if (stderr && wants('error')) send(socket, CHANNEL.stderr, stderr);
  if (exitCode === 0) return { status: 'Success' };
  return {
    status: 'Failure',
    reason: 'NonZeroExitCode',
    message: `command terminated with non-zero exit code: ${exitCode}`,
    details: { causes: [{ reason: 'ExitCode', message: String(exitCode) }] },
  };
}

function readInput(socket: WebSocket): Promise<string> {
  const chunks: Buffer[] = [];
  return new Promise((resolve, reject) => {
    socket.on('close', () => reject(new Error('The client has gone.')));
    socket.on('message', (data: Buffer) => {
      if (data[0] === CHANNEL.stdin) chunks.push(data.subarray(1));
      if (data[0] === CHANNEL.close && data[1] === CHANNEL.stdin) resolve(Buffer.concat(chunks).toString());
    });
  });
}

function send(socket: WebSocket, channel: number, text: string): void {
  socket.send(Buffer.concat([Buffer.of(channel), Buffer.from(text)]));
}
