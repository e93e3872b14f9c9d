import { type DesiredState, desiredState } from '../../apply/desired-state.js';
import { asOwner, canReference } from '../../apply/marks.js';
import { isConflict, type ObjectWriter } from '../../apply/object-writer.js';
import { hasOwnership, type Ownership, ownershipPatch, soleOwnership } from '../../apply/ownership.js';
import { compact } from '../../cache/compact.js';
import type { WiredDependent } from '../../spec/wired.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import { isSecretType, type ResourceType } from '../../resource/resource-type.js';
import { bucketOf } from '../../support/buckets.js';
import { asError } from '../../support/errors.js';
import { mapBounded } from '../../support/semaphore.js';
import { Unknown } from '../../support/unknown.js';
import { type Claimant, claimAlone } from '../claim.js';
import { DesiredObjects, type Wanted } from './desired-objects.js';
import { carryOut, requireSelected, objectWriterFor, withCommonLabels } from '../managed-kind.js';
import { OwnedObjects } from './owned-objects.js';
import { Replacements } from './replacements.js';
import { addRestartKey, RestartOn } from './restart-on.js';
import type { ControllerHandle } from '../controller-handle.js';
import type { Run, Runner, RunnerHooks, Step } from '../runner.js';
import type { Source } from '../source.js';
import { CONFLICT_ATTEMPTS, type ItemResult, ITEMS_AT_ONCE, report, summarise } from '../steps.js';

/** Objects read from the server after a conflict. The cache never holds those that lack our label. */
type Reread = Map<string, KubernetesObject | undefined>;

/** `isUnseen` is set when the object could not be read, so that it may exist though the result has none. */
export type OwnedResult = ItemResult & { readonly isUnseen?: boolean };

