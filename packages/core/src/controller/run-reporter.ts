import { DependentsError } from '../api/reconciler.js';
import type { ControllerHandle } from '../dependents/controller-handle.js';
import type { Action } from '../dependents/runner.js';
import { systemClock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { InProgress } from '../support/in-progress.js';
import type { WorkQueue } from '../support/work-queue.js';
import { markSpanFailed } from '../telemetry/tracing.js';
import { History, type NextRun, type RunRecord } from './history.js';
import type { RunResult } from './run/reconciliation.js';
import type { RunState } from './run/run-state.js';
import { OutdatedCrdError } from './run/status-schema.js';
import { shorten } from '../support/shorten.js';
import { roleOf } from '../dependents/roles.js';
import type { Preview } from './preview.js';

const ACTIONS_PER_LINE = 10;
/** Errors of these classes are bugs, and need their stack. Others say all there is in their message. */
const BUGS = new Set(['TypeError', 'ReferenceError', 'RangeError', 'SyntaxError']);

/** Tells of one controller's runs: in metrics, logs, Events and the history. */
export class RunReporter {
  readonly history = new History();
  /** The runs in progress, with their start. */
  readonly active = new InProgress<{ run: RunState; start: number }>();
  readonly #labels: { controller: string };
  readonly #queue: { name: string; controller: string };

  constructor(
    private readonly controller: ControllerHandle,
    queue: WorkQueue,
    private readonly preview: Preview | undefined,
  ) {
    const { metrics } = controller.operator;
    const labels = (this.#labels = { controller: controller.spec.name });
    const queueLabels = (this.#queue = { name: controller.spec.name, ...labels });
    // Series exist from the start, so that rate() sees their first step.
    for (const result of ['success', 'error', 'requeue_after']) metrics.reconciles.inc({ ...labels, result }, 0);
    for (const counter of [metrics.errors, metrics.terminalErrors, metrics.timeouts]) counter.inc(labels, 0);
    for (const counter of [metrics.queueAdds, metrics.queueRetries]) counter.inc(queueLabels, 0);
    for (const { name: dependent, role } of controller.spec.dependents) {
      if (roleOf({ role }).writes === 'nothing') continue;
      for (const counter of [metrics.drift, metrics.fights]) counter.inc({ ...labels, dependent }, 0);
      for (const action of ['created', 'updated', 'deleted']) metrics.writes.inc({ ...labels, dependent, action }, 0);
    }
    metrics.maxWorkers.set(labels, controller.spec.concurrency);
    metrics.onScrape(() => {
      const ages = [...this.active].map(({ start }) => (systemClock.now() - start) / 1000);
      metrics.activeWorkers.set(labels, ages.length);
      metrics.queueDepth.set(queueLabels, queue.depth);
      metrics.unfinishedWork.set(
        queueLabels,
        ages.reduce((sum, age) => sum + age, 0),
      );
      metrics.longestRunning.set(queueLabels, Math.max(0, ...ages));
    });
  }

  queued(): void {
    this.controller.operator.metrics.queueAdds.inc(this.#queue);
  }

  /** Gives the function to call at the run's end. */
  started(run: RunState, waited: number): (result: RunResult, next: NextRun | undefined) => void {
    const start = systemClock.now();
    const remove = this.active.add({ run, start });
    this.controller.operator.metrics.queueTime.observe(this.#queue, waited / 1000);
    return (result, next) => {
      remove();
      this.#ended(run, result, next, systemClock.now() - start);
    };
  }

  timedOut(run: RunState, error: Error): void {
    this.controller.operator.metrics.timeouts.inc(this.#labels);
    run.context.log.error(
      `${error.message}. It is not run again until it returns, so pass context.signal to what it awaits.`,
    );
  }

  #ended(run: RunState, result: RunResult, next: NextRun | undefined, milliseconds: number): void {
    this.#count(result, next, milliseconds / 1000);
    this.#log(run, result, next, milliseconds);
    const { failure, waiting, aborted } = result;
    if (failure) {
      markSpanFailed(failure.error);
      run.context.recordEvent({
        type: 'Warning',
        reason: failure.chosenReason ?? failure.reason,
        message: failure.message,
      });
    }
    const { uid, generation, deletionTimestamp } = run.unparsed.metadata;
    const clean = (text: string | undefined) => text && shorten(run.redact(text), 500);
    const record: RunRecord = {
      id: run.id,
      uid,
      generation,
      startedAt: Date.now() - Math.round(milliseconds),
      milliseconds: Math.round(milliseconds),
      reasons: run.reasons,
      attempt: run.retry.attempt,
      kind: deletionTimestamp ? 'cleanup' : 'reconcile',
      error: failure ? shorten(failure.message) : aborted && `The run was aborted: ${aborted}.`,
      ...(failure?.error instanceof OutdatedCrdError && { isCrdOutdated: true }),
      waiting: waiting && shorten(waiting),
      dependents: run.ledger.results.map(({ name, outcome, ready, reason, error }) => {
        return { name, outcome, ready, reason: clean(reason), error: clean(error && messageOf(error)) };
      }),
      actions: run.actions,
      next,
    };
    this.history.add(run.key, record);
    this.preview?.onRun(this.controller.spec, run.key, record);
  }

  #count({ failure, aborted, rescheduleAfter }: RunResult, next: NextRun | undefined, seconds: number): void {
    const { metrics } = this.controller.operator;
    const finished = rescheduleAfter === undefined ? 'success' : 'requeue_after';
    const result = failure ? 'error' : aborted ? 'aborted' : finished;
    metrics.reconciles.inc({ ...this.#labels, result });
    metrics.reconcileTime.observe(this.#labels, seconds);
    metrics.workTime.observe(this.#queue, seconds);
    if (failure) metrics.errors.inc(this.#labels);
    if (failure?.isTerminal) metrics.terminalErrors.inc(this.#labels);
    if (next?.reason === 'retry') metrics.queueRetries.inc(this.#queue);
  }

  #log(run: RunState, { failure, waiting, aborted }: RunResult, next: NextRun | undefined, milliseconds: number): void {
    const level = run.actions.length > 0 ? 'info' : 'debug';
    if (this.controller.log.isEnabled(level)) {
      const actions = run.actions.slice(0, ACTIONS_PER_LINE).map(describeAction);
      if (run.actions.length > actions.length) actions.push('and more');
      const details = level === 'debug' ? { reasons: run.reasons, waiting } : undefined;
      run.context.log.log(level, actions.join(', ') || 'no dependent changed', {
        ms: Math.round(milliseconds),
        ...details,
      });
    }
    if (aborted) run.context.log.info(`The run was aborted: ${aborted}.`);
    if (!failure) return;
    const causes = failure.error instanceof DependentsError ? [...failure.error.errors.values()] : [failure.error];
    const stack = (
      causes.find(({ name }) => BUGS.has(name)) ?? (this.controller.log.isEnabled('debug') ? causes[0] : undefined)
    )?.stack;
    const retryInMs = next?.reason === 'retry' ? Math.round(next.milliseconds) : undefined;
    run.context.log.error(shorten(failure.message), {
      attempt: run.retry.attempt,
      ...(retryInMs && { retryInMs }),
      ...(stack && { stack }),
    });
  }
}

function describeAction({ action, object, drift }: Action): string {
  if (!drift) return `${action} ${object}`;
  return drift.field
    ? `repaired ${drift.field} of ${object}, changed by ${drift.manager ?? 'unknown'}`
    : `restored deleted ${object}`;
}
