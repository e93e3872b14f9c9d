import { type Cancel, type Clock, systemClock } from '../support/clock.js';
import { withDeadline } from '../support/deadline.js';
import { canonical, digest } from '../support/json.js';
import { Semaphore } from '../support/semaphore.js';

export interface PollerOptions<Subject> {
  readonly period: number;
  readonly concurrency: number;
  /** Asks about all subjects in one call, and not about each in turn. */
  readonly together: boolean;
  readonly fetch: (subjects: readonly Subject[], signal: AbortSignal) => Promise<readonly unknown[]>;
  readonly onChange: (key: string, error: unknown) => void;
  readonly clock?: Clock;
}

interface Entry<Subject> {
  readonly key: string;
  subject: Subject;
  /** A digest of the last state seen. Absent while a reconciliation is at work on it. */
  seen: string | undefined;
  /** Counts reconciliations, so that an answer from before one is not taken for a change. */
  runs: number;
  timer: Cancel | undefined;
}

const FAILING = 'failing';
const SHORTEST_DEADLINE = 60_000;
/** The multiples of this fraction spread any number of polls evenly over a period. */
const GOLDEN_RATIO = 0.618_033_988_75;

const fingerprint = (state: unknown): string => digest(JSON.stringify(canonical(state)) ?? '');

/** Polls an outside system for each primary, spread over the period and bounded, and reports only changes. */
export class Poller<Subject> {
  readonly #entries = new Map<string, Entry<Subject>>();
  readonly #slots: Semaphore;
  readonly #clock: Clock;
  #signal: AbortSignal | undefined;
  #added = 0;

  constructor(private readonly options: PollerOptions<Subject>) {
    this.#slots = new Semaphore(options.concurrency);
    this.#clock = options.clock ?? systemClock;
  }

  start(signal: AbortSignal): void {
    this.#signal = signal;
    let timer: Cancel | undefined;
    const pollAll = (): void => {
      if (signal.aborted) return;
      timer = this.#clock.after(this.options.period, () => void this.#poll([...this.#entries.values()]).then(pollAll));
    };
    if (this.options.together) pollAll();
    signal.addEventListener('abort', () => {
      timer?.();
      for (const key of this.#entries.keys()) this.forget(key);
    });
  }

  /** A reconciliation begins. Its own changes must not trigger another. */
  suspend(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    entry.seen = undefined;
    entry.runs++;
  }

  /** A reconciliation has ended with this state, or with none if it could not be fetched. */
  track(key: string, subject: Subject, state: unknown): void {
    if (!this.#signal || this.#signal.aborted) return;
    const seen = state === undefined ? FAILING : fingerprint(state);
    const known = this.#entries.get(key);
    if (known) return void Object.assign(known, { subject, seen, runs: known.runs + 1 });
    const entry = { key, subject, seen, runs: 0, timer: undefined };
    this.#entries.set(key, entry);
    const { period, together } = this.options;
    const phase = ((this.#added++ * GOLDEN_RATIO) % 1) * period;
    if (!together) this.#schedule(entry, phase);
  }

  forget(key: string): void {
    this.#entries.get(key)?.timer?.();
    this.#entries.delete(key);
  }

  /** Each entry keeps its phase, so slow calls do not bunch the polls up. */
  #schedule(entry: Entry<Subject>, phase: number): void {
    const { period } = this.options;
    const untilPhase = (((phase - this.#clock.now()) % period) + period) % period;
    // A timer may fire a little early, and must not fire twice in one period.
    const delay = untilPhase < Math.min(period / 10, 50) ? untilPhase + period : untilPhase;
    entry.timer = this.#clock.after(delay, () => {
      void this.#slots
        .run(() => this.#poll([entry]))
        .then(() => this.#isTracked(entry) && this.#schedule(entry, phase));
    });
  }

  #isTracked(entry: Entry<Subject>): boolean {
    return this.#entries.get(entry.key) === entry;
  }

  async #poll(candidates: readonly Entry<Subject>[]): Promise<void> {
    const due = candidates.filter((entry) => this.#isTracked(entry) && entry.seen !== undefined);
    if (due.length === 0) return;
    const runs = due.map((entry) => entry.runs);
    const deadline = Math.max(this.options.period, SHORTEST_DEADLINE);
    let prints: readonly string[] = [];
    let failure: unknown;
    try {
      const fetch = (signal: AbortSignal) =>
        this.options.fetch(
          due.map(({ subject }) => subject),
          signal,
        );
      prints = (await withDeadline(deadline, 'the poll', fetch, this.#signal)).map(fingerprint);
    } catch (error) {
      failure = error;
    }
    due.forEach((entry, index) => {
      const seen = prints[index] ?? FAILING;
      if (!this.#isTracked(entry) || entry.runs !== runs[index] || entry.seen === seen) return;
      entry.seen = seen;
      this.options.onChange(entry.key, failure);
    });
  }
}