/** Single and bulk dependents: writes what `desired` gives, and deletes the primary's other objects of this dependent. */
export class OwnedRunner implements Runner {
  readonly sources: readonly Source[];
  readonly hooks: RunnerHooks = { afterAllReady: (run) => this.#pruneStrays(run) };
  readonly #objects: OwnedObjects;
  readonly #desired: DesiredObjects;
  readonly #objectWriter: ObjectWriter;
  readonly #claimant: Claimant;
  readonly #restartOn: RestartOn | undefined;
  readonly #needsRestartKey: boolean;
  readonly #replacements: Replacements | undefined;

  constructor(
    private readonly type: ResourceType,
    private readonly wired: WiredDependent,
    private readonly controller: ControllerHandle,
    /** Changes each desired state before it is compared and sent. If it gives false, nothing is written. */
    private readonly prepare?: (state: DesiredState, live: KubernetesObject | undefined, run: Run) => Promise<boolean>,
  ) {
    const { spec } = wired;
    this.#claimant = { controller, mark: `${controller.spec.name}/${spec.name}`, adopt: spec.adopt };
    this.#objectWriter = objectWriterFor(type, wired, controller);
    this.#objects = new OwnedObjects(type, wired, controller, this.#claimant.mark, this.#objectWriter);
    this.#desired = new DesiredObjects(type, wired);
    this.#restartOn = spec.restartOn.length > 0 ? new RestartOn(spec.restartOn, controller) : undefined;
    this.#needsRestartKey =
      isSecretType(type) && controller.spec.dependents.some(({ restartOn }) => restartOn.includes(spec.name));
    this.#replacements = spec.keepChildren ? new Replacements(type, spec.name, controller) : undefined;
    this.sources = [this.#objects.source];
  }

  async reconcile(run: Run): Promise<Step> {
    await this.#objects.requireCache(run);
    const current = await this.#currentObject(run);
    if (current) return { outcome: 'unchanged', value: current };
    const reread: Reread = new Map();
    const done = new Map<string, OwnedResult>();
    const lookup = (key: string): KubernetesObject | undefined => {
      const object = this.#objectAt(key, reread);
      return object && claimAlone(object, run, this.#claimant).action === 'write' ? object : undefined;
    };
    for (let attempt = 1; ; attempt++) {
      const guess = this.#objects
        .likelyTargets(run)
        .map(({ metadata }) => lookup(keyOf(metadata)))
        .filter((object) => object !== undefined);
      let wanted = await this.#desired.ask(run, guess, lookup);
      const formers =
        this.#replacements &&
        (await this.#replacements.formersOf(
          wanted.filter(({ key }) => !this.#objectAt(key, reread)),
          run,
        ));
      if (formers?.size) wanted = await this.#desired.askWithFormers(run, guess, lookup, formers);
      run.desired.set(this.#claimant.mark, [{ type: this.type, objects: wanted }]);
      const pending = wanted.filter(({ key }) => !done.has(key));
      await mapBounded(pending, ITEMS_AT_ONCE, async (item) => {
        const result = await this.#sync(item, run, reread, attempt === CONFLICT_ATTEMPTS);
        if (result) done.set(item.key, result);
      });
      if (pending.every(({ key }) => done.has(key))) return this.#finish(wanted, done, run);
    }
  }

  get objects(): OwnedObjects {
    return this.#objects;
  }

  /**
   * For a bundle, which knows its objects beforehand and prunes them itself. `isProtected` is asked about the live
   * object too, since someone may have annotated that.
   */
  write(
    items: readonly Omit<Wanted, 'shown'>[],
    isProtected: (object: KubernetesObject) => boolean,
    run: Run,
  ): Promise<OwnedResult[]> {
    const reread: Reread = new Map();
    return mapBounded(items, ITEMS_AT_ONCE, async (item) => {
      for (let attempt = 1; ; attempt++) {
        const found = this.#objectAt(item.key, reread);
        const shown = found && claimAlone(found, run, this.#claimant).action === 'write' ? found : undefined;
        const protection = shown && isProtected(shown) ? { isKept: true, isNeverDeleted: true } : undefined;
        const result = await this.#sync({ ...item, ...protection, shown }, run, reread, attempt === CONFLICT_ATTEMPTS);
        if (!result) continue;
        const { object } = result;
        // The write itself may have removed what protected the object.
        if (!protection || item.isKept || !object || isProtected(object) || result.error) return result;
        return { ...result, object: await this.setKept(object, false, run) };
      }
    });
  }

  /** Sets whether the object outlasts its primary, and changes none of its content. */
  async setKept(object: KubernetesObject, isKept: boolean, run: Run): Promise<KubernetesObject> {
    const { metadata } = object;
    if (!isKept && !canReference(run.primary.metadata, metadata.namespace)) await run.requireFinalizer();
    const patch = ownershipPatch(object, this.#ownership(run, metadata.namespace, isKept));
    return compact(await this.controller.cluster.client.patch(this.type, metadata, patch, run), true);
  }

  async remove(run: Run, isCleanup: boolean): Promise<Step> {
    const orphaning = isCleanup && run.primary.metadata.finalizers?.includes('orphan');
    if (this.wired.spec.keepOnDeletion || orphaning) return { outcome: 'skipped', value: this.#valueOf([]) };
    await this.#objects.requireCache(run);
    if (isCleanup) await this.#objects.catchUp(run);
    // A stray is an object of a dependent that is no longer declared. Until cleanup, a renamed one may yet claim it.
    const strays = isCleanup ? this.#objects.straysOf(run) : [];
    const unwanted = [...this.#objects.markedFor(run), ...strays];
    if (unwanted.length === 0) return { outcome: 'skipped', value: this.#valueOf([]) };
    const items = await this.#objects.delete(unwanted, run);
    const left = run.isPreview ? [] : this.#objects.writtenFor(run);
    const step = summarise(items, this.#valueOf(left));
    const waiting = left[0] && `${this.type.kind} ${keyOf(left[0].metadata)} is being deleted`;
    return { ...step, outcome: step.outcome === 'unchanged' ? 'skipped' : step.outcome, waiting };
  }

  async observe(run: Run): Promise<unknown> {
    await this.#objects.requireCache(run);
    const value = this.#valueOf(this.#objects.knownObjects(run));
    const problem = this.#objects.unlistedNamespace(run);
    return problem === undefined ? value : new Unknown('partial', problem, value);
  }

  /** Deletes the objects of dependents that the controller no longer declares. */
  async #pruneStrays(run: Run): Promise<void> {
    const strays = this.#objects.straysOf(run);
    if (strays.length === 0) return;
    const { error } = summarise(await this.#objects.delete(strays, run), undefined);
    if (error) throw error;
  }

  #valueOf(objects: KubernetesObject[]): KubernetesObject[] | KubernetesObject | undefined {
    return this.wired.spec.role === 'bulk' ? objects : objects[0];
  }

  #objectAt(key: string, reread: Reread): KubernetesObject | undefined {
    return reread.has(key) ? reread.get(key) : this.#objects.source.view.get(key);
  }

  /** Only a single dependent can tell without `desired` that it has all of its objects. */
  async #currentObject(run: Run): Promise<KubernetesObject | undefined> {
    const { matcher, spec } = this.wired;
    if (typeof matcher !== 'object' || !matcher.isCurrent || spec.role === 'bulk') return undefined;
    const [only, second] = this.#objects.writtenFor(run);
    if (!only || second || only.metadata.deletionTimestamp || !this.#isOwnedAsWanted(only, run)) return undefined;
    return (await matcher.isCurrent(only, run.primary, run.context)) ? only : undefined;
  }

  /** No matcher may skip a change of ownership: the garbage collector would take an object that is now to be kept. */
  #isOwnedAsWanted(live: KubernetesObject, run: Run, isKept?: boolean): boolean {
    return this.#objects.isWritten(live) && hasOwnership(live, this.#ownership(run, live.metadata.namespace, isKept));
  }

  #ownership({ key, primary }: Run, namespace: string | undefined, isKept = this.wired.spec.keepOnDeletion): Ownership {
    const bucket = this.controller.isDivided ? bucketOf(key) : undefined;
    const maker = { operator: this.controller.operator.name, mark: this.#claimant.mark, bucket };
    return soleOwnership(maker, asOwner(primary), namespace, isKept);
  }

  /** Gives nothing if `desired` must be asked again, because the object was not what we thought. */
  async #sync(item: Wanted, run: Run, reread: Reread, isLast: boolean): Promise<OwnedResult | undefined> {
    const { key, target, shown } = item;
    const { spec } = this.wired;
    const subject = `${this.type.kind} ${key}`;
    let isUnseen = true;
    try {
      if (spec.namespaces || target.namespace !== run.primary.metadata.namespace)
        await this.#objects.source.require(run.key, target.namespace);
      isUnseen = false;
      const result = await this.#write(item, subject, run, reread).catch((error: unknown) => {
        if (isLast || !isConflict(error)) throw error;
      });
      const reported = result ? report(result, spec.name, run, this.controller) : undefined;
      const isRemade = reported?.action === 'deleted' && !isLast && !run.isPreview;
      if (this.#replacements && reported?.object) await this.#replacements.discardCopy(reported.object, run);
      if (reported && !isRemade) return reported;
      isUnseen = !shown;
      const found = await this.controller.cluster.caches.refresh(this.type, target, run.signal);
      reread.set(key, found);
      // The replacement is made from the same answer, which holds the values that the old object had generated.
      // With keepChildren, the stored copy holds them.
      return isRemade && !found && !this.#replacements
        ? await this.#sync({ ...item, shown: undefined }, run, reread, true)
        : undefined;
    } catch (error) {
      const object = shown && (this.#objects.at(key, run) ?? shown);
      return { subject, error: asError(error), object, isUnseen };
    }
  }

  async #write(
    { key, target, desired, shown, former, isNeverDeleted, isKept = this.wired.spec.keepOnDeletion }: Wanted,
    subject: string,
    run: Run,
    reread: Reread,
  ): Promise<ItemResult> {
    const { spec, matcher } = this.wired;
    const { primary } = run;
    if (isSecretType(this.type)) run.conceal(desired);
    const existing = shown ?? this.#objectAt(key, reread);
    const claim = existing && claimAlone(existing, run, this.#claimant);
    if (claim?.action === 'refuse') throw new Error(claim.reason);
    if (claim?.action === 'wait') return { subject, waiting: claim.reason };
    if (shown?.metadata.deletionTimestamp) return { subject, waiting: `${subject} is being deleted` };
    const mayAsk =
      shown && spec.role === 'bulk' && typeof matcher === 'object' && this.#isOwnedAsWanted(shown, run, isKept);
    if (mayAsk && (await matcher.isCurrent?.(shown, primary, run.context))) return { subject, object: shown };
    const state = withCommonLabels(desiredState(this.type, desired, target), spec);
    requireSelected(state, spec);
    if (this.prepare && !(await this.prepare(state, shown, run))) return { subject, object: shown };
    if (this.#needsRestartKey) addRestartKey(state, shown);
    const waiting = this.#restartOn?.annotate(state, shown ?? former, run);
    if (waiting) return { subject, waiting };
    if (shown) this.#replacements?.check(state, shown);
    if (former) await this.#replacements?.beforeCreation(state, former, run);
    if (!isKept && !canReference(primary.metadata, target.namespace)) await run.requireFinalizer();
    const ownership = this.#ownership(run, target.namespace, isKept);
    // An object that has appeared since `desired` was called makes this write, a creation, meet a conflict.
    let live = shown;
    if (live && claim?.formerController) {
      // An apply cannot remove another manager's reference, and the server refuses a second controller.
      const { client } = this.controller.cluster;
      const formerOwners = [...ownership.formerOwners, claim.formerController];
      live = await client.patch(this.type, live.metadata, ownershipPatch(live, { ...ownership, formerOwners }), run);
      if (client.isPreview) return { subject, action: 'updated', object: live };
    }
    const plan = await this.#objectWriter.plan(state, live, ownership, run, former);
    if (!plan) return { subject, object: live };
    const beforeDeletion = async (old: KubernetesObject) => this.#replacements?.beforeDeletion(state, old, run);
    return carryOut({ isNeverDeleted, beforeDeletion, ...plan }, subject, this.#objectWriter, run);
  }

  async #finish(wanted: readonly Wanted[], done: ReadonlyMap<string, OwnedResult>, run: Run): Promise<Step> {
    const { role, keepOnDeletion } = this.wired.spec;
    const items = wanted.map(({ key }) => done.get(key)).filter((item) => item !== undefined);
    const objects = items.map(({ object }) => object).filter((object) => object !== undefined);
    const unseen = items.find(({ isUnseen }) => isUnseen);
    this.#objects.checkMapper(objects);
    const keys = new Set(wanted.map(({ key }) => key));
    let extras = this.#objects.markedFor(run).filter(({ metadata }) => !keys.has(keyOf(metadata)));
    if (extras.length > 0) extras = await this.#objects.handOver(extras, run);
    // A single object of an earlier name stays until its successor exists.
    const mayDelete = !keepOnDeletion && (role === 'bulk' || objects.length > 0) && !this.#awaitsHandover(wanted, run);
    if (extras.length > 0 && mayDelete) items.push(...(await this.#objects.delete(extras, run)));
    const value = this.#valueOf(objects);
    return summarise(items, unseen ? new Unknown('partial', `${unseen.subject} cannot be read`, value) : value);
  }

  /** Two dependents may be swapping objects, and then the later one wants those that this one no longer does. */
  #awaitsHandover(wanted: readonly Wanted[], run: Run): boolean {
    return wanted.some(({ key, shown }) => !shown && this.#objects.isOfSibling(key, run));
  }
}
