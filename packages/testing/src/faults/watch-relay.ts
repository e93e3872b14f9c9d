import type { Readable, Writable } from 'node:stream';
import { failureStatus, type RecordedRequest } from './recorded-request.js';

/**
 * How a watch ends: `clean` as when the server's timeout passes, `mid-line` with half an event and then a clean end,
 * `reset` by breaking its stream, or with an ERROR event such as `{ error: 410, reason: 'Expired' }`.
 */
export type WatchCut = 'clean' | 'mid-line' | 'reset' | { error: number; reason?: string; message?: string };

/** What holds a watch's events back. */
export interface WatchPace {
  paused(): boolean;
  delay(): number;
}

/** Passes one watch's events on, whole and in order, so that a fault can fall between any two. */
export class WatchRelay {
  /** An entry with no text stands for the end of the server's stream. */
  readonly #pending: { due: number; text?: string; broken?: boolean }[] = [];
  #timer: NodeJS.Timeout | undefined;
  #over = false;

  constructor(
    readonly request: RecordedRequest,
    private readonly source: Readable,
    private readonly target: Writable,
    private readonly pace: WatchPace,
  ) {
    let partial = '';
    source.setEncoding('utf8').on('data', (chunk: string) => {
      const received = partial + chunk;
      const end = received.lastIndexOf('\n') + 1;
      partial = received.slice(end);
      if (end > 0) this.#enqueue({ text: received.slice(0, end) });
    });
    source.on('end', () => this.#enqueue({}));
    source.on('error', () => this.#enqueue({ broken: true }));
    target.on('close', () => this.#finish());
  }

  /** Delivers the events that are due. */
  flush(): void {
    clearTimeout(this.#timer);
    for (let next; !this.#over && !this.pace.paused() && (next = this.#pending[0]); this.#pending.shift()) {
      const wait = next.due - Date.now();
      if (wait > 0) return void (this.#timer = setTimeout(() => this.flush(), wait));
      if (next.text === undefined) this.cut(next.broken ? 'reset' : 'clean');
      else this.target.write(next.text);
    }
  }

  /** Ends the watch. Events that were held back are lost. */
  cut(how: WatchCut): void {
    if (this.#over) return;
    this.#finish();
    if (how === 'reset') this.target.destroy(new Error('The fault proxy reset the watch.'));
    else if (how === 'clean') this.target.end();
    else if (how === 'mid-line') this.target.end('{"type":"MODIFIED","object":{"metadata":{"na');
    else {
      const object = failureStatus(how.error, how.reason, how.message);
      this.target.end(`${JSON.stringify({ type: 'ERROR', object })}\n`);
    }
  }

  #enqueue(entry: { text?: string; broken?: boolean }): void {
    this.#pending.push({ ...entry, due: Date.now() + this.pace.delay() });
    this.flush();
  }

  #finish(): void {
    this.#over = true;
    clearTimeout(this.#timer);
    this.source.destroy();
  }
}
