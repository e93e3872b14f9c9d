import type { Context } from '../api/context.js';
import { DependentsError } from '../api/reconciler.js';
import { ApiError } from '../transport/errors.js';
import type { ControllerSpec } from '../spec/specs.js';
import type { KubernetesObject } from '../resource/object.js';
import { backoffDelay, jittered } from '../support/backoff.js';
import type { NextRun } from './history.js';
import type { RunResult } from './run/reconciliation.js';

/** Resyncs fall on this many instants, since Node.js keeps a timer list for each distinct delay. */
const RESYNC_STEPS = 100;
const randomStep = () => Math.floor(Math.random() * RESYNC_STEPS) / RESYNC_STEPS;

/** Counts each primary's failures in a row, and says when it runs next. */
export class Attempts {
  readonly #failures = new Map<string, { readonly of: string; readonly count: number }>();

  constructor(private readonly spec: Pick<ControllerSpec, 'retry' | 'resync'>) {}

  begin(key: string, primary: KubernetesObject): Context['retry'] {
    const failures = this.#failures.get(key);
    const attempt = failures && failures.of === stateOf(primary) ? failures.count + 1 : 1;
    return { attempt, isLast: attempt >= this.spec.retry.maxAttempts };
  }

  /** Gives the soonest of the retry, the reschedule and the resync. */
  end(
    key: string,
    primary: KubernetesObject,
    { attempt, isLast }: Context['retry'],
    result: RunResult,
  ): NextRun | undefined {
    const { retry, resync } = this.spec;
    const { failure, rescheduleAfter } = result;
    if (failure) this.#failures.set(key, { of: stateOf(primary), count: attempt });
    else this.#failures.delete(key);
    let next: NextRun | undefined;
    const consider = (reason: NextRun['reason'], milliseconds: number): void => {
      if (!next || milliseconds < next.milliseconds) next = { reason, milliseconds };
    };
    if (failure && !failure.isTerminal && !isLast)
      consider('retry', Math.max(backoffDelay(retry, attempt), waitAskedBy(failure.error)));
    if (rescheduleAfter !== undefined) consider('reschedule', rescheduleAfter);
    if (resync > 0) consider('resync', jittered(resync, randomStep));
    return next;
  }

  forget(key: string): void {
    this.#failures.delete(key);
  }
}

/** The server's Retry-After, in milliseconds. */
function waitAskedBy(error: Error): number {
  if (error instanceof DependentsError) return Math.max(...[...error.errors.values()].map(waitAskedBy));
  return error instanceof ApiError ? (error.retryAfterSeconds ?? 0) * 1000 : 0;
}

/** When any of these changes, failures are counted from zero again. */
function stateOf({ metadata: { uid, generation, deletionTimestamp } }: KubernetesObject): string {
  return `${uid} ${generation} ${deletionTimestamp}`;
}
