import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import assert from 'node:assert/strict';
import { setImmediate as turn } from 'node:timers/promises';
import { type Lane, type Work, WorkQueue, type WorkQueueOptions } from '../../src/support/work-queue.js';
import { PausedClock } from './paused-clock.js';

const KEYS = ['a', 'b', 'c', 'd'];
const PERIOD = 10;
type Limits = Pick<WorkQueueOptions, 'concurrency' | 'rateLimit'>;

/** What the queue owes one key. */
interface Owed {
  reasons: Set<string>;
  timerAt?: number;
  window?: { start: number; runs: number };
  run?: { work: Work; finish: () => void; isDetached: boolean };
  isForgotten?: boolean;
}

/** Drives a queue, and beside it a plain account of what it should do. */
class Model {
  readonly clock = new PausedClock();
  readonly queue: WorkQueue;
  readonly owed = Object.fromEntries(KEYS.map((key): [string, Owed] => [key, { reasons: new Set() }]));
  readonly #faults: string[] = [];
  #isOpen = false;

  constructor(private readonly limits: Limits) {
    this.queue = new WorkQueue({ ...limits, clock: this.clock, run: (work) => this.#run(work) });
  }

  readonly steps = {
    add: (key: string, n: number) => {
      this.owed[key]!.reasons.add(`event ${n % 3}`);
      this.owed[key]!.isForgotten = false;
      this.queue.add(key, `event ${n % 3}`, n % 2 ? 'change' : 'backlog');
    },
    addAfter: (key: string, n: number) => {
      if (!this.owed[key]!.isForgotten) this.owed[key]!.timerAt = this.clock.now() + n;
      this.queue.addAfter(key, n, 'timer');
    },
    advance: (_: string, n: number) => {
      this.clock.advance(n);
      for (const owed of Object.values(this.owed)) {
        if (owed.timerAt === undefined || owed.timerAt > this.clock.now()) continue;
        owed.reasons.add('timer');
        owed.timerAt = undefined;
      }
    },
    finish: (key: string) => {
      this.owed[key]!.run?.finish();
      Object.assign(this.owed[key]!, { run: undefined, isForgotten: false });
    },
    detach: (key: string) => {
      const { run } = this.owed[key]!;
      if (run) run.isDetached = true;
      run?.work.detach();
    },
    forget: (key: string) => {
      this.#forget(key);
      this.queue.forget(key);
    },
    open: () => {
      this.#isOpen = true;
      this.queue.open();
    },
    close: () => {
      this.#isOpen = false;
      KEYS.forEach((key) => this.#forget(key));
      this.queue.close();
    },
  };

  async check(): Promise<void> {
    // Twice, since the queue may itself wait a turn of the event loop.
    await turn().then(() => turn());
    assert.deepEqual(this.#faults, []);
    const waiting = Object.values(this.owed).filter(({ reasons, run }) => reasons.size > 0 && !run);
    if (!this.limits.rateLimit) assert.equal(this.queue.depth, waiting.length);
    if (this.#isOpen && this.#workers < this.limits.concurrency)
      assert.ok(
        waiting.every((owed) => this.#isLimited(owed)),
        'a key waits although a worker is free',
      );
  }

  get #workers(): number {
    return Object.values(this.owed).filter(({ run }) => run && !run.isDetached).length;
  }

  #isLimited({ window }: Owed): boolean {
    return !!window && this.clock.now() < window.start + PERIOD && window.runs >= this.limits.rateLimit!.limit;
  }

  #forget(key: string): void {
    const { run } = this.owed[key]!;
    this.owed[key] = { reasons: new Set(), run, isForgotten: run !== undefined };
  }

  #run(work: Work): Promise<void> {
    const owed = this.owed[work.key]!;
    const faults = {
      'while closed': !this.#isOpen,
      'twice at once': owed.run !== undefined,
      'past the concurrency': this.#workers >= this.limits.concurrency,
      'past its rate limit': this.#isLimited(owed),
      unasked: owed.reasons.size === 0,
      'with the wrong reasons': String(work.reasons) !== String([...owed.reasons]),
    };
    for (const [fault, holds] of Object.entries(faults)) if (holds) this.#faults.push(`${work.key} ran ${fault}`);
    const now = this.clock.now();
    if (this.limits.rateLimit && (!owed.window || now >= owed.window.start + PERIOD))
      owed.window = { start: now, runs: 0 };
    if (owed.window) owed.window.runs++;
    owed.reasons.clear();
    owed.timerAt = undefined;
    return new Promise((finish) => (owed.run = { work, finish, isDetached: false }));
  }
}

test('whatever is added, timed, forgotten or finished, exactly the runs that are owed happen', async () => {
  const often = ['add', 'add', 'finish', 'addAfter', 'advance', 'open'] as const;
  const name = fc.constantFrom(...often, ...often, 'detach', 'forget', 'close');
  const steps = fc.array(fc.tuple(name, fc.constantFrom(...KEYS), fc.nat(12)), { maxLength: 80, size: 'max' });
  const rateLimit = fc.constantFrom(undefined, { limit: 1, period: PERIOD }, { limit: 2, period: PERIOD });
  const limits = fc.record({ concurrency: fc.integer({ min: 1, max: 3 }), rateLimit });
  const property = fc.asyncProperty(limits, steps, async (given, taken) => {
    const model = new Model(given);
    for (const [step, key, n] of taken) {
      model.steps[step](key, n);
      await model.check();
    }
    model.steps.close();
    KEYS.forEach(model.steps.finish);
    await model.queue.idle();
    assert.equal(model.clock.timers, 0);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

async function orderOf(additions: [string, Lane][], onRun: (key: string, queue: WorkQueue) => void = () => {}) {
  const order: string[] = [];
  const run = async ({ key }: Work) => void (order.push(key), onRun(key, queue));
  const queue: WorkQueue = new WorkQueue({ concurrency: 1, clock: new PausedClock(), run });
  for (const [key, lane] of additions) queue.add(key, 'test', lane);
  queue.open();
  await queue.idle();
  return order;
}

test('each lane keeps its order, and the backlog gets every fifth turn while changes wait', async () => {
  const property = fc.asyncProperty(fc.nat(20), fc.nat(20), async (changeCount, backlogCount) => {
    const lane = (name: Lane, length: number) => Array.from({ length }, (_, n): [string, Lane] => [name + n, name]);
    const [changes, backlog] = [lane('change', changeCount), lane('backlog', backlogCount)];
    const order = await orderOf([...backlog, ...changes]);
    const expected = [];
    while (changes.length + backlog.length > 0) expected.push(...changes.splice(0, 4), ...backlog.splice(0, 1));
    expect(order).toEqual(expected.map(([key]) => key));
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a change lifts a key out of the backlog, and a resync does not put it back', async () => {
  const backlog = ['a', 'b', 'c'].map((key): [string, Lane] => [key, 'backlog']);
  expect(await orderOf([...backlog, ['c', 'change'], ['c', 'backlog']])).toEqual(['c', 'a', 'b']);
});

test('a key that always wants another run starves neither other keys nor the event loop', async () => {
  let hasTurned = false;
  void turn().then(() => (hasTurned = true));
  const again = (key: string, queue: WorkQueue) => key === 'busy' && !hasTurned && queue.add(key, 'again');
  const order = await orderOf(
    [
      ['busy', 'change'],
      ['calm', 'change'],
    ],
    again,
  );
  expect(order.slice(0, 3)).toEqual(['busy', 'calm', 'busy']);
  expect(order.length).toBeLessThan(100);
});
