import { setMaxListeners } from 'node:events';
import type { Namespaces } from '../api/options.js';
import { isPausedFor } from '../dependents/pause.js';
import { CacheView, type Origin } from '../cache/cache-view.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Logger } from '../telemetry/logger.js';
import type { Share } from '../cache/selection.js';
import type { Change } from '../cache/store.js';
import type { ControllerSpec, OperatorSpec } from '../spec/specs.js';
import type { WiredController } from '../spec/wired.js';
import type { ControllerHandle, OperatorHandle } from '../dependents/controller-handle.js';
import type { CreateRunner, SharedByClass } from '../dependents/role.js';
import { roleOf } from '../dependents/roles.js';
import { Workflow } from '../dependents/workflow.js';
import type { KubernetesObject } from '../resource/object.js';
import { isOfType, qualifiedName, type ResourceType } from '../resource/resource-type.js';
import { type Cancel, systemClock } from '../support/clock.js';
import { InProgress } from '../support/in-progress.js';
import { RecentMap } from '../support/recent-map.js';
import { type Work, WorkQueue } from '../support/work-queue.js';
import { NEW_TRACE, traced } from '../telemetry/tracing.js';
import { Attempts } from './attempts.js';
import { isHeldBy, unclaimedFinalizers } from './finalizers.js';
import type { History, NextRun } from './history.js';
import { MissedCleanups } from './missed-cleanups.js';
import { NamespaceScope } from './namespace-scope.js';
import { Superseded } from './run/primary-writer.js';
import { type RunResult, failureOf, Reconciliation } from './run/reconciliation.js';
import { RunReporter } from './run-reporter.js';
import { RunState } from './run/run-state.js';
import { StatusWriter } from './run/status-writer.js';
import { Verdicts, type Voter } from './verdicts.js';
import type { Preview } from './preview.js';
import { Triggering } from './triggering.js';
import type { TriggerReason } from '../dependents/trigger-reason.js';
import type { RelistingClaim } from '../leadership/relisting-claim.js';
import { ALL_KEYS, type ClaimListener, type KeySet } from '../leadership/work-claim.js';

/** The state that the controllers of one operator share. */
export interface Siblings {
  readonly operatorSpec: OperatorSpec;
  readonly shared: SharedByClass;
  readonly createRunner: CreateRunner;
  readonly preview: Preview | undefined;
  /** By the qualified name of a kind. */
  readonly verdicts: Map<string, Verdicts>;
}

/** A primary that is gone gets no events when its dependents go, so its cleanup looks again after this long. */
const RECHECK_MISSED_CLEANUP = 1000;

/** Reconciles one kind of primary. An event goes from a cache to `#onChange`, `Triggering`, the queue and `#process`. */
export class Controller implements ControllerHandle, ClaimListener {
  readonly spec: ControllerSpec;
  readonly primaries: CacheView;
  readonly log: Logger;
  readonly isDivided: boolean;
  readonly ownedShare: Share | undefined;
  readonly #readsAllPrimaries: boolean;
  readonly #scope: NamespaceScope;
  readonly #queue: WorkQueue;
  readonly #triggering: Triggering;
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
  readonly #timeouts = new InProgress<Cancel>();
  /** Present while the controller is running and this replica holds a key. It ends the work that runners do by themselves. */
  #active: AbortController | undefined;
  #isStopping = false;

