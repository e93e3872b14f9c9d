import type { DesiredState } from '../../apply/desired-state.js';
import { doneAnnotation, ONCE_ANNOTATION, TTL_ANNOTATION } from '../../apply/marks.js';
import { compact } from '../../cache/compact.js';
import type { Change } from '../../cache/store.js';
import { holds } from '../../readiness/conditions.js';
import { isReady, whyNotReady } from '../../readiness/is-ready.js';
import { readinessFrom } from '../../readiness/ready-when.js';
import { Job } from '../../resource/built-in.js';
import { describeObject, keyOf, type KubernetesObject, statusOf } from '../../resource/object.js';
import { isOfType, type ResourceType } from '../../resource/resource-type.js';
import type { WiredDependent } from '../../spec/wired.js';
import { TerminalError } from '../../support/errors.js';
import { digest, isObject } from '../../support/json.js';
import { knownPart, Unknown } from '../../support/unknown.js';
import type { ControllerHandle } from '../controller-handle.js';
import type { Run, Runner, RunnerHooks, Step } from '../runner.js';
import type { Source } from '../source.js';
import { OwnedRunner } from './owned-runner.js';

const SOON = 100;

/**
 * A single dependent with `once`: creates its object, records on the primary that the object has finished, and does
 * not create it again. Each value that the option's function gives is a round of its own.
 */
export class OnceRunner implements Runner {
  readonly sources: readonly Source[];
  readonly hooks: RunnerHooks;
  readonly #owned: OwnedRunner;
  readonly #annotation: string;

