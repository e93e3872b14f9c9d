import { DeleteControl, type Update, UpdateControl } from '../../api/controls.js';
import { DependentsError } from '../../api/reconciler.js';
import { hasCode } from '../../transport/errors.js';
import type { WiredController } from '../../spec/wired.js';
import { UnknownValueError } from '../../dependents/ledger.js';
import { roleOf } from '../../dependents/roles.js';
import type { Workflow } from '../../dependents/workflow.js';
import { parseSpec } from '../../resource/define-resource.js';
import { asError, chosenReasonOf, messageOf, TerminalError, unlessThrown } from '../../support/errors.js';
import { isWriteToFrozen } from '../../support/freeze.js';
import { isObject, type JsonObject } from '../../support/json.js';
import { isReason } from '../conditions.js';
import { isHeldBy } from '../finalizers.js';
import { Superseded } from './primary-writer.js';
import type { RunState } from './run-state.js';
import { OutdatedCrdError } from './status-schema.js';
import type { StatusWriter } from './status-writer.js';
import type { Preview } from '../preview.js';

/** How a reconciliation ended. Its texts are redacted. */
export interface RunResult {
  readonly failure?: Failure | undefined;
  readonly waiting?: string | undefined;
  /** Why the run was cut short, such as a lost lease. That is neither a success nor a failure. */
  readonly aborted?: string | undefined;
  /** When the user or a dependent wants the next run. */
  readonly rescheduleAfter?: number | undefined;
}

export interface Failure {
  readonly error: Error;
  readonly reason: 'InvalidSpec' | 'ReconcileFailed' | 'DependentFailed' | 'CleanupFailed' | 'TimedOut';
  /** From the error. It is shown in place of `reason`. */
  readonly chosenReason?: string | undefined;
  readonly message: string;
  readonly isTerminal: boolean;
}

const FROZEN_HINT =
  '. Objects from Tender are frozen: change a copy, or return UpdateControl.patchStatus or patchResource.';

const REASON_HINT = " (The error's reason is left out: it must be one word, such as NotFound, and hold no secret.)";

export function needsFinalizer({ spec, reconciler }: WiredController): boolean {
  if (reconciler.cleanup !== undefined || spec.orderedCleanup) return true;
  return spec.dependents.some((each) => each.deletedWhen ?? roleOf(each).needsFinalizer?.(each));
}

/** The steps of one controller's reconciliations and cleanups, from the finalizer to the status. */
export class Reconciliation {
  readonly #needsFinalizer: boolean;
  readonly #hasCleanup: boolean;
  readonly #spec: WiredController['spec'];
  /** The only way from here to the user's reconciler, so that a preview holds back any method that is added. */
  readonly #reconciler: WiredController['reconciler'];

  constructor(
    wired: WiredController,
    private readonly workflow: Workflow,
    private readonly status: StatusWriter,
    preview: Preview | undefined,
  ) {
    const { reconciler } = wired;
    const isHeldBack = preview && !preview.runsReconcilers;
    this.#reconciler = isHeldBack ? { initContext: (...args) => reconciler.initContext?.(...args) } : reconciler;
    this.#spec = wired.spec;
    this.#hasCleanup = typeof reconciler.cleanup === 'function';
    this.#needsFinalizer = needsFinalizer(wired);
  }

