// Loaded on the first exec.
import type { ClientRequest, IncomingMessage } from 'node:http';
import { Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { WebSocket } from 'ws';
import { abortable } from '../../support/abort.js';
import { systemClock } from '../../support/clock.js';
import { type ExecDialer, loadExec } from '../auth/client-node.js';
import { ConnectionError, type FailureStatus } from '../errors.js';
import { connectionError, refusal } from '../failures.js';
import type { ExecRequest } from '../transport.js';
import { whenConnected } from './agent-call.js';
import type { Route } from './route.js';

/** Only this version can say that the input has ended. */
const WITH_INPUT = ['v5.channel.k8s.io'];
const WITHOUT_INPUT = [...WITH_INPUT, 'v4.channel.k8s.io'];
/** The channels of stdout, stderr and the status. client-node throws on any other. */
const CHANNELS = [1, 2, 3];
const INPUT_CHUNK = 32 * 1024;

export interface ExecSetting {
  readonly server: string;
  readonly route: Route;
  readonly timeout: number;
  readonly closing: AbortSignal;
  readonly onResponse: (code: number | '<error>') => void;
}

/**
 * Runs one command. client-node speaks the protocol, on a socket that is opened here, so that it has the credentials,
 * the guard and the deadline of every other request.
 */
export async function execSession(request: ExecRequest, setting: ExecSetting): Promise<FailureStatus> {
  const { namespace, name, container = '', command, stdin, signal } = request;
  const start = await loadExec();
  let socket: WebSocket | undefined;
  let cancelDeadline = (): void => {};
  try {
    return await abortable<FailureStatus>([signal, setting.closing], (resolve, reject) => {
      const late = `it did not end within ${setting.timeout / 1000} s, and may still be running`;
      cancelDeadline = systemClock.after(setting.timeout, () => reject(new ConnectionError(late)));
      const output = (stream: 'stdout' | 'stderr') =>
        new Writable({
          write(chunk: Buffer, _encoding, done) {
            request.onOutput(stream, chunk);
            done();
          },
        });
      const connect: ExecDialer['connect'] = (path, _onText, onMessage) => {
        const opening = (socket = open(path, request, setting, reject));
        opening.on('message', (data: Buffer) => {
          const channel = data[0] ?? 0;
          try {
            if (CHANNELS.includes(channel)) onMessage?.(channel, data.subarray(1));
          } catch (error) {
            reject(error);
          }
        });
        return new Promise((opened) => opening.on('open', () => opened(opening)));
      };
      const input = stdin ? Readable.from(chunksOf(stdin)) : null;
      const target = [encodeURIComponent(namespace), encodeURIComponent(name), container] as const;
      start({ connect })
        .exec(...target, [...command], output('stdout'), output('stderr'), input, false, resolve)
        .catch(reject);
    });
  } finally {
    cancelDeadline();
    socket?.terminate();
  }
}

function open(path: string, request: ExecRequest, setting: ExecSetting, fail: (error: unknown) => void): WebSocket {
  const { server, route, onResponse } = setting;
  const { link, authority, prefix, headers } = route;
  const url = `${link.secure ? 'wss' : 'ws'}://${authority}${prefix}${path}`;
  let isAnswered = false;
  const answered = (code: number | '<error>'): void => {
    if (!isAnswered) onResponse(code);
    isAnswered = true;
  };
  const finishRequest = (call: ClientRequest): void =>
    whenConnected(call, link, () => {
      try {
        request.guard();
        call.end();
      } catch (error) {
        // Nothing was sent, so nothing is counted.
        isAnswered = true;
        fail(error);
      }
    });
  const options = { agent: link.agent, headers: headers as Record<string, string>, perMessageDeflate: false };
  return new WebSocket(url, request.stdin ? WITH_INPUT : WITHOUT_INPUT, { ...options, finishRequest })
    .on('upgrade', ({ statusCode = 0 }) => answered(statusCode))
    .on('unexpected-response', (_call, reply: IncomingMessage) => {
      const { statusCode = 0 } = reply;
      answered(statusCode);
      text(reply).then((body) => fail(refusal(statusCode, undefined, body)), fail);
    })
    .on('error', (cause) => {
      answered('<error>');
      fail(connectionError(server, cause));
    })
    .on('close', () => fail(new ConnectionError('the connection ended before the command did')));
}

function* chunksOf(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start < bytes.length; start += INPUT_CHUNK) yield bytes.subarray(start, start + INPUT_CHUNK);
}
