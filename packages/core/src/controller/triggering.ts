import { isPausedFor } from '../dependents/pause.js';
import type { Origin } from '../cache/cache-view.js';
import type { Change } from '../cache/store.js';
import type { ControllerHandle } from '../dependents/controller-handle.js';
import { describeReason, type TriggerReason } from '../dependents/trigger-reason.js';
import type { KeySet } from '../leadership/work-claim.js';
import type { KubernetesObject } from '../resource/object.js';
import { isObserved } from '../resource/observed.js';
import { quoteError } from '../resource/quote-error.js';
import type { WorkQueue } from '../support/work-queue.js';
import { keepsConditions } from './conditions.js';
import { isHeldBy } from './finalizers.js';
import type { NextRun } from './history.js';
import type { MissedCleanups } from './missed-cleanups.js';
import { writerIdOf } from './run/run-state.js';
import { isOnlyNewVerdict } from './status.js';

/** Decides what gets a primary reconciled. It stands between the caches and the queue, and nothing else adds to that. */
export class Triggering {
  /** Why to run primaries that wait for a list. The filter may drop the run that they get after it, but not these. */
  readonly #deferred = new Map<string, TriggerReason>();

  constructor(
    private readonly controller: ControllerHandle & Record<'willRun' | 'isListing' | 'isFinishing', KeySet>,
    private readonly queue: WorkQueue,
    private readonly missedCleanups: MissedCleanups,
  ) {}

  /** The cache of primaries has changed. */
  onPrimaryChange(change: Change, origin: Origin): void {
    const { key, previous, current } = change;
    const mayRun = this.controller.mayRun(key);
    const isOurs = mayRun || this.controller.willRun(key);
    if (origin === 'event' && (isOurs || this.controller.isFinishing(key))) this.missedCleanups.notice(change);
    if (mayRun) this.#queueMissedCleanup(key);
    if (!current || !isOurs) return;
    if (origin === 'loaded') return mayRun ? this.onPrimaryFound(key, current) : undefined;
    const before = previous?.metadata.uid === current.metadata.uid ? previous : undefined;
    const reason = this.#reasonFor(key, before, current, this.#isOwnWrite(key, change.writerId));
    if (!reason || (isFilterable(reason) && !this.#passesFilter(key, current, before))) return;
    this.#add(key, reason);
  }

  /** This replica has gained the keys, or keeps them after all. */
  onGained(keys: KeySet): void {
    for (const key of this.missedCleanups.keys()) if (keys(key)) this.#queueMissedCleanup(key);
    for (const [key, primary] of this.controller.primaries.entries()) if (keys(key)) this.onPrimaryFound(key, primary);
  }

  /** The primary is new to this replica, but not to the cluster: a cache was filled, or its key was gained. */
  onPrimaryFound(key: string, primary: KubernetesObject): void {
    const deferred = this.#deferred.get(key);
    if (deferred) this.queue.add(key, describeReason(deferred));
    this.#deferred.delete(key);
    if (!this.#getsFirstRun(key, primary)) return;
    // An edit that met a moving bucket goes ahead of the runs that will most likely change nothing.
    const isEdited = this.controller.isListing(key) && isObserved(primary) === false;
    this.queue.add(key, describeReason('startup'), isEdited ? 'change' : 'backlog');
  }

  /** A dependent, another controller or the user's code asks for a run. False if the primary cannot run here. */
  onRequest(key: string, reason: TriggerReason, writerId?: string): boolean {
    const { controller } = this;
    if (!(controller.mayRun(key) || controller.willRun(key)) || !controller.primaries.get(key)) return false;
    if (!this.#isOwnWrite(key, writerId)) this.#add(key, reason);
    return true;
  }

  /** The user's code has asked another replica for a run. */
  onForwarded(keys: string | KeySet): void {
    if (typeof keys === 'string') this.onRequest(keys, 'forwarded');
    else for (const [key] of this.controller.primaries.entries()) if (keys(key)) this.onRequest(key, 'forwarded');
  }

  /** A run has ended, and sets the timer of the next. */
  schedule(key: string, { reason, milliseconds }: NextRun): void {
    this.queue.addAfter(key, milliseconds, describeReason(reason), reason === 'resync' ? 'backlog' : 'change');
  }

  /** Whether a run is queued, or will be when a takeover's list has ended. */
  isDue(key: string): boolean {
    const waiting = this.controller.willRun(key) ? this.controller.primaries.get(key) : undefined;
    if (waiting && (this.#deferred.has(key) || this.#getsFirstRun(key, waiting))) return true;
    return this.queue.isQueued(key);
  }

  forget(key: string): void {
    this.#deferred.delete(key);
  }

  forgetAll(): void {
    this.#deferred.clear();
  }

  #getsFirstRun(key: string, primary: KubernetesObject): boolean {
    return Boolean(primary.metadata.deletionTimestamp) || this.#passesFilter(key, primary, undefined);
  }

  #queueMissedCleanup(key: string): void {
    if (this.missedCleanups.get(key)) this.queue.add(key, describeReason('cleanupMissed'));
  }

  #add(key: string, reason: TriggerReason): void {
    if (this.controller.mayRun(key)) this.queue.add(key, describeReason(reason));
    else this.#deferred.set(key, reason);
  }

  #reasonFor(
    key: string,
    before: KubernetesObject | undefined,
    now: KubernetesObject,
    isOwn: boolean,
  ): TriggerReason | undefined {
    const { spec } = this.controller;
    const { deletionTimestamp, generation } = now.metadata;
    if (deletionTimestamp && !before?.metadata.deletionTimestamp) return 'deleting';
    // Until a gained key has been listed, an edit also brings a primary that the cache lacked.
    if (!before) return generation !== 1 && this.controller.isListing(key) ? 'changed' : 'created';
    const isPaused = isPausedFor(spec, now);
    if (isPausedFor(spec, before) !== isPaused) return isPaused ? 'paused' : 'unpaused';
    if (before.metadata.generation !== generation) return { newGeneration: generation };
    if (isOwn) return undefined;
    // `kubectl replace` drops finalizers, and the next deletion would then leak.
    if (isHeldBy(spec, before) && !isHeldBy(spec, now)) return 'finalizerRemoved';
    if (spec.generationAware && hasMeaningfulGeneration(now)) return undefined;
    return keepsConditions(spec) && isOnlyNewVerdict(before, now) ? undefined : 'changed';
  }

  #isOwnWrite(key: string, writerId: string | undefined): boolean {
    return writerId !== undefined && writerId === writerIdOf(this.controller, key);
  }

  #passesFilter(resource: string, primary: KubernetesObject, previous: KubernetesObject | undefined): boolean {
    const { spec, log } = this.controller;
    try {
      return spec.filter?.(primary, previous) ?? true;
    } catch (error) {
      log.error(`The filter threw, so the event is kept: ${quoteError(spec.resource, error)}`, { resource });
      return true;
    }
  }
}

/** The user's filter may drop an ordinary change, but not a deletion, a pause or the loss of the finalizer. */
function isFilterable(reason: TriggerReason): boolean {
  return typeof reason === 'string' ? reason === 'created' || reason === 'changed' : 'newGeneration' in reason;
}

/** Pods have had a generation since Kubernetes 1.33, but their spec hardly changes: what matters is their status. */
function hasMeaningfulGeneration({ apiVersion, kind, metadata }: KubernetesObject): boolean {
  return metadata.generation !== undefined && !(apiVersion === 'v1' && kind === 'Pod');
}
