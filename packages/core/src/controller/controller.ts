import { setMaxListeners } from 'node:events';
import type { Namespaces } from '../api/options.js';
import { isPaused } from '../apply/marks.js';
import { CacheView, type Origin } from '../cache/cache-view.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Logger } from '../telemetry/logger.js';
import type { Change } from '../cache/store.js';
import type { ControllerSpec, OperatorSpec } from '../spec/specs.js';
import type { WiredController } from '../spec/wired.js';
import type { ControllerHandle, OperatorHandle } from '../dependents/controller-handle.js';
import type { SharedByClass } from '../dependents/role.js';
import { roleOf } from '../dependents/roles.js';
import { Workflow } from '../dependents/workflow.js';
import type { KubernetesObject } from '../resource/object.js';
import { quoteError } from '../resource/quote-error.js';
import { isOfType, qualifiedName, type ResourceType } from '../resource/resource-type.js';
import { type Cancel, systemClock } from '../support/clock.js';
import { RecentMap } from '../support/recent-map.js';
import { type Work, WorkQueue } from '../support/work-queue.js';
import { NEW_TRACE, traced } from '../telemetry/tracing.js';
import { Attempts } from './attempts.js';
import { isHeldBy, unclaimedFinalizers } from './finalizers.js';
import type { History, RunRecord } from './history.js';
import { MissedCleanups } from './missed-cleanups.js';
import { NamespaceScope } from './namespace-scope.js';
import { primaryEvent } from './primary-events.js';
import { Superseded } from './run/primary-writer.js';
import { type Ending, failureOf, Reconciliation } from './run/reconciliation.js';
import { RunReporter } from './run-reporter.js';
import { RunState, writerOf } from './run/run-state.js';
import { StatusWriter } from './run/status-writer.js';
import { Verdicts, type Voter } from './verdicts.js';
import type { Preview } from './preview.js';

/** The state that the controllers of one operator share. */
export interface Siblings {
  readonly operatorSpec: OperatorSpec;
  readonly shared: SharedByClass;
  readonly preview: Preview | undefined;
  /** By the qualified name of a kind. */
  readonly verdicts: Map<string, Verdicts>;
}

/** No event tells a primary that is gone when its dependents are. */
const RECHECK_MISSED_CLEANUP = 1000;

/** Turns the events of one kind of primary, and of its dependents, into reconciliations. */
export class Controller implements ControllerHandle {
  readonly spec: ControllerSpec;
  readonly primaries: CacheView;
  readonly log: Logger;
  readonly #scope: NamespaceScope;
  readonly #queue: WorkQueue;
  readonly #workflow: Workflow;
  readonly #reconciliation: Reconciliation;
  readonly #attempts: Attempts;
  readonly #reporter: RunReporter;
  readonly #operatorSpec: OperatorSpec;
  readonly #verdicts: Verdicts;
  readonly #voter: Voter;
  readonly #missedCleanups: MissedCleanups;
  /** Each is logged once, since every primary may carry the same finalizer. */
  readonly #loggedWarnings = new RecentMap<true>(100);
  readonly #cleanups = new Map<string, { isUserDone: boolean }>();
  readonly #timeouts = new Set<Cancel>();
  /** Present while this process may reconcile. */
  #term: AbortController | undefined;

