import { type Cancel, type Clock, systemClock } from './clock.js';
import { Fifo } from './fifo.js';

/** Changes go before the backlog, which is the startup list and resyncs. */
export type Lane = 'change' | 'backlog';

export interface Work {
  readonly key: string;
  readonly reasons: readonly string[];
  /** Milliseconds spent in the queue. */
  readonly waited: number;
  /** Frees the worker for other keys. This key still does not run again until its task ends. */
  readonly detach: () => void;
}

export interface WorkQueueOptions {
  readonly concurrency: number;
  readonly rateLimit?: { readonly limit: number; readonly period: number } | undefined;
  readonly clock?: Clock;
  /** Must not reject. */
  readonly run: (work: Work) => Promise<void>;
  readonly onAdded?: () => void;
}

interface Item {
  readonly key: string;
  /** Where it waits, or will wait once its run or its rate limit ends. */
  lane: Lane | undefined;
  /** Its place in a lane. Older places are passed over. */
  ticket: Ticket | undefined;
  reasons: readonly string[];
  running: boolean;
  endWaiters?: (() => void)[];
  forgotten: boolean;
  timer: Cancel | undefined;
  throttle: Cancel | undefined;
  window: { start: number; runs: number } | undefined;
}

interface Ticket {
  readonly item: Item;
  readonly since: number;
}

const NO_REASONS: readonly string[] = [];
const MOST_REASONS = 5;
/** So that a stream of changes cannot starve the backlog. */
const CHANGES_PER_BACKLOG_TURN = 4;

/** Runs one task at a time per key. Any number of additions before or during a run gives one more run. */
export class WorkQueue {
  readonly #items = new Map<string, Item>();
  readonly #lanes = { change: new Fifo<Ticket>(), backlog: new Fifo<Ticket>() };
  readonly #clock: Clock;
  #idleWaiters: (() => void)[] = [];
  #open = false;
  #dispatchDue = false;
  #changesInARow = 0;
  #depth = 0;
  #workers = 0;
  #running = 0;

  constructor(private readonly options: WorkQueueOptions) {
    this.#clock = options.clock ?? systemClock;
  }

  /** How many keys wait for a worker. */
  get depth(): number {
    return this.#depth;
  }

  /** Whether a run of the key is to come. Timers do not count. */
  isQueued(key: string): boolean {
    return this.#items.get(key)?.lane !== undefined;
  }

  add(key: string, reason: string, lane: Lane = 'change'): void {
    const item = this.#item(key);
    item.forgotten = false;
    if (item.reasons.length < MOST_REASONS && !item.reasons.includes(reason)) item.reasons = [...item.reasons, reason];
    if (item.lane === lane || item.lane === 'change') return;
    if (!item.lane) this.options.onAdded?.();
    item.lane = lane;
    this.#enqueue(item);
  }

