import { StringDecoder } from 'node:string_decoder';
import { onAbort } from '../../support/abort.js';
import { systemClock, type Cancel } from '../../support/clock.js';
import { connectionError, refusal } from '../failures.js';
import type { WatchRequest } from '../transport.js';

/** The reply to one watch, over either version of HTTP: cuts it into lines and settles once. */
export class WatchReader {
  readonly done: Promise<void>;
  /** The HTTP status, once it has come. */
  code: number | undefined;
  onUnwanted: (() => void) | undefined;
  readonly #decoder = new StringDecoder();
  readonly #cleanups: Cancel[] = [];
  #resolve!: () => void;
  #reject!: (error: unknown) => void;
  #retryAfter: string | undefined;
  #rest = '';
  #settled = false;

  constructor(
    private readonly server: string,
    private readonly request: WatchRequest,
    private readonly onResponse: (code: number) => void,
  ) {
    this.done = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    this.finally(onAbort(request.signal, () => this.#settle(this.#resolve)));
  }

  /** Runs when the watch is over, however it ends. */
  finally(cleanup: Cancel): void {
    this.#cleanups.push(cleanup);
  }

  /** Runs the action if the watch lasts that long. */
  after(milliseconds: number, action: () => void): void {
    this.finally(systemClock.after(milliseconds, action));
  }

  head(code: number, retryAfter: string | undefined): void {
    if (this.#settled) return;
    this.code = code;
    this.#retryAfter = retryAfter;
    try {
      this.onResponse(code);
      if (code === 200) this.request.onOpen();
    } catch (error) {
      this.fail(error);
    }
    // When one batch holds both, Node.js gives the body before the status.
    const early = this.#rest;
    this.#rest = '';
    this.#cutIntoLines(early);
  }

  data(chunk: Buffer): void {
    this.#cutIntoLines(this.#decoder.write(chunk));
  }

  /** The server has ended the stream on purpose. */
  end(): void {
    if (this.#settled) return;
    if (this.code === undefined) this.cut('the connection was closed before an answer');
    else if (this.code !== 200) this.fail(refusal(this.code, this.#retryAfter, this.#rest));
    else if ((this.#rest + this.#decoder.end()).trim()) this.cut('a watch was cut in the middle of an event');
    else this.#settle(this.#resolve);
  }

  cut(cause: unknown): void {
    if (this.#settled) return;
    // A refusal says more than the loss of its connection.
    if (this.code !== undefined && this.code !== 200) this.end();
    else this.fail(connectionError(this.server, cause));
  }

  fail(error: unknown): void {
    this.#settle(() => this.#reject(error));
  }

  #cutIntoLines(text: string): void {
    let start = 0;
    try {
      for (let end; this.code === 200 && !this.#settled && (end = text.indexOf('\n', start)) >= 0; start = end + 1) {
        const line = this.#rest + text.slice(start, end);
        this.#rest = '';
        if (line && this.request.onLine(line) === 'unwanted') this.onUnwanted?.();
      }
    } catch (error) {
      this.fail(error);
    }
    this.#rest += text.slice(start);
  }

  #settle(outcome: () => void): void {
    if (this.#settled) return;
    this.#settled = true;
    for (const cleanup of this.#cleanups) cleanup();
    outcome();
  }
}

/** A random limit from the range, so that watches which began together do not end together. */
export function withServerTimeout(path: string, least: number, most: number): { path: string; milliseconds: number } {
  const seconds = Math.round(least + Math.random() * (most - least));
  return { path: `${path}${path.includes('?') ? '&' : '?'}timeoutSeconds=${seconds}`, milliseconds: seconds * 1000 };
}