  constructor(
    private readonly type: ResourceType,
    private readonly wired: WiredDependent,
    private readonly controller: ControllerHandle,
  ) {
    const createOnly = { ...wired, spec: { ...wired.spec, createOnly: true } };
    this.#owned = new OwnedRunner(type, createOnly, controller, (state, live, run) => this.#prepare(state, live, run));
    this.#annotation = doneAnnotation(controller.spec.name, wired.spec.name);
    this.sources = this.#owned.sources;
    this.hooks = { ...this.#owned.hooks, onPrimaryChange: (change) => this.#onPrimaryChange(change) };
  }

  async reconcile(run: Run): Promise<Step> {
    const round = this.#roundOf(run);
    const existing = knownPart(await this.#owned.observe(run)) as KubernetesObject | undefined;
    // Another process may have recorded it, and the cache may not show that yet.
    if ((await this.#isRecorded(run, false)) || (!existing && (await this.#isRecorded(run, true))))
      return this.#keepFinished(existing, run);

    const recorded = await this.#recordedRound(run, false);
    const isOfOtherRound = (object: KubernetesObject) => (markedRound(object) ?? recorded ?? round) !== round;
    if (existing && isOfOtherRound(existing)) {
      const isOver = hasFailed(existing) || (await this.#readiness(existing, run)).ready;
      if (!isOver) return { outcome: 'skipped', value: existing, waiting: ofEarlierRound(existing, 'has not ended') };
      const removal = await this.#owned.remove(run, false);
      if (removal.error || removal.waiting) return removal;
      if (run.isPreview) return { ...removal, waiting: 'it is being made anew' };
    }
    const step = await this.#owned.reconcile(run);
    if (step.error || step.waiting || step.value instanceof Unknown) return step;
    let object = step.value as KubernetesObject;
    if (isOfOtherRound(object)) {
      // It has just been taken back, so the next reconciliation may delete it.
      const isTakenBack = step.outcome === 'updated';
      if (isTakenBack) run.wakeAfter(SOON);
      return {
        ...step,
        waiting: ofEarlierRound(object, isTakenBack ? 'is to be replaced' : 'must be deleted by hand'),
      };
    }
    if (!markedRound(object)) object = await this.#markRound(object, round, run);
    const { ready, reason } = await this.#readiness(object, run);
    if (!ready && hasFailed(object)) {
      const error = new TerminalError(`${whyNotReady(object)}. Delete it to run it again.`);
      return { outcome: 'failed', value: object, error };
    }
    if (!ready) return { ...step, waiting: reason ?? 'it has not finished' };
    await run.annotate(this.#annotation, () => this.#recordOf(run));
    return { ...step, value: await this.#releaseTtl(object, run) };
  }

  remove(run: Run, isCleanup: boolean): Promise<Step> {
    return this.#owned.remove(run, isCleanup);
  }

  observe(run: Run): Promise<unknown> {
    return this.#owned.observe(run);
  }

  /**
   * Takes a finished object back after a restore, so that it still goes with its primary. That needs its name from
   * `desired`, which may rightly fail now that the work is done, so a failure leaves the object as it is.
   */
  async #keepFinished(existing: KubernetesObject | undefined, run: Run): Promise<Step> {
    const step = await this.#owned.reconcile(run).catch(() => undefined);
    const isTaken = step?.value && !step.error && !(step.value instanceof Unknown);
    const object = isTaken ? (step.value as KubernetesObject) : existing;
    const round = this.#roundOf(run);
    const isOfThisRound = object && (markedRound(object) ?? round) === round;
    return {
      outcome: isTaken ? step.outcome : 'unchanged',
      value: isOfThisRound ? await this.#releaseTtl(object, run) : object,
    };
  }

  async #isRecorded(run: Run, fresh: boolean): Promise<boolean> {
    return (await this.#recordedRound(run, fresh)) === this.#roundOf(run);
  }

  /** The round that finished last. An object with no mark counts as that one's, since it may be what was recorded. */
  async #recordedRound(run: Run, fresh: boolean): Promise<string | undefined> {
    const record = (await run.storedPrimary(fresh)).metadata.annotations?.[this.#annotation];
    return record?.startsWith(`${run.key} `) ? asRound(record.slice(run.key.length + 1)) : undefined;
  }

  /** An adopted object counts for the value that it was found with, and for no later one. */
  #markRound(object: KubernetesObject, round: string, run: Run): Promise<KubernetesObject> {
    return this.#patch(object, { [ONCE_ANNOTATION]: round }, undefined, run);
  }

  async #patch(object: KubernetesObject, annotations: object, spec: object | undefined, run: Run) {
    const patch = { metadata: { uid: object.metadata.uid, annotations }, spec };
    const patched = await this.controller.cluster.client.patch(this.type, object.metadata, patch, run);
    run.record({ dependent: this.wired.spec.name, action: 'updated', object: describeObject(object) });
    return compact(patched, true);
  }

  /** The record names its primary, so that a copy under another name does its own work. */
  #recordOf(run: Run): string {
    return `${run.key} ${this.#roundOf(run)}`;
  }

  #roundOf({ primary }: Run): string {
    const { once } = this.wired.spec;
    return digest(JSON.stringify(typeof once === 'function' ? (once(primary) ?? null) : null));
  }

  async #readiness(object: KubernetesObject, { primary, context }: Run): Promise<{ ready: boolean; reason?: string }> {
    const readyWhen: NonNullable<WiredDependent['spec']['readyWhen']> =
      this.wired.spec.readyWhen ?? (isReady as (value: unknown) => boolean);
    return readinessFrom(await readyWhen(object, primary, context), readyWhen, object);
  }

  async #prepare(state: DesiredState, live: KubernetesObject | undefined, run: Run): Promise<boolean> {
    if (!live && (await this.#isRecorded(run, false))) return false;
    const annotations = (state.metadata.annotations ??= {});
    annotations[ONCE_ANNOTATION] = this.#roundOf(run);
    // A Job's TTL is held back until its success is recorded, or the Job could finish and go while no operator runs.
    const { spec } = state;
    if (isOfType(Job, this.type) && isObject(spec) && typeof spec['ttlSecondsAfterFinished'] === 'number') {
      annotations[TTL_ANNOTATION] = String(spec['ttlSecondsAfterFinished']);
      delete spec['ttlSecondsAfterFinished'];
    }
    return true;
  }

  async #releaseTtl(object: KubernetesObject, run: Run): Promise<KubernetesObject> {
    const { metadata } = object;
    const ttl = metadata.annotations?.[TTL_ANNOTATION] ?? '';
    if (!/^\d{1,10}$/.test(ttl) || !isOfType(Job, object) || metadata.deletionTimestamp) return object;
    return this.#patch(object, { [TTL_ANNOTATION]: null }, { ttlSecondsAfterFinished: Number(ttl) }, run);
  }

  /** Removing the record asks for another run, though it brings no new generation. */
  #onPrimaryChange({ key, previous, current }: Change): void {
    const [before, after] = [previous, current].map((primary) => primary?.metadata.annotations?.[this.#annotation]);
    if (current && before !== undefined && after === undefined) this.controller.trigger(key, 'changed');
  }
}

function markedRound({ metadata }: KubernetesObject): string | undefined {
  return asRound(metadata.annotations?.[ONCE_ANNOTATION] ?? '');
}

function asRound(text: string): string | undefined {
  return /^[0-9a-f]{20}$/.test(text) ? text : undefined;
}

function hasFailed(object: KubernetesObject): boolean {
  return holds(object, 'Failed') !== undefined || statusOf(object)['phase'] === 'Failed';
}

function ofEarlierRound({ kind, metadata }: KubernetesObject, state: string): string {
  return `${kind} ${keyOf(metadata)} is for an earlier value of once, and ${state}`;
}