  constructor(
    private readonly wired: WiredController,
    readonly operator: OperatorHandle,
    readonly cluster: Cluster,
    readonly claim: RelistingClaim,
    log: Logger,
    siblings: Siblings,
  ) {
    const spec = (this.spec = wired.spec);
    this.#readsAllPrimaries = spec.dependents.some(
      (dependent) => roleOf(dependent).underSharding === 'readsAllPrimaries',
    );
    this.isDivided = operator.isDivided(spec.resource);
    this.ownedShare = claim.shares?.dependents;
    const selection = {
      type: spec.resource,
      selector: spec.labelSelector,
      fields: spec.fieldSelector,
      detail: 'full' as const,
      share: this.#readsAllPrimaries ? undefined : claim.shares?.primaries,
    };
    this.primaries = new CacheView(cluster.caches, selection, {
      onChange: (change, origin) => this.#onChange(change, origin),
    });
    if (!selection.share) claim.relistAtGains(this.primaries);
    this.log = log.child({ controller: spec.name });
    const trigger = this.trigger.bind(this);
    const stages = wired.dependents.map((dependent) => ({
      spec: dependent.spec,
      runner: siblings.createRunner(dependent, this, siblings.shared),
    }));
    this.#workflow = new Workflow(stages, spec.parallel);
    this.#operatorSpec = siblings.operatorSpec;
    this.#verdicts = siblings.verdicts.get(qualifiedName(spec.resource)) ?? new Verdicts();
    siblings.verdicts.set(qualifiedName(spec.resource), this.#verdicts);
    this.#voter = { name: spec.name, isQueued: (key) => this.#triggering.isDue(key) && !this.#isPaused(key), trigger };
    const status = new StatusWriter(spec, this.#verdicts, this.#voter);
    this.#reconciliation = new Reconciliation(wired, this.#workflow, status, siblings.preview);
    this.#missedCleanups = new MissedCleanups(spec, this.log);
    this.#attempts = new Attempts(spec);
    this.#scope = new NamespaceScope(cluster.caches, spec, (namespaces) => this.#watch(namespaces));
    this.#queue = new WorkQueue({
      ...spec,
      run: (work) => this.#process(work),
      onAdded: () => this.#reporter.queued(),
    });
    this.#triggering = new Triggering(this, this.#queue, this.#missedCleanups);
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

  /** From now on it reconciles the primaries whose keys this replica holds. */
  startRunning(): void {
    this.claim.listener = this;
    if (this.claim.holdsAny()) this.onGained((key) => this.claim.holds(key));
  }

  /** Starts nothing more. Runs in progress go on, unless their key is lost. */
  stopRunning(): void {
    this.#isStopping = true;
    this.#deactivate();
  }

  mayRun(key: string): boolean {
    return this.#active !== undefined && this.claim.holds(key);
  }

  noticeLeaseExpiry(): void {
    this.claim.noticeExpiry();
  }

  /** Whether it may run as soon as the cache has been listed again. */
  willRun(key: string): boolean {
    return !this.#isStopping && this.claim.isRelisting(key);
  }

  /** Whether the key has just been gained, so that its absence from the cache says nothing yet. */
  isListing(key: string): boolean {
    return !this.#readsAllPrimaries && this.claim.isListing(key);
  }

  /** Whether the cache lacks the primary, and a list in progress may yet bring it. */
  mayBeUnlisted(key: string): boolean {
    return this.isListing(key) && !this.primaries.get(key);
  }

  isFinishing(key: string): boolean {
    return !this.#isStopping && this.claim.isFinishing(key);
  }