  /** Sets the key's one timer. The start of any run clears it. */
  addAfter(key: string, delay: number, reason: string, lane: Lane = 'change'): void {
    const item = this.#item(key);
    if (item.forgotten) return;
    item.timer?.();
    item.timer = this.#clock.after(delay, () => {
      item.timer = undefined;
      this.add(key, reason, lane);
    });
  }

  /** Drops all that is pending for the key. A run in progress ends by itself. */
  forget(key: string): void {
    const item = this.#items.get(key);
    if (!item) return;
    item.timer?.();
    item.throttle?.();
    if (item.ticket) this.#depth--;
    item.lane = item.ticket = item.timer = item.throttle = item.window = undefined;
    item.reasons = NO_REASONS;
    item.forgotten = true;
    if (!item.running) this.#items.delete(key);
    this.#wakeIfIdle();
  }

  open(): void {
    this.#open = true;
    this.#dispatchSoon();
  }

  /** Starts nothing more, and drops all that is pending. */
  close(): void {
    this.#open = false;
    for (const key of this.#items.keys()) this.forget(key);
  }

  /** Resolves when nothing runs or waits for a worker. Timers do not count. */
  idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#idleWaiters.push(resolve);
      this.#wakeIfIdle();
    });
  }

  /** Resolves when the runs of these keys that are now in progress have ended. */
  async runsEnded(keys: (key: string) => boolean): Promise<void> {
    const running = [...this.#items.values()].filter((item) => item.running && keys(item.key));
    await Promise.all(running.map((item) => new Promise<void>((resolve) => (item.endWaiters ??= []).push(resolve))));
  }

  #item(key: string): Item {
    let item = this.#items.get(key);
    if (!item) {
      item = {
        key,
        lane: undefined,
        ticket: undefined,
        reasons: NO_REASONS,
        running: false,
        forgotten: false,
        timer: undefined,
        throttle: undefined,
        window: undefined,
      };
      this.#items.set(key, item);
    }
    return item;
  }

  #enqueue(item: Item): void {
    if (!item.lane || item.running || item.throttle) return;
    if (!item.ticket) this.#depth++;
    item.ticket = { item, since: item.ticket?.since ?? this.#clock.now() };
    this.#lanes[item.lane].push(item.ticket);
    this.#dispatchSoon();
  }

  /** Not at once: the caller may be in the middle of updating the indexes that a task reads. */
  #dispatchSoon(): void {
    if (this.#dispatchDue) return;
    this.#dispatchDue = true;
    void Promise.resolve().then(() => this.#dispatch());
  }

  #dispatch(): void {
    this.#dispatchDue = false;
    while (this.#open && this.#workers < this.options.concurrency) {
      const ticket = this.#next();
      if (!ticket) break;
      this.#depth--;
      ticket.item.ticket = undefined;
      if (this.#admit(ticket.item)) void this.#run(ticket);
    }
    this.#wakeIfIdle();
  }

  #next(): Ticket | undefined {
    if (this.#changesInARow < CHANGES_PER_BACKLOG_TURN) {
      const change = this.#take('change');
      this.#changesInARow++;
      if (change) return change;
    }
    this.#changesInARow = 0;
    return this.#take('backlog') ?? this.#take('change');
  }

  #take(lane: Lane): Ticket | undefined {
    for (;;) {
      const ticket = this.#lanes[lane].shift();
      if (!ticket || ticket.item.ticket === ticket) return ticket;
    }
  }

  #admit(item: Item): boolean {
    const { rateLimit } = this.options;
    if (!rateLimit) return true;
    const now = this.#clock.now();
    if (!item.window || now >= item.window.start + rateLimit.period) item.window = { start: now, runs: 0 };
    if (item.window.runs++ < rateLimit.limit) return true;
    item.throttle = this.#clock.after(item.window.start + rateLimit.period - now, () => {
      item.throttle = undefined;
      this.#enqueue(item);
    });
    return false;
  }

  async #run({ item, since }: Ticket): Promise<void> {
    const { key, reasons } = item;
    item.timer?.();
    item.timer = item.lane = undefined;
    item.reasons = NO_REASONS;
    item.running = true;
    this.#workers++;
    this.#running++;
    let attached = true;
    const detach = (): void => {
      if (!attached) return;
      attached = false;
      this.#workers--;
      this.#dispatchSoon();
    };
    try {
      await this.options.run({ key, reasons, waited: this.#clock.now() - since, detach });
      await this.#yieldToEventLoop();
    } finally {
      item.running = false;
      if (item.endWaiters) for (const wake of item.endWaiters.splice(0)) wake();
      this.#running--;
      if (item.lane) this.#enqueue(item);
      else if (!item.timer && !item.window) this.#items.delete(key);
      detach();
      this.#wakeIfIdle();
    }
  }

  #runsSinceYield = 0;
  #pendingYield: Promise<void> | undefined;

  /** Tasks that find nothing to do never wait for I/O, and thousands in a row would shut out events and probes. */
  #yieldToEventLoop(): Promise<void> | undefined {
    if (++this.#runsSinceYield < 64) return undefined;
    return (this.#pendingYield ??= new Promise((resolve) => {
      setImmediate(() => {
        this.#runsSinceYield = 0;
        this.#pendingYield = undefined;
        resolve();
      });
    }));
  }

  #wakeIfIdle(): void {
    if (this.#running > 0 || this.#depth > 0 || this.#idleWaiters.length === 0) return;
    const waiters = this.#idleWaiters;
    this.#idleWaiters = [];
    for (const wake of waiters) wake();
  }
}
