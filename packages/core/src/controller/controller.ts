import { setMaxListeners } from 'node:events';
import type { Namespaces } from '../api/options.js';
import { isPaused } from '../apply/marks.js';
import { CacheView, type Origin } from '../cache/cache-view.js';
import type { Change } from '../cache/store.js';
import type { ControllerSpec } from '../config/specs.js';
import type { WiredController } from '../config/wired.js';
import type { Host } from '../dependents/runner.js';
import { createRunner, type SharedByClass } from '../dependents/runners.js';
import { Workflow } from '../dependents/workflow.js';
import type { KubernetesObject } from '../resource/object.js';
import { quoteError } from '../resource/quote-error.js';
import { type Cancel, systemClock } from '../support/clock.js';
import { type Work, WorkQueue } from '../support/work-queue.js';
import { NEW_TRACE, traced } from '../telemetry/tracing.js';
import { Attempts } from './attempts.js';
import type { History } from './history.js';
import { NamespaceScope } from './namespace-scope.js';
import { primaryEvent } from './primary-events.js';
import { Superseded } from './primary-writer.js';
import { type Ending, failureOf, Reconciliation } from './reconciliation.js';
import { RunReporter } from './run-reporter.js';
import { type RunServices, RunState, writerOf } from './run-state.js';

export type ControllerServices = Pick<
  Host,
  'operator' | 'client' | 'caches' | 'deletions' | 'log' | 'metrics' | 'isDeclared'
> &
  Pick<RunServices, 'userClient' | 'events' | 'redactor'> & { readonly shared: SharedByClass };

/** Turns the events of one kind of primary, and of its dependents, into reconciliations. */
export class Controller {
  readonly spec: ControllerSpec;
  readonly primaries: CacheView;
  readonly #host: Host;
  readonly #runServices: RunServices;
  readonly #scope: NamespaceScope;
  readonly #queue: WorkQueue;
  readonly #workflow: Workflow;
  readonly #reconciliation: Reconciliation;
  readonly #attempts: Attempts;
  readonly #reporter: RunReporter;
  readonly #cleanups = new Map<string, { isUserDone: boolean }>();
  readonly #timeouts = new Set<Cancel>();
  /** Present while this process may reconcile. */
  #term: AbortController | undefined;

