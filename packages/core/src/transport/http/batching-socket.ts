import type { OnReadOpts } from 'node:net';
import { Duplex } from 'node:stream';
import { connect, type ConnectionOptions, type TLSSocket } from 'node:tls';
import { type Cancel, type Clock, systemClock } from '../../support/clock.js';

const LONGEST_PAUSE = 100;
/** Well below what a socket can buffer. With more, a pause would hold up the server, which ends a watch for that. */
const BATCH_BYTES = 32 * 1024;
const LARGEST_TLS_RECORD = 16 * 1024;
/** A batch of this size suggests that the server has more waiting. */
const FLOOD_BYTES = BATCH_BYTES + LARGEST_TLS_RECORD;

/** The milliseconds in which a full batch arrives, at the rate of the last one. */
export function pauseAfter(bytes: number, milliseconds: number): number {
  return Math.floor(Math.min((milliseconds * BATCH_BYTES) / bytes, LONGEST_PAUSE));
}

/**
 * A TLS connection whose reads can be put off, because waking the process for a watch event takes more CPU than
 * parsing it. It stands between HTTP/2 and the socket, since Node.js forbids pausing a socket that a session has.
 */
export class BatchingSocket extends Duplex {
  readonly tls: TLSSocket;
  /** Reused, since a buffer for each record would raise the peak memory. */
  readonly #batch = Buffer.allocUnsafe(FLOOD_BYTES + LARGEST_TLS_RECORD);
  #length = 0;
  #lastBatchAt: number;
  #lastFloodAt = -Infinity;
  #nextPause = 0;
  #cancelResume: Cancel | undefined;

  constructor(
    options: ConnectionOptions,
    private readonly mayPause: () => boolean,
    private readonly clock: Clock = systemClock,
  ) {
    super({ allowHalfOpen: false });
    this.#lastBatchAt = clock.now();
    const buffer = Buffer.allocUnsafe(LARGEST_TLS_RECORD);
    // Without `onread`, a paused socket would go on reading until its buffer is full.
    const onread: OnReadOpts = { buffer, callback: (bytes) => this.#receive(buffer, bytes) };
    const withOnread = { ...options, onread };
    this.tls = connect(withOnread);
    this.tls.on('error', (error: Error) => {
      this.#deliver();
      this.destroy(error);
    });
    this.tls.on('close', () => {
      this.#deliver();
      this.push(null);
    });
  }

  /** Reads nothing until the next batch has had time to gather. */
  pauseForBatch(): void {
    if (this.#cancelResume || this.#nextPause === 0 || this.destroyed || !this.mayPause()) return;
    this.tls.pause();
    this.#cancelResume = this.clock.after(this.#nextPause, () => {
      this.#cancelResume = undefined;
      this.tls.resume();
    });
  }

  /** HTTP/2's flow control already bounds what can arrive. */
  override _read(): void {}

  override _writev(writes: { chunk: Buffer }[], done: (error?: Error | null) => void): void {
    this.tls.write(Buffer.concat(writes.map(({ chunk }) => chunk)), done);
  }

  override _final(done: () => void): void {
    this.tls.end();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#cancelResume?.();
    this.tls.destroy();
    done(error);
  }

  #receive(record: Buffer, bytes: number): true {
    if (this.#length + bytes > this.#batch.length) this.#deliver();
    // By then, all that the socket held has been read.
    if (this.#length === 0) setImmediate(() => this.#deliver());
    this.#length += record.copy(this.#batch, this.#length, 0, bytes);
    return true;
  }

  #deliver(): void {
    if (this.#length === 0 || this.destroyed) return;
    const batch = Buffer.copyBytesFrom(this.#batch, 0, this.#length);
    this.#length = 0;
    const now = this.clock.now();
    if (batch.length >= FLOOD_BYTES) this.#lastFloodAt = now;
    this.#nextPause = now - this.#lastFloodAt < LONGEST_PAUSE ? 0 : pauseAfter(batch.length, now - this.#lastBatchAt);
    this.#lastBatchAt = now;
    this.push(batch);
  }
}
