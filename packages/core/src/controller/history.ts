import type { Outcome } from '../api/context.js';
import type { Action } from '../dependents/runner.js';
import { RecentMap } from '../support/recent-map.js';

/** One reconciliation, as `tender explain` shows it. It holds no values of objects, and its texts are redacted. */
export interface RunRecord {
  readonly id: string;
  readonly uid: string;
  readonly generation: number | undefined;
  /** Milliseconds since 1970. */
  readonly startedAt: number;
  readonly milliseconds: number;
  readonly reasons: readonly string[];
  readonly attempt: number;
  readonly kind: 'reconcile' | 'cleanup';
  readonly error: string | undefined;
  /** Set when the error is only that the installed CRD lacks status fields which this build's has. */
  readonly isCrdOutdated?: boolean;
  readonly waiting: string | undefined;
  readonly dependents: readonly {
    readonly name: string;
    readonly outcome: Outcome;
    readonly ready: boolean;
    readonly reason: string | undefined;
    readonly error: string | undefined;
  }[];
  readonly actions: readonly Action[];
  /** The timer that it set. */
  readonly next: { readonly reason: string; readonly milliseconds: number } | undefined;
}

export interface NextRun {
  readonly reason: 'retry' | 'reschedule' | 'resync';
  readonly milliseconds: number;
}

const MOST_PRIMARIES = 500;
const MOST_RUNS = 10;

/** The last few reconciliations of the primaries that were reconciled last. */
export class History {
  readonly #runs = new RecentMap<readonly RunRecord[]>(MOST_PRIMARIES);
  /** How many there have been in all. */
  total = 0;

  add(key: string, record: RunRecord): void {
    this.total++;
    this.#runs.set(key, [...this.of(key).slice(1 - MOST_RUNS), record]);
  }

  /** Oldest first. */
  of(key: string): readonly RunRecord[] {
    return this.#runs.get(key) ?? [];
  }
}