  async reconcile(run: RunState): Promise<RunResult> {
    try {
      run.primary = parseSpec(this.#spec.resource, run.unparsed);
    } catch (error) {
      // No user code runs: it is all typed for a valid spec.
      return this.#conclude(run, {}, failureOf(run, error, 'InvalidSpec'));
    }
    let update: Update = {};
    let thrown: unknown;
    try {
      if (this.#needsFinalizer || isHeldBy(this.#spec, run.unparsed)) await run.requireFinalizer();
      await this.#initContext(run);
      await this.workflow.reconcile(run);
      run.throwIfAborted();
      update = updateIn(await this.#reconciler.reconcile?.(run.primary, run.context), 'reconcile');
      if (update.resource && !(await this.#patchResource(run, update.resource))) return { rescheduleAfter: 0 };
    } catch (error) {
      thrown = asError(error);
    }
    const failure = this.#failureIn(run, thrown, 'ReconcileFailed');
    return failure ? this.#fail(run, failure, update) : this.#conclude(run, update, undefined);
  }

  /** `progress` outlives the run, so that the user's cleanup is not repeated while dependents are waited for. */
  async cleanUp(run: RunState, progress: { isUserDone: boolean }): Promise<RunResult> {
    // A resource whose spec has become invalid must still be deletable.
    run.primary = unlessThrown(() => parseSpec(this.#spec.resource, run.unparsed)) ?? run.unparsed;
    let thrown: unknown;
    let waiting: string | undefined;
    try {
      if (this.#hasCleanup && !progress.isUserDone) {
        await this.#initContext(run);
        await this.workflow.observe(run);
        run.throwIfSuperseded();
        const control = await this.#reconciler.cleanup?.(run.primary, run.context);
        const hold = control instanceof DeleteControl ? control.hold : undefined;
        if (hold)
          return await this.#conclude(run, { rescheduleAfter: hold.recheckAfter }, undefined, 'Waiting for cleanup');
        progress.isUserDone = true;
      }
      if (await this.workflow.cleanUp(run)) {
        run.throwIfAborted();
        await run.primaryWriter.removeFinalizer();
        return {};
      }
      waiting = run.ledger.waitingFor();
    } catch (error) {
      thrown = asError(error);
    }
    const failure = this.#failureIn(run, thrown, 'CleanupFailed');
    return failure
      ? this.#fail(run, { ...failure, reason: 'CleanupFailed' }, {})
      : this.#conclude(run, {}, undefined, waiting);
  }

  /** Writes the timeout to the status, while the run itself may still hang. */
  async reportTimeout(run: RunState, error: Error): Promise<void> {
    await this.status.write(run, undefined, failureOf(run, error, 'TimedOut'), undefined);
  }

  async #initContext(run: RunState): Promise<void> {
    await this.workflow.readWatches(run);
    run.throwIfSuperseded();
    await this.#reconciler.initContext?.(run.primary, run.context);
  }

  #failureIn(run: RunState, thrown: unknown, reason: Failure['reason']): Failure | undefined {
    run.throwIfSuperseded();
    const errors = run.ledger.errors();
    for (const error of [thrown, ...errors.values()]) if (error instanceof Superseded) throw error;
    if (run.signal.aborted) return failureOf(run, run.signal.reason, 'TimedOut');
    if (errors.size === 0) return thrown === undefined ? undefined : failureOf(run, thrown, reason);
    if (thrown !== undefined && !(thrown instanceof UnknownValueError)) errors.set('reconciler', asError(thrown));
    return failureOf(run, new DependentsError(errors), 'DependentFailed');
  }

  async #fail(run: RunState, failure: Failure, update: Update): Promise<RunResult> {
    let handled: Update = {};
    try {
      handled = updateIn(await this.#reconciler.onError?.(run.primary, failure.error, run.context), 'onError');
      if (handled.resource) await this.#patchResource(run, handled.resource);
    } catch (error) {
      if (error instanceof Superseded) throw error;
      run.context.log.error(`onError failed too: ${messageOf(error)}`);
    }
    const status = (update.status ?? handled.status) && {
      ...update.status,
      ...withoutQuotedSecrets(run, handled.status, failure.error),
    };
    const isTerminal = failure.isTerminal || handled.noRetry === true;
    const rescheduleAfter = handled.rescheduleAfter ?? update.rescheduleAfter;
    return this.#conclude(run, { status, rescheduleAfter }, { ...failure, isTerminal });
  }

  async #conclude(run: RunState, update: Update, failure: Failure | undefined, held?: string): Promise<RunResult> {
    const unready = held ?? run.ledger.waitingFor() ?? update.notReady;
    const waiting = unready === undefined ? undefined : run.redact(unready);
    const rescheduleAfter = Math.min(update.rescheduleAfter ?? Infinity, run.wake);
    const result = { failure, waiting, rescheduleAfter: rescheduleAfter === Infinity ? undefined : rescheduleAfter };
    try {
      await this.status.write(run, update.status, failure, waiting);
      return result;
    } catch (error) {
      if (error instanceof Superseded) throw error;
      // The refusal of an aborted run's write is no failure, but one that came before it is still reported.
      if (!failure) run.throwIfSuperseded();
      const refusal = failureOf(run, error, 'ReconcileFailed', 'cannot write the status: ');
      // If it is the user's fields that were refused, the conditions alone can still say so.
      const isRefused = [error, refusal.error.cause].some((each) => hasCode(each, 400, 413, 422));
      // A preview would show that failure as a change, though the new CRD that it also shows prevents it.
      const isForeseen = run.isPreview && error instanceof OutdatedCrdError;
      if (update.status && !isForeseen && (isRefused || refusal.isTerminal)) {
        await this.status.write(run, undefined, failure ?? refusal, waiting).catch(() => {});
      }
      // Even a terminal failure is tried again until it has been reported.
      return { ...result, failure: failure ? { ...failure, isTerminal: false } : refusal };
    }
  }

  async #patchResource(run: RunState, patch: object): Promise<boolean> {
    run.throwIfAborted();
    return run.primaryWriter.patchResource(patch as JsonObject);
  }
}

export function failureOf(run: RunState, thrown: unknown, reason: Failure['reason'], prefix = ''): Failure {
  const error = asError(thrown);
  const causes = error instanceof DependentsError ? [...error.errors.values()] : [error];
  const isTerminal = causes.every((cause) => cause instanceof TerminalError);
  const hint = causes.some(isWriteToFrozen) ? FROZEN_HINT : '';
  const chosen = chosenReasonOf(causes);
  const isUsable = chosen === undefined || (isReason(chosen) && run.redact(chosen) === chosen);
  const message = run.redact(prefix + messageOf(error) + hint + (isUsable ? '' : REASON_HINT));
  return { error, reason, chosenReason: isUsable ? chosen : undefined, message, isTerminal };
}

/** `onError` often copies the message into the status. Only then is that redacted, since a match may be by chance. */
function withoutQuotedSecrets(run: RunState, status: object | undefined, error: Error): object | undefined {
  if (!status || run.redact(messageOf(error)) === messageOf(error)) return status;
  const clean = (value: unknown): unknown => {
    if (typeof value === 'string') return run.redact(value);
    if (Array.isArray(value)) return value.map(clean);
    if (!isObject(value) || 'toJSON' in value) return value;
    return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, clean(field)]));
  };
  return clean(status) as object;
}

function updateIn(control: unknown, method: string): Update {
  if (control instanceof UpdateControl) return control.update;
  if (control === undefined) return {};
  throw new TerminalError(
    `${method} must return an UpdateControl, such as UpdateControl.patchStatus({…}), or nothing.`,
  );
}
