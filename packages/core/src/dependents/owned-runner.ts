import type { BulkDependent, KubernetesDependent } from '../api/dependents.js';
import { desiredState, targetOf } from '../apply/desired-state.js';
import { asOwner, canReference } from '../apply/marks.js';
import { isConflict, type ObjectWriter } from '../apply/object-writer.js';
import { hasOwnership, type Ownership, soleOwnership } from '../apply/ownership.js';
import type { WiredDependent } from '../config/wired.js';
import { type Desired, type KubernetesObject, keyOf, type ObjectKey } from '../resource/object.js';
import { isSecretType, type ResourceType } from '../resource/resource-type.js';
import { asError, TerminalError } from '../support/errors.js';
import { mapBounded } from '../support/semaphore.js';
import { claimAlone, type Claimant } from './claim.js';
import { carryOut, requireSelected, writerFor } from './managed-kind.js';
import { OwnedObjects } from './owned-objects.js';
import type { Host, Run, Runner, Step } from './runner.js';
import type { Source } from './source.js';
import { CONFLICT_ATTEMPTS, type ItemResult, ITEMS_AT_ONCE, report, summarise } from './steps.js';

type Any = KubernetesObject;

interface Wanted {
  readonly key: string;
  readonly target: ObjectKey;
  readonly desired: Desired<Any>;
}

/** Objects read from the server after a conflict. The cache never holds those that lack our label. */
type Reread = Map<string, Any | undefined>;

/** Single and bulk dependents: writes what `desired` gives, and deletes the primary's other objects of this dependent. */
export class OwnedRunner implements Runner {
  readonly source: Source;
  readonly empty: unknown;
  readonly #objects: OwnedObjects;
  readonly #writer: ObjectWriter;
  readonly #claimant: Claimant;

  constructor(
    private readonly type: ResourceType,
    private readonly wired: WiredDependent,
    private readonly host: Host,
  ) {
    const { spec } = wired;
    this.empty = spec.role === 'bulk' ? Object.freeze([]) : undefined;
    this.#claimant = { host, mark: `${host.controller.name}/${spec.name}`, adopt: spec.adopt };
    this.#writer = writerFor(type, wired, host);
    this.#objects = new OwnedObjects(type, wired, host, this.#claimant.mark, this.#writer);
    this.source = this.#objects.source;
  }

  async reconcile(run: Run): Promise<Step> {
    await this.#objects.requireCache(run);
    const reread: Reread = new Map();
    const done = new Map<string, ItemResult>();
    for (let attempt = 1; ; attempt++) {
      const owned = this.#objects.of(run);
      const live = this.#valueOf(reread.size > 0 ? withReread(owned, reread) : owned);
      if (attempt === 1 && (await this.#isCurrent(owned, run))) return { outcome: 'unchanged', value: live };
      const wanted = await this.#wanted(run, live);
      const pending = wanted.filter(({ key }) => !done.has(key));
      await mapBounded(pending, ITEMS_AT_ONCE, async (item) => {
        const result = await this.#sync(item, run, reread, attempt === CONFLICT_ATTEMPTS);
        if (result) done.set(item.key, result);
      });
      if (pending.every(({ key }) => done.has(key))) return this.#finish(wanted, done, run);
    }
  }

  async remove(run: Run, isCleanup: boolean): Promise<Step> {
    const orphaning = isCleanup && run.primary.metadata.finalizers?.includes('orphan');
    if (this.wired.spec.keepOnDeletion || orphaning) return { outcome: 'skipped', value: this.empty };
    await this.#objects.requireCache(run);
    if (isCleanup) await this.#objects.catchUp(run);
    // While the primary lives, a stray may be a renamed dependent's that has yet to claim it.
    const strays = isCleanup ? this.#objects.straysOf(run) : [];
    const items = await this.#objects.delete([...this.#objects.of(run), ...strays], run);
    const left = this.host.client.isPreview ? [] : this.#objects.of(run);
    const step = summarise(items, this.#valueOf(left));
    const waiting = left[0] && `${this.type.kind} ${keyOf(left[0].metadata)} is being deleted`;
    return { ...step, outcome: step.outcome === 'unchanged' ? 'skipped' : step.outcome, waiting };
  }

  async observe(run: Run): Promise<unknown> {
    await this.#objects.requireCache(run);
    return this.#valueOf(this.#objects.of(run));
  }

  async pruneStrays(run: Run): Promise<void> {
    const strays = this.#objects.straysOf(run);
    if (strays.length === 0) return;
    const { error } = summarise(await this.#objects.delete(strays, run), undefined);
    if (error) throw error;
  }

  #valueOf(objects: Any[]): Any[] | Any | undefined {
    if (this.wired.spec.role === 'bulk') return objects;
    if (objects.length < 2) return objects[0];
    // An object of an earlier name may still be going.
    const age = ({ metadata }: Any): string => (metadata.deletionTimestamp ? '' : (metadata.creationTimestamp ?? ''));
    return objects.reduce((newest, object) => (age(object) > age(newest) ? object : newest));
  }

  /** Only a single dependent can tell without `desired` that it has all of its objects. */
  async #isCurrent(owned: readonly Any[], run: Run): Promise<boolean> {
    const { matcher, spec } = this.wired;
    const [only] = owned;
    if (typeof matcher !== 'object' || !matcher.isCurrent || spec.role === 'bulk' || owned.length !== 1) return false;
    if (!only || only.metadata.deletionTimestamp || !this.#isTied(only, run)) return false;
    return matcher.isCurrent(only, run.primary, run.context);
  }

  /** No matcher may skip a change of ownership: the garbage collector would take an object that is now to be kept. */
  #isTied(live: Any, run: Run): boolean {
    return hasOwnership(live, this.#ownership(run, live.metadata.namespace));
  }

  #ownership({ primary }: Run, namespace: string | undefined): Ownership {
    const maker = { operator: this.host.operator, mark: this.#claimant.mark };
    return soleOwnership(maker, asOwner(primary), namespace, this.wired.spec.keepOnDeletion);
  }

  async #wanted({ primary, context }: Run, live: Any[] | Any | undefined): Promise<Wanted[]> {
    const place = (desired: Desired<Any>, fallback: Partial<ObjectKey>): Wanted => {
      const target = targetOf(this.type, desired, fallback);
      return { key: keyOf(target), target, desired };
    };
    if (!Array.isArray(live)) {
      const single = this.wired.instance as KubernetesDependent<Any, Any>;
      return [place(await single.desired(primary, context, live), primary.metadata)];
    }
    const all: unknown = await (this.wired.instance as BulkDependent<Any, Any>).desired(primary, context, live);
    if (!Array.isArray(all))
      throw new TerminalError('desired must give a list. To have no objects, give an empty one.');
    const wanted = all.map((desired: Desired<Any>) => place(desired, { namespace: primary.metadata.namespace }));
    const seen = new Set<string>();
    const twice = wanted.find(({ key }) => seen.size === seen.add(key).size);
    if (twice) throw new TerminalError(`desired gives ${this.type.kind} ${twice.key} twice.`);
    return wanted;
  }

  /** Gives nothing if `desired` must be asked again, because the object was not what we thought. */
  async #sync(item: Wanted, run: Run, reread: Reread, isLast: boolean): Promise<ItemResult | undefined> {
    const subject = `${this.type.kind} ${item.key}`;
    try {
      const result = await this.#write(item, subject, run, reread).catch((error: unknown) => {
        if (isLast || !isConflict(error)) throw error;
      });
      const reported = result ? report(result, this.wired.spec.name, run, this.host) : undefined;
      const isRemade = reported?.action === 'deleted' && !isLast && !this.host.client.isPreview;
      if (reported && !isRemade) return reported;
      reread.set(item.key, await this.host.caches.refresh(this.type, item.target, run.signal));
      return undefined;
    } catch (error) {
      return { subject, error: asError(error), object: this.#objects.at(item.key, run) };
    }
  }

