// Requests through node:http, whose agent can also go through a proxy.
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import { isReset } from '../failures.js';
import type { CallListener, EndCall, Outgoing } from './call.js';
import type { Link } from './route.js';

export function callByAgent(link: Link, outgoing: Outgoing, listener: CallListener): EndCall {
  const { method, headers, body } = outgoing;
  // Without a length, the server ignores the body of a DELETE, and so its preconditions.
  if (method !== 'GET') headers['content-length'] = body?.length ?? 0;
  const call = open(link, outgoing);
  let isAnswered = false;
  const broken = (cause: unknown): void => listener.onBroken(cause, !isAnswered && call.reusedSocket && isReset(cause));
  call.on('error', broken).on('response', (response: IncomingMessage) => {
    isAnswered = true;
    const chunks: Buffer[] = [];
    response.on('error', broken).on('data', (chunk: Buffer) => chunks.push(chunk));
    response.on('end', () => listener.onReply(response.statusCode ?? 0, response.headers, chunks));
  });
  whenConnected(call, link, () => listener.maySend() && call.end(body));
  return () => call.destroy();
}

/** A handshake may take any time, so a guard is asked after it. */
export function whenConnected(call: ClientRequest, { secure }: Link, send: () => void): void {
  call.on('socket', (socket: Socket) => {
    if (call.reusedSocket || !(secure || socket.connecting)) send();
    else socket.once(secure ? 'secureConnect' : 'connect', send);
  });
}

export function open({ secure, host, port, agent }: Link, { method, path, headers }: Outgoing): ClientRequest {
  return (secure ? https : http).request({ host, port, agent, method, path, headers });
}