  constructor(wired: WiredController, services: ControllerServices) {
    const spec = (this.spec = wired.spec);
    const { operator, client, caches, deletions, metrics, isDeclared } = services;
    const selection = { type: spec.resource, selector: spec.labelSelector, detail: 'full' as const };
    const primaries = new CacheView(caches, selection, {
      onChange: (change, origin) => this.#onChange(change, origin),
    });
    const log = services.log.child({ controller: spec.name });
    const trigger = this.trigger.bind(this);
    const host = {
      operator,
      client,
      caches,
      deletions,
      metrics,
      isDeclared,
      controller: spec,
      primaries,
      log,
      trigger,
    };
    const stages = wired.dependents.map((dependent) => ({
      spec: dependent.spec,
      runner: createRunner(dependent, host, services.shared),
    }));
    this.primaries = primaries;
    this.#host = host;
    this.#runServices = { ...services, host, dependents: wired.dependents };
    this.#workflow = new Workflow(stages, spec.parallel);
    this.#reconciliation = new Reconciliation(wired, this.#workflow);
    this.#attempts = new Attempts(spec);
    this.#scope = new NamespaceScope(caches, spec, (namespaces) => this.#watch(namespaces));
    this.#queue = new WorkQueue({
      ...spec,
      run: (work) => this.#process(work),
      onAdded: () => this.#reporter.queued(),
    });
    this.#reporter = new RunReporter(host, this.#queue);
  }

  get history(): History {
    return this.#reporter.history;
  }

  get namespaces(): Namespaces {
    return this.#scope.current;
  }

  /** Fills the caches, on a standby too. Resolves when each has been filled or has failed once. */
  async warmUp(): Promise<void> {
    await this.#scope.start();
    await this.primaries.settled();
    for (const { runner } of this.#workflow.stages) await runner.source?.view.settled();
  }

  /** Starts to reconcile, beginning with every primary. */
  lead(): void {
    if (this.#term) return;
    const { signal } = (this.#term = new AbortController());
    // Polls listen to it, as many at once as the user allows.
    setMaxListeners(0, signal);
    for (const [key, primary] of this.primaries.entries()) this.#onPrimaryFound(key, primary);
    for (const { runner } of this.#workflow.stages) runner.lead?.(signal);
    this.#queue.open();
  }

  /** Starts nothing more. Runs in progress go on. */
  standBy(): void {
    this.#term?.abort(new Error('the operator has stopped reconciling'));
    this.#term = undefined;
    this.#queue.close();
  }

  /** Aborts one primary's run, or all. */
  abortRuns(reason: string, key?: string): void {
    for (const run of this.#reporter.active.keys()) {
      if (run.key === (key ?? run.key)) run.abort.abort(new Superseded(reason));
    }
  }

  /** Resolves when nothing runs or is queued. */
  async idle(): Promise<void> {
    await this.#queue.idle();
    for (const { runner } of this.#workflow.stages) await runner.idle?.();
  }

  close(): void {
    this.standBy();
    // The timer of a run that never returns would keep the process alive.
    for (const cancel of this.#timeouts) cancel();
    this.#scope.close();
    this.primaries.close();
    for (const { runner } of this.#workflow.stages) runner.source?.view.close();
  }

  setNamespaces(namespaces: Namespaces): void {
    this.#scope.set(namespaces);
  }

  /** False if the primary is unknown, or this process does not lead. */
  trigger(key: string, reason: string, writer?: string): boolean {
    if (!this.#term || !this.primaries.get(key)) return false;
    if (writer === undefined || writer !== writerOf(this.#host, key)) this.#queue.add(key, reason);
    return true;
  }

  /** What keeps the controller from doing all of its work. */
  problems(): string[] {
    const sources = this.#workflow.stages.flatMap(
      ({ spec, runner }) => runner.source?.view.problems({ mayBeAbsent: spec.optional }) ?? [],
    );
    return [...this.#scope.problems(), ...this.primaries.problems(), ...sources];
  }

  #watch(namespaces: Namespaces): void {
    this.primaries.watch(namespaces);
    for (const { spec, runner } of this.#workflow.stages) runner.source?.view.watch(spec.namespaces ?? namespaces);
  }

  #onChange(change: Change, origin: Origin): void {
    const { key, previous, current, writer } = change;
    // Its dependents' caches go too, which the run would report as a failure.
    if (origin === 'dropped') this.abortRuns('its namespace is no longer watched', key);
    if (previous && previous.metadata.uid !== current?.metadata.uid) this.#forget(key);
    for (const { runner } of this.#workflow.stages) runner.onPrimaryChange?.(change, origin);
    if (!current || !this.#term) return;
    if (origin === 'loaded') return this.#onPrimaryFound(key, current);
    const event = primaryEvent(
      previous,
      current,
      this.spec,
      writer !== undefined && writer === writerOf(this.#host, key),
    );
    const predecessor = previous?.metadata.uid === current.metadata.uid ? previous : undefined;
    if (event && (!event.isFilterable || this.#passesFilter(key, current, predecessor)))
      this.#queue.add(key, event.reason);
  }

  #onPrimaryFound(key: string, primary: KubernetesObject): void {
    if (primary.metadata.deletionTimestamp || this.#passesFilter(key, primary, undefined))
      this.#queue.add(key, 'startup', 'backlog');
  }

  #passesFilter(resource: string, primary: KubernetesObject, previous: KubernetesObject | undefined): boolean {
    try {
      return this.spec.filter?.(primary, previous) ?? true;
    } catch (error) {
      const cause = quoteError(this.spec.resource, error);
      this.#host.log.error(`The filter threw, so the event is kept: ${cause}`, { resource });
      return true;
    }
  }

  #forget(key: string): void {
    this.#queue.forget(key);
    this.#attempts.forget(key);
    this.#cleanups.delete(key);
    for (const { runner } of this.#workflow.stages) {
      runner.forget?.(key);
      runner.source?.forget(key);
    }
  }

  async #process(work: Work): Promise<void> {
    const { key } = work;
    const primary = this.primaries.get(key);
    if (!primary) return;
    const { deletionTimestamp, finalizers } = primary.metadata;
    if (isPaused(primary) || (deletionTimestamp && !finalizers?.includes(this.spec.finalizer)))
      return this.#forget(key);
    const run = new RunState(this.#runServices, key, primary, work.reasons, this.#attempts.begin(key, primary));
    const attributes = () => ({
      'tender.controller': this.spec.name,
      'tender.resource': key,
      'tender.reconcile_id': run.id,
    });
    const task = async (): Promise<void> => {
      this.#reporter.started(run, work.waited);
      const ending = await this.#execute(run, work);
      const isStillOurs = this.primaries.get(key)?.metadata.uid === primary.metadata.uid;
      const next = isStillOurs && this.#term ? this.#attempts.end(key, primary, run.retry, ending) : undefined;
      if (next)
        this.#queue.addAfter(key, next.milliseconds, next.reason, next.reason === 'resync' ? 'backlog' : 'change');
      // The run may have indexed references, or begun polling, after the primary had gone.
      else if (!this.primaries.get(key)) this.#forget(key);
      this.#reporter.ended(run, ending, next);
    };
    await traced(`reconcile ${this.spec.name}`, attributes, task, NEW_TRACE);
  }

  async #execute(run: RunState, work: Work): Promise<Ending> {
    const { timeout } = this.spec;
    const cancel = timeout > 0 ? systemClock.after(timeout, () => this.#timeOut(run, work)) : () => {};
    this.#timeouts.add(cancel);
    try {
      if (!run.unparsed.metadata.deletionTimestamp) return await this.#reconciliation.reconcile(run);
      const progress = this.#cleanups.get(run.key) ?? { isUserDone: false };
      this.#cleanups.set(run.key, progress);
      return await this.#reconciliation.cleanUp(run, progress);
    } catch (error) {
      return error instanceof Superseded ? {} : { failure: failureOf(run, error, 'ReconcileFailed') };
    } finally {
      cancel();
      this.#timeouts.delete(cancel);
    }
  }

  #timeOut(run: RunState, work: Work): void {
    // The run may have been aborted before, for another reason.
    const error = new Error(`The reconciliation timed out after ${this.spec.timeout / 1000} s`);
    run.abort.abort(error);
    this.#reporter.timedOut(run, error);
    work.detach();
    // The log has it already, and the run reports again when it returns.
    if (this.primaries.get(run.key)) this.#reconciliation.reportTimeout(run, error).catch(() => {});
  }
}