  async #write({ key, target, desired }: Wanted, subject: string, run: Run, reread: Reread): Promise<ItemResult> {
    const { spec, matcher } = this.wired;
    const { primary } = run;
    if (isSecretType(this.type)) run.conceal(desired);
    if (spec.namespaces || target.namespace !== primary.metadata.namespace)
      await this.source.require(run.key, target.namespace);
    const live = reread.has(key) ? reread.get(key) : this.source.view.get(key);
    if (live) {
      const waiting = claimAlone(live, primary, this.#claimant);
      if (waiting) return { subject, waiting };
      if (live.metadata.deletionTimestamp) return { subject, waiting: `${subject} is being deleted` };
      const mayAsk = spec.role === 'bulk' && typeof matcher === 'object' && this.#isTied(live, run);
      if (mayAsk && (await matcher.isCurrent?.(live, primary, run.context))) return { subject, object: live };
    }
    const state = desiredState(this.type, desired, target);
    requireSelected(state, spec);
    if (!spec.keepOnDeletion && !canReference(primary.metadata, target.namespace)) await run.requireFinalizer();
    const plan = await this.#writer.plan(state, live, this.#ownership(run, target.namespace), run);
    return plan ? carryOut(plan, subject, this.#writer, run) : { subject, object: live };
  }

  async #finish(wanted: readonly Wanted[], done: ReadonlyMap<string, ItemResult>, run: Run): Promise<Step> {
    const { role, keepOnDeletion } = this.wired.spec;
    const items = wanted.flatMap(({ key }) => done.get(key) ?? []);
    const objects = items.flatMap(({ object }) => object ?? []);
    this.#objects.checkMapper(objects);
    // A single object of an earlier name stays until its successor exists.
    if (!keepOnDeletion && (role === 'bulk' || objects.length > 0)) {
      const keys = new Set(wanted.map(({ key }) => key));
      const extras = this.#objects.of(run).filter(({ metadata }) => !keys.has(keyOf(metadata)));
      if (extras.length > 0) items.push(...(await this.#objects.delete(extras, run)));
    }
    return summarise(items, this.#valueOf(objects));
  }
}

/** Lets `desired` see an object that it is about to adopt, or whose label was removed. */
function withReread(owned: readonly Any[], reread: Reread): Any[] {
  const others = owned.filter(({ metadata }) => !reread.has(keyOf(metadata)));
  return [...others, ...[...reread.values()].filter((object) => object !== undefined)];
}