  constructor(
    private readonly wired: WiredController,
    readonly operator: OperatorHandle,
    readonly cluster: Cluster,
    log: Logger,
    siblings: Siblings,
  ) {
    const spec = (this.spec = wired.spec);
    const selection = { type: spec.resource, selector: spec.labelSelector, detail: 'full' as const };
    this.primaries = new CacheView(cluster.caches, selection, {
      onChange: (change, origin) => this.#onChange(change, origin),
    });
    this.log = log.child({ controller: spec.name });
    const trigger = this.trigger.bind(this);
    const stages = wired.dependents.map((dependent) => ({
      spec: dependent.spec,
      runner: roleOf(dependent.spec).createRunner(dependent, this, siblings.shared),
    }));
    this.#workflow = new Workflow(stages, spec.parallel);
    this.#operatorSpec = siblings.operatorSpec;
    this.#verdicts = siblings.verdicts.get(qualifiedName(spec.resource)) ?? new Verdicts();
    siblings.verdicts.set(qualifiedName(spec.resource), this.#verdicts);
    this.#voter = { name: spec.name, isQueued: (key) => this.#queue.isQueued(key), trigger };
    const status = new StatusWriter(spec.resource, this.#verdicts, this.#voter);
    this.#reconciliation = new Reconciliation(wired, this.#workflow, status, siblings.preview);
    this.#missedCleanups = new MissedCleanups(spec);
    this.#attempts = new Attempts(spec);
    this.#scope = new NamespaceScope(cluster.caches, spec, (namespaces) => this.#watch(namespaces));
    this.#queue = new WorkQueue({
      ...spec,
      run: (work) => this.#process(work),
      onAdded: () => this.#reporter.queued(),
    });
    this.#reporter = new RunReporter(this, this.#queue, siblings.preview);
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
    for (const { runner } of this.#workflow.stages) for (const { view } of runner.sources) await view.settled();
  }

  /** Starts to reconcile, beginning with every primary. */
  lead(): void {
    if (this.#term) return;
    const { signal } = (this.#term = new AbortController());
    // Polls listen to it, as many at once as the user allows.
    setMaxListeners(0, signal);
    for (const [key, primary] of this.primaries.entries()) this.#onPrimaryFound(key, primary);
    for (const { runner } of this.#workflow.stages) runner.hooks.lead?.(signal);
    this.#queue.open();
  }

  /** Starts nothing more. Runs in progress go on. */
  standBy(): void {
    this.#term?.abort(new Error('the operator has stopped reconciling'));
    this.#term = undefined;
    this.#queue.close();
    this.#missedCleanups.clear();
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
    for (const { runner } of this.#workflow.stages) await runner.hooks.idle?.();
  }

  close(): void {
    this.standBy();
    // The timer of a run that never returns would keep the process alive.
    for (const cancel of this.#timeouts) cancel();
    this.#scope.close();
    this.primaries.close();
    for (const { runner } of this.#workflow.stages) for (const { view } of runner.sources) view.close();
  }

  setNamespaces(namespaces: Namespaces): void {
    this.#scope.set(namespaces);
  }

  /** False if the primary is unknown, or this process does not lead. */
  trigger(key: string, reason: string, writer?: string): boolean {
    if (!this.#term || !this.primaries.get(key)) return false;
    if (writer === undefined || writer !== writerOf(this, key)) this.#queue.add(key, reason);
    return true;
  }

  /** What keeps the controller from doing all of its work. The caches of the `ignored` kinds are left out. */
  problems(ignored: readonly ResourceType[] = []): string[] {
    const ofCache = (view: CacheView, mayBeAbsent = false) =>
      ignored.some((type) => isOfType(type, view.type)) ? [] : view.problems({ mayBeAbsent });
    const sources = this.#workflow.stages.flatMap(({ spec, runner }) =>
      runner.sources.flatMap(({ view }) => ofCache(view, spec.optional)),
    );
    return [...this.#scope.problems(), ...ofCache(this.primaries), ...sources];
  }

  unclaimedFinalizers(primary: KubernetesObject): string[] {
    return unclaimedFinalizers(this.#operatorSpec, this.spec.resource, primary);
  }

  #watch(namespaces: Namespaces): void {
    this.primaries.watch(namespaces);
    for (const { spec, runner } of this.#workflow.stages)
      for (const { view } of runner.sources) view.watch(spec.namespaces ?? namespaces);
  }

  #onChange(change: Change, origin: Origin): void {
    const { key, previous, current, writer } = change;
    // Its dependents' caches go too, which the run would report as a failure.
    if (origin === 'dropped') this.abortRuns('its namespace is no longer watched', key);
    if (previous && !current) this.#verdicts.withdraw(this.#voter, key);
    if (previous && previous.metadata.uid !== current?.metadata.uid) this.#forget(key);
    if (this.#term && origin === 'event') this.#missedCleanups.notice(change);
    if (this.#missedCleanups.get(key)) this.#queue.add(key, 'it was deleted past its finalizer');
    for (const { runner } of this.#workflow.stages) runner.hooks.onPrimaryChange?.(change, origin);
    if (!current || !this.#term) return;
    if (origin === 'loaded') return this.#onPrimaryFound(key, current);
    const event = primaryEvent(previous, current, this.spec, writer !== undefined && writer === writerOf(this, key));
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
      this.log.error(`The filter threw, so the event is kept: ${cause}`, { resource });
      return true;
    }
  }

  #forget(key: string): void {
    this.#queue.forget(key);
    this.#attempts.forget(key);
    this.#cleanups.delete(key);
    this.#verdicts.forget(this.#voter, key);
    for (const { runner } of this.#workflow.stages) {
      runner.hooks.forget?.(key);
      for (const source of runner.sources) source.forget(key);
    }
  }

  async #process(work: Work): Promise<void> {
    const { key } = work;
    const missed = this.#missedCleanups.get(key);
    if (missed) return this.#cleanUpFromMemory(work, missed);
    const primary = this.primaries.get(key);
    if (!primary) return;
    this.#reportUnclaimedFinalizers(key, primary);
    if (isPaused(primary) || (primary.metadata.deletionTimestamp && !isHeldBy(this.spec, primary)))
      return this.#forget(key);
    const run = new RunState(
      this,
      this.wired.dependents,
      key,
      primary,
      work.reasons,
      this.#attempts.begin(key, primary),
    );
    await this.#observed(run, work, async () => {
      const ending = await this.#execute(run, work);
      if (this.#missedCleanups.get(key)) return { ending };
      const isStillOurs = this.primaries.get(key)?.metadata.uid === primary.metadata.uid;
      const next = isStillOurs && this.#term ? this.#attempts.end(key, primary, run.retry, ending) : undefined;
      // The run may have indexed references, or begun polling, after the primary had gone.
      if (!this.primaries.get(key)) this.#forget(key);
      return { ending, next };
    });
  }

  /** It is retried like any cleanup, until it is done or a new primary has the name. */
  async #cleanUpFromMemory(work: Work, primary: KubernetesObject): Promise<void> {
    const { key } = work;
    const run = new RunState(
      this,
      this.wired.dependents,
      key,
      primary,
      work.reasons,
      this.#attempts.begin(key, primary),
      true,
    );
    const finish = (): void => {
      this.#missedCleanups.delete(key);
      this.#forget(key);
      const successor = this.#term && this.primaries.get(key);
      if (successor) this.#onPrimaryFound(key, successor);
    };
    let failure: Ending['failure'];
    try {
      const stored = await this.cluster.client.get(this.spec.resource, primary.metadata);
      // It has only left the selector, or this process has lost the lease meanwhile.
      if (stored?.metadata.uid === primary.metadata.uid || !this.#missedCleanups.get(key)) return finish();
    } catch (error) {
      failure = failureOf(run, error, 'CleanupFailed');
    }
    await this.#observed(run, work, async () => {
      const ending = failure ? { failure } : await this.#execute(run, work);
      const rescheduleAfter = ending.waiting ? (ending.rescheduleAfter ?? RECHECK_MISSED_CLEANUP) : undefined;
      const next = this.#attempts.end(key, primary, run.retry, { ...ending, rescheduleAfter });
      if (next && next.reason !== 'resync' && this.#term && !this.primaries.get(key)) return { ending, next };
      if (ending.failure ?? ending.waiting)
        run.context.log.error('It is gone, and its cleanup is given up unfinished.');
      finish();
      return { ending };
    });
  }

  /** Traces and reports a run, and sets the timer that it asks for. */
  #observed(
    run: RunState,
    work: Work,
    task: () => Promise<{ ending: Ending; next?: RunRecord['next'] }>,
  ): Promise<void> {
    const { key } = run;
    const attributes = () => ({
      'tender.controller': this.spec.name,
      'tender.resource': key,
      'tender.reconcile_id': run.id,
    });
    const reported = async (): Promise<void> => {
      this.#reporter.started(run, work.waited);
      this.#verdicts.runStarted(this.#voter, key);
      const { ending, next } = await task();
      this.#verdicts.runEnded(this.#voter, key);
      if (next)
        this.#queue.addAfter(key, next.milliseconds, next.reason, next.reason === 'resync' ? 'backlog' : 'change');
      this.#reporter.ended(run, ending, next);
    };
    return traced(`reconcile ${this.spec.name}`, attributes, reported, NEW_TRACE);
  }

  #reportUnclaimedFinalizers(resource: string, primary: KubernetesObject): void {
    for (const message of this.unclaimedFinalizers(primary)) {
      if (!this.#loggedWarnings.get(message)) this.log.warn(message, { resource });
      this.#loggedWarnings.set(message, true);
      if (primary.metadata.deletionTimestamp)
        this.cluster.events.record(primary, { type: 'Warning', reason: 'UnclaimedFinalizer', message });
    }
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
      if (!(error instanceof Superseded)) return { failure: failureOf(run, error, 'ReconcileFailed') };
      return run.signal.aborted ? { aborted: error.message } : {};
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
