// Watches go over HTTP/2, because its PING tells a quiet link from a dead one.
import { connect, constants, type ClientHttp2Session } from 'node:http2';
import tls, { type TLSSocket } from 'node:tls';
import { systemClock, type Cancel } from '../../support/clock.js';
import type { ConnectionError } from '../errors.js';
import { connectionError } from '../failures.js';
import { BatchingSocket } from './batching-socket.js';
import type { Link, Route } from './route.js';
import type { WatchReader } from './watch-reader.js';

/** Node.js silently queues streams past the server's limit. */
const MOST_STREAMS = 100;
const WINDOW_BYTES = 1 << 20;
/** Silence is counted in checks, not in time, so that a pause of this process is not taken for a dead link. */
const SILENT_CHECKS = 2;
/** A server that lacks HTTP/2 may be replaced by one that has it. */
const ASK_AGAIN_AFTER = 600_000;

export interface Http2Options {
  readonly server: string;
  readonly pingInterval: number;
  readonly connectTimeout: number;
  /** Whether a session may read in batches just now. Absent if it never may. */
  readonly mayBatch: (() => boolean) | undefined;
  readonly onDead: (error: ConnectionError) => void;
}

/** As many HTTP/2 sessions as the open watches need. */
export class Http2 {
  readonly #sessions = new Set<Session>();
  #dialling: Promise<void> | undefined;
  #abandonDial: ((error: unknown) => void) | undefined;
  #absentUntil = 0;

  constructor(private readonly options: Http2Options) {}

  isOffered(link: Link): boolean {
    return link.directTls !== undefined && systemClock.now() >= this.#absentUntil;
  }

  withRoom(link: Link): Session | undefined {
    return [...this.#sessions].find((session) => session.link === link && session.hasRoom);
  }

  /** Adds a session, or learns that the server has no HTTP/2. Callers share one attempt. */
  dial(link: Link): Promise<void> {
    return (this.#dialling ??= this.#connect(link).finally(() => (this.#dialling = undefined)));
  }

  failAll(error: ConnectionError): void {
    this.#abandonDial?.(error);
    for (const session of this.#sessions) session.close((reader) => reader.fail(error));
  }

  #connect(link: Link): Promise<void> {
    const { server, connectTimeout, mayBatch } = this.options;
    return new Promise((resolve, reject) => {
      const target = { ...link.directTls, host: link.host, port: link.port, ALPNProtocols: ['h2', 'http/1.1'] };
      // With several sessions, a pause of one would let a dependent's deletion overtake its primary's.
      const socket = mayBatch
        ? new BatchingSocket(target, () => this.#sessions.size === 1 && mayBatch())
        : tls.connect(target);
      const secure = socket instanceof BatchingSocket ? socket.tls : socket;
      let pending = true;
      const finish = (): void => {
        pending = false;
        cancelDeadline();
        this.#abandonDial = undefined;
      };
      const abandon = (error: unknown): void => {
        if (!pending) return;
        finish();
        socket.destroy();
        reject(error);
      };
      const broken = (cause: unknown): void => abandon(connectionError(server, cause));
      const cancelDeadline = systemClock.after(connectTimeout, () =>
        broken(`no connection within ${connectTimeout / 1000} s`),
      );
      this.#abandonDial = abandon;

      secure.setNoDelay();
      socket.on('error', broken);
      socket.on('close', () => broken('the connection was closed before an answer'));
      secure.once('secureConnect', () => {
        if (secure.alpnProtocol !== 'h2') {
          this.#absentUntil = systemClock.now() + ASK_AGAIN_AFTER;
          finish();
          socket.destroy();
          return resolve();
        }
        const settings = { enablePush: false, initialWindowSize: WINDOW_BYTES };
        const raw = connect(server, { createConnection: () => socket, settings }).on('error', broken);
        raw.once('remoteSettings', () => {
          if (!pending || raw.destroyed) return;
          if (raw.remoteSettings.maxConcurrentStreams === 0) return broken('it accepts no streams');
          finish();
          const session: Session = new Session(link, raw, socket, this.options, () => this.#sessions.delete(session));
          this.#sessions.add(session);
          resolve();
        });
      });
    });
  }
}

export class Session {
  readonly #readers = new Set<WatchReader>();
  #cancelCheck: Cancel | undefined;
  #silentChecks = 0;
  #heard = true;

  constructor(
    readonly link: Link,
    private readonly raw: ClientHttp2Session,
    private readonly socket: TLSSocket | BatchingSocket,
    private readonly options: Http2Options,
    private readonly onClosed: () => void,
  ) {
    raw.setLocalWindowSize(4 * WINDOW_BYTES);
    raw.on('error', (cause) => this.close((reader) => reader.cut(cause)));
    raw.on('close', () => this.close((reader) => reader.cut('the connection was closed')));
    // After GOAWAY no PING can be sent, so the watches end here and resume on a session that can be checked.
    // Those with no answer yet wait for it, since the API server sends GOAWAY ahead of a 401.
    raw.on('goaway', () => {
      for (const reader of this.#readers) if (reader.code === 200) reader.end();
    });
    this.#scheduleCheck();
  }

  get hasRoom(): boolean {
    if (this.raw.closed || this.raw.destroyed) return false;
    return this.#readers.size < Math.min(this.raw.remoteSettings.maxConcurrentStreams ?? MOST_STREAMS, MOST_STREAMS);
  }

  watch(route: Route, path: string, accept: string, reader: WatchReader): void {
    const { socket } = this;
    if (socket instanceof BatchingSocket) reader.onUnwanted = () => socket.pauseForBatch();
    const stream = this.raw.request({ ...route.headers, ':path': route.prefix + path, accept });
    this.#readers.add(reader);
    reader.finally(() => {
      this.#readers.delete(reader);
      stream.close(constants.NGHTTP2_CANCEL);
    });
    stream.on('response', (headers) => {
      reader.head(headers[':status'] ?? 0, headers['retry-after']);
      if (this.raw.closed && reader.code === 200) reader.end();
    });
    stream.on('data', (chunk: Buffer) => {
      this.#heard = true;
      reader.data(chunk);
    });
    stream.on('error', (cause) => reader.cut(cause));
    stream.on('close', () => (stream.rstCode || this.raw.destroyed ? reader.cut('a watch was cut') : reader.end()));
  }

  close(settle?: (reader: WatchReader) => void): void {
    this.#cancelCheck?.();
    this.onClosed();
    for (const reader of this.#readers) settle?.(reader);
    this.raw.destroy();
    // Closing the session alone would wait for a dead peer to read its GOAWAY frame.
    this.socket.destroy();
  }

  #scheduleCheck(): void {
    this.#cancelCheck = systemClock.after(this.options.pingInterval, () => this.#checkLink());
  }

  #checkLink(): void {
    if (this.#readers.size === 0 || this.raw.destroyed) return this.close((reader) => reader.cut('a watch was cut'));
    if (this.raw.closed) return this.#scheduleCheck();
    this.#silentChecks = this.#heard ? 0 : this.#silentChecks + 1;
    this.#heard = false;
    if (this.#silentChecks >= SILENT_CHECKS) {
      return this.options.onDead(connectionError(this.options.server, 'the connection went silent'));
    }
    this.raw.ping((error) => (this.#heard ||= !error));
    this.#scheduleCheck();
  }
}
