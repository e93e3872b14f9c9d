import { eventually } from '../eventually.js';
import type { RecordedRequest } from '../faults/recorded-request.js';
import type { OperatorTest } from '../kit/operator-test.js';
import { changesState, describeRequest } from './writes.js';

export interface CrashPoint {
  readonly side: 'before' | 'after';
  /** Counts from 1. */
  readonly write: number;
}

/** Counts one run's writes, to the cluster and outside it, and crashes the operator at one of them. */
export class Crasher {
  writes = 0;
  /** Where it crashed, in words, once it has. */
  crash: string | undefined;
  #test: OperatorTest | undefined;

  constructor(private readonly point: CrashPoint | undefined) {}

  arm(test: OperatorTest): void {
    if (this.#test) return;
    this.#test = test;
    const fault = this.point?.side === 'after' ? { loseReply: true as const } : { refuse: 503 };
    test.proxy.inject((request) => this.#crashesAt(request), fault);
  }

  #crashesAt(request: RecordedRequest): boolean {
    if (!changesState(request) || ++this.writes !== this.point?.write) return false;
    // The proxy has the whole request, and carries it out or not while the operator is down.
    this.#crash(describeRequest(request), () =>
      eventually(() => request.status ?? Promise.reject(new Error('The server has not answered the last write.'))),
    );
    return true;
  }

  async onOutsideWrite(description: string, write: () => unknown): Promise<unknown> {
    if (++this.writes !== this.point?.write) return write();
    try {
      if (this.point.side === 'after') await write();
    } finally {
      this.#crash(description, () => Promise.resolve());
    }
    throw new Error('The operator has crashed.');
  }

  #crash(description: string, pause: () => Promise<unknown>): void {
    this.crash = `${this.point?.side} write ${this.point?.write}, ${description}`;
    this.#test?.crashAndRecover(pause);
  }
}