  onGained(keys: KeySet): void {
    if (this.#isStopping) return;
    const wasActive = this.#active !== undefined;
    const { signal } = (this.#active ??= new AbortController());
    this.#triggering.onGained(keys);
    if (wasActive) return;
    // Each poll in progress listens to the signal, and Node.js would warn of more than ten.
    setMaxListeners(0, signal);
    for (const { runner } of this.#workflow.stages) runner.hooks.lead?.(signal);
    this.#queue.open();
  }

  onLost(keys: KeySet, why: string): void {
    this.#missedCleanups.giveUp(keys);
    if (!this.claim.holdsAny()) this.#deactivate();
    else for (const [key] of this.primaries.entries()) if (keys(key)) this.#forget(key);
    this.abortRuns(keys, why);
  }

  runsEnded(keys: KeySet): Promise<void> {
    return this.#queue.runsEnded(keys);
  }

  keysToKeep(): string[] {
    return this.#missedCleanups.keys();
  }

  onForwarded(kind: string, keys: string | KeySet): void {
    if (kind === qualifiedName(this.spec.resource)) this.#triggering.onForwarded(keys);
  }

  abortRuns(keys: KeySet, why: string): void {
    for (const { run } of this.#reporter.active) if (keys(run.key)) run.supersede(why);
  }

  /** Resolves when nothing runs or is queued. */
  async idle(): Promise<void> {
    if (!this.#isStopping) await this.claim.relisted();
    await this.#queue.idle();
    for (const { runner } of this.#workflow.stages) await runner.hooks.idle?.();
  }

  close(): void {
    this.stopRunning();
    // The timer of a run that never returns would keep the process alive.
    for (const cancel of this.#timeouts) cancel();
    this.#scope.close();
    this.primaries.close();
    for (const { runner } of this.#workflow.stages) for (const { view } of runner.sources) view.close();
  }

  setNamespaces(namespaces: Namespaces): void {
    this.#scope.set(namespaces);
  }

  /** False if the primary is unknown, or this replica does not hold its key. */
  trigger(key: string, reason: TriggerReason, writerId?: string): boolean {
    return this.#triggering.onRequest(key, reason, writerId);
  }

  /** The user's trigger, which goes to the replica that holds the key if the work is shared. */
  triggerAnywhere(key: string, reason: string): boolean {
    if (this.trigger(key, { fromUser: reason })) return true;
    if (this.claim.holds(key) && !this.mayBeUnlisted(key)) return false;
    return this.claim.forward(key);
  }

  /** What keeps the controller from doing all of its work. The caches of the `ignored` kinds are left out. */
  problems(ignored: readonly ResourceType[] = []): string[] {
    const ofCache = (view: CacheView, mayBeAbsent = false) =>
      ignored.some((type) => isOfType(type, view.type)) ? [] : view.problems({ mayBeAbsent });
    const sources = this.#workflow.stages.flatMap(({ spec, runner }) =>
      runner.sources.flatMap(({ view }) => ofCache(view, spec.optional || roleOf(spec).mayLackCrds)),
    );
    return [...this.#scope.problems(), ...ofCache(this.primaries), ...sources];
  }

  unclaimedFinalizers(primary: KubernetesObject): string[] {
    return unclaimedFinalizers(this.#operatorSpec, this.spec.resource, primary);
  }

  #isPaused(key: string): boolean {
    const primary = this.primaries.get(key);
    return primary !== undefined && isPausedFor(this.spec, primary);
  }

  #deactivate(): void {
    this.#active?.abort(new Error('the operator has stopped reconciling'));
    this.#active = undefined;
    this.#queue.close();
    this.#triggering.forgetAll();
    this.#missedCleanups.giveUp(ALL_KEYS);
  }

  #watch(namespaces: Namespaces): void {
    this.primaries.watch(namespaces);
    for (const { spec, runner } of this.#workflow.stages)
      for (const { view } of runner.sources) view.watch(spec.namespaces ?? namespaces);
  }

  #onChange(change: Change, origin: Origin): void {
    const { key, previous, current } = change;
    // Its dependents' caches go too, which the run would report as a failure.
    if (origin === 'dropped') this.abortRuns((other) => other === key, 'its namespace is no longer watched');
    if (previous && !current) this.#verdicts.withdraw(this.#voter, key);
    if (previous && previous.metadata.uid !== current?.metadata.uid) this.#forget(key);
    for (const { runner } of this.#workflow.stages) runner.hooks.onPrimaryChange?.(change, origin);
    this.#triggering.onPrimaryChange(change, origin);
  }

  #forget(key: string): void {
    this.#queue.forget(key);
    this.#triggering.forget(key);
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
    this.noticeLeaseExpiry();
    // Its key is lost or being handed over, and the next holder will reconcile it.
    if (!this.claim.holds(key)) return;
    const missed = this.#missedCleanups.get(key);
    if (missed) return this.#cleanUpFromMemory(work, missed);
    const primary = this.primaries.get(key);
    if (!primary) return;
    this.#reportUnclaimedFinalizers(key, primary);
    if (
      isPausedFor(this.spec, primary, this.log) ||
      (primary.metadata.deletionTimestamp && !isHeldBy(this.spec, primary))
    )
      return this.#forget(key);
    const run = this.#newRun(work, primary, false);
    await this.#traceAndReport(run, work, async () => {
      const result = await this.#execute(run, work);
      if (this.#missedCleanups.get(key)) return { result };
      const isStillOurs = this.primaries.get(key)?.metadata.uid === primary.metadata.uid;
      const next = isStillOurs && this.mayRun(key) ? this.#attempts.end(key, primary, run.retry, result) : undefined;
      // The run may have indexed references, or begun polling, after the primary had gone.
      if (!this.primaries.get(key) || !this.claim.holds(key)) this.#forget(key);
      return { result, next };
    });
  }

  /** It is retried like any cleanup, until it is done or a new primary has the name. */
  async #cleanUpFromMemory(work: Work, primary: KubernetesObject): Promise<void> {
    const { key } = work;
    const run = this.#newRun(work, primary, true);
    const finish = (): void => {
      this.#missedCleanups.delete(key);
      this.#forget(key);
      const successor = this.mayRun(key) && this.primaries.get(key);
      if (successor) this.#triggering.onPrimaryFound(key, successor);
    };
    let failure: RunResult['failure'];
    try {
      const stored = await this.cluster.client.get(this.spec.resource, primary.metadata);
      // It has only left the selector, or this process has lost the lease meanwhile.
      if (stored?.metadata.uid === primary.metadata.uid || !this.#missedCleanups.get(key)) return finish();
    } catch (error) {
      failure = failureOf(run, error, 'CleanupFailed');
    }
    await this.#traceAndReport(run, work, async () => {
      const result = failure ? { failure } : await this.#execute(run, work);
      const rescheduleAfter = result.waiting ? (result.rescheduleAfter ?? RECHECK_MISSED_CLEANUP) : undefined;
      const next = this.#attempts.end(key, primary, run.retry, { ...result, rescheduleAfter });
      if (next && next.reason !== 'resync' && this.mayRun(key) && !this.primaries.get(key)) return { result, next };
      if (result.failure ?? result.waiting)
        run.context.log.error('It is gone, and its cleanup is given up unfinished.');
      finish();
      return { result };
    });
  }

  #newRun({ key, reasons }: Work, primary: KubernetesObject, isGone: boolean): RunState {
    return new RunState(this, this.wired.dependents, key, primary, reasons, this.#attempts.begin(key, primary), isGone);
  }

  /** Traces and reports a run, and sets the timer that it asks for. */
  #traceAndReport(
    run: RunState,
    work: Work,
    task: () => Promise<{ result: RunResult; next?: NextRun | undefined }>,
  ): Promise<void> {
    const { key } = run;
    const attributes = () => ({
      'tender.controller': this.spec.name,
      'tender.resource': key,
      'tender.reconcile_id': run.id,
    });
    const reported = async (): Promise<void> => {
      const reportEnd = this.#reporter.started(run, work.waited);
      this.#verdicts.runStarted(this.#voter, key);
      const { result, next } = await task();
      this.#verdicts.runEnded(this.#voter, key);
      if (next) this.#triggering.schedule(key, next);
      reportEnd(result, next);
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

  async #execute(run: RunState, work: Work): Promise<RunResult> {
    const { timeout } = this.spec;
    const cancel = timeout > 0 ? systemClock.after(timeout, () => this.#timeOut(run, work)) : () => {};
    const remove = this.#timeouts.add(cancel);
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
      remove();
    }
  }

  #timeOut(run: RunState, work: Work): void {
    // The run may have been aborted before, for another reason.
    const error = new Error(`The reconciliation timed out after ${this.spec.timeout / 1000} s`);
    run.abort.abort(error);
    this.#reporter.timedOut(run, error);
    work.detach();
    // A failure here is dropped: the timeout is in the log, and the run writes its status again when it returns.
    if (this.primaries.get(run.key)) this.#reconciliation.reportTimeout(run, error).catch(() => {});
  }
}
