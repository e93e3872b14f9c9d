import type { SharedDependent } from '../../api/dependents.js';
import { canReference, markOf, ownersOf } from '../../apply/marks.js';
import type { Origin } from '../../cache/cache-view.js';
import type { Change } from '../../cache/store.js';
import type { WiredDependent } from '../../spec/wired.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import type { ResourceType } from '../../resource/resource-type.js';
import { backoffDelay } from '../../support/backoff.js';
import { asError, messageOf } from '../../support/errors.js';
import { Relation } from '../../support/multi-map.js';
import { mapBounded } from '../../support/semaphore.js';
import { type Knowable, Unknown } from '../../support/unknown.js';
import { WorkQueue } from '../../support/work-queue.js';
import { type Member, ownerId } from './contributions.js';
import { isDeletedByOthers, managedSelection } from '../managed-kind.js';
import { Poller } from '../poller.js';
import type { ControllerHandle } from '../controller-handle.js';
import type { Run, Runner, RunnerHooks, Step } from '../runner.js';
import type { SharedObjects } from './shared-objects.js';
import { tooManyOwners } from './shared-limit.js';
import { Source } from '../source.js';
import { type ItemResult, report, summarise } from '../steps.js';

/** How many objects are synced together, and so can share one reading of their owners. Fewer are written at once. */
const BATCH = 512;
/** The poller notices only whether `contribute` fails. Parts need not be JSON, so Contributions compares them. */
const ANSWERED = 'answered';

/** One controller's side of a shared dependent: its primaries as owners. */
export class SharedRunner implements Runner, Member {
  readonly sources: readonly Source[];
  readonly resource: ResourceType;
  readonly instance: SharedDependent<KubernetesObject, KubernetesObject, unknown>;
  readonly hooks: RunnerHooks = {
    onPrimaryChange: (change, origin) => this.#onPrimaryChange(change, origin),
    forget: (key) => this.#poller?.forget(key),
    lead: (signal) => this.#lead(signal),
    idle: () => this.#checks.idle(),
  };
  readonly #source: Source;
  /** Objects to the primaries that they list as owners, whoever wrote that list. */
  readonly #listing = new Relation();
  /** Objects to sync outside any reconciliation, since an owner that is gone has none. */
  readonly #checks = new WorkQueue({ concurrency: BATCH, run: ({ key }) => this.#check(key) });
  readonly #failedChecks = new Map<string, number>();
  /** Its subjects are the primaries' keys. */
  readonly #poller: Poller<string> | undefined;
  #isLeading = false;

  constructor(
    private readonly objects: SharedObjects,
    private readonly wired: WiredDependent,
    readonly controller: ControllerHandle,
  ) {
    this.instance = wired.instance as SharedDependent<KubernetesObject, KubernetesObject, unknown>;
    this.resource = controller.spec.resource;
    const selection = managedSelection(objects.type, wired, controller);
    this.#source = new Source(controller, selection, (change, origin) => this.#onChange(change, origin));
    this.sources = [this.#source];
    objects.join(this, this.#source);
    const { name, poll: period, pollConcurrency: concurrency } = wired.spec;
    if (period === 0) return;
    this.#poller = new Poller<string>({
      period,
      concurrency,
      together: false,
      fetch: (keys) => Promise.all(keys.map((key) => this.#poll(key))),
      onChange: (key, error) => controller.trigger(key, { polled: name, failed: Boolean(error) }),
    });
  }

  async reconcile(run: Run): Promise<Step> {
    const { parts, error } = await this.objects.contributions.ask(this, run.unparsed);
    this.#poller?.track(run.key, run.key, error ? undefined : ANSWERED);
    if (error) return { outcome: 'failed', value: await this.observe(run), error };
    const names = [...(parts?.keys() ?? [])].sort();
    if (names.some((key) => !canReference(run.primary.metadata, this.objects.targetOf(key).namespace)))
      await run.requireFinalizer();
    // With namespaces of its own, each object's is checked when it is known.
    if (this.#ownNamespace(run)) await this.#source.require(run.key, this.#ownNamespace(run));
    else await this.#source.view.settled();
    const listed = new Set(this.#listedBy(run.key).map(({ metadata }) => keyOf(metadata)));
    // Other objects that list this owner are synced in the background, so that their failures do not fail its run.
    for (const key of this.#listing.leftOf(run.key)) if (!parts?.has(key) && !listed.has(key)) this.#queueCheck(key);
    const items = await this.#syncAll([...new Set([...names, ...listed])], run);
    const named = items.slice(0, names.length);
    const objects = named.flatMap(({ object }) => object ?? []);
    const unread = named.find(({ isUnread }) => isUnread);
    return summarise(items, unread ? new Unknown('failed', messageOf(unread.error), objects) : objects);
  }

  async remove(run: Run): Promise<Step> {
    const { contributions } = this.objects;
    this.#poller?.forget(run.key);
    await this.#source.require(run.key, this.#ownNamespace(run));
    const earlier = contributions.get(this.#idOf(run.key))?.parts?.keys() ?? [];
    const keys = new Set([...earlier, ...this.#listing.leftOf(run.key)]);
    await contributions.ask(this, run.unparsed);
    const items = await this.#syncAll([...keys], run);
    // An object that never listed this owner, such as one with a bad name, must not hold up its deletion.
    const listed = new Set(this.#listedBy(run.key).map(({ kind, metadata }) => `${kind} ${keyOf(metadata)}`));
    return summarise(
      items.filter(({ subject, error }) => !error || listed.has(subject)),
      [],
    );
  }

  async observe(run: Run): Promise<Knowable<KubernetesObject[]>> {
    const listed = (): KubernetesObject[] => this.#listedBy(run.key);
    return this.#source
      .require(run.key, undefined)
      .then(listed, (error: unknown) => new Unknown('failed', messageOf(error), listed()));
  }

  async #poll(key: string): Promise<string> {
    const owner = this.controller.primaries.get(key);
    const answer = owner && (await this.objects.contributions.ask(this, owner));
    if (answer?.error) throw answer.error;
    if (answer?.isNews) this.controller.trigger(key, { polled: this.wired.spec.name, failed: false });
    return ANSWERED;
  }

  #onPrimaryChange({ key, previous, current }: Change, origin: Origin): void {
    const { contributions } = this.objects;
    const isSame = previous?.metadata.uid === current?.metadata.uid;
    if (previous && !isSame) this.objects.owners.forget(this.#idOf(key));
    const isLeaving = Boolean(current?.metadata.deletionTimestamp);
    const generation = current?.metadata.generation;
    const isEdited = !isSame || isLeaving || generation === undefined || generation !== previous?.metadata.generation;
    if (current && isEdited) contributions.markStale(this, key);
    if (previous && (!isSame || isLeaving) && origin !== 'dropped') {
      for (const object of this.#listing.leftOf(key)) this.#queueCheck(object);
    }
  }

  #lead(signal: AbortSignal): void {
    this.#isLeading = true;
    this.#poller?.start(signal);
    // The garbage collector may have stripped a deleted owner while no operator ran.
    for (const [key, object] of this.#source.view.entries())
      if (this.#isOurs(object)) this.#checks.add(key, 'startup', 'backlog');
    this.#checks.open();
    signal.addEventListener('abort', () => {
      this.#isLeading = false;
      this.#checks.close();
      this.#failedChecks.clear();
    });
  }

  #idOf(key: string): string {
    return ownerId(this.resource, key);
  }

  /** Copies, and objects whose list was edited, are left out: they may be in another tenant's hands. */
  #listedBy(primary: string): KubernetesObject[] {
    return this.#source.view
      .getAll(this.#listing.leftOf(primary))
      .filter((object) => this.objects.owners.isListOurs(object));
  }

  /** The primary's namespace, unless the dependent names its own. */
  #ownNamespace({ primary }: Run): string | undefined {
    return this.wired.spec.namespaces ? undefined : primary.metadata.namespace;
  }

  #isOurs(object: KubernetesObject | undefined): object is KubernetesObject {
    return object !== undefined && markOf(object) === this.objects.mark;
  }

  #syncAll(keys: readonly string[], run: Run): Promise<(ItemResult & { readonly isUnread?: boolean })[]> {
    const id = this.#idOf(run.key);
    const parts = this.objects.contributions.get(id)?.parts;
    return mapBounded(keys, BATCH, async (key) => {
      try {
        await this.#source.require(run.key, this.objects.targetOf(key).namespace);
        run.throwIfAborted();
      } catch (error) {
        return { subject: `${this.objects.type.kind} ${key}`, error: asError(error), isUnread: true };
      }
      const result = await (parts?.has(key) ? this.objects.syncFor(id, key) : this.objects.sync(key));
      const isNews = !result.isReported || result.fightDelay;
      result.isReported = true;
      const item = isNews ? report(result, this.wired.spec.name, run, this.controller) : result;
      return result.refused?.has(id) ? { subject: result.subject, error: tooManyOwners(result.subject) } : item;
    });
  }

  #onChange(change: Change, origin: Origin): void {
    const { key, current } = change;
    const before = this.#listing.rightOf(key);
    const after = this.#isOurs(current) ? ownersOf(current, this.resource).map(keyOf) : [];
    this.#listing.set(key, after);
    this.objects.unsettle(key);
    if (this.#isOurs(current)) this.#queueCheck(key);
    if (origin !== 'event') return;
    const ids = this.objects.contributions.contributorsTo(key);
    if (isDeletedByOthers(change) && ids.length > 0) this.objects.objectWriter.noteDeletedByOthers(key);
    const reason = { kind: this.objects.type.kind, secondary: change };
    const contributors = ids.flatMap((id) => {
      const contribution = this.objects.contributions.get(id);
      return contribution?.member === this ? keyOf(contribution.owner) : [];
    });
    for (const owner of new Set([...before, ...after, ...contributors])) this.controller.trigger(owner, reason);
  }

  #queueCheck(key: string): void {
    if (this.#isLeading) this.#checks.add(key, 'changed');
  }

  async #check(key: string): Promise<void> {
    const { log, operator, spec } = this.controller;
    const object = this.#source.view.get(key);
    const result = object && !this.objects.owners.areAllPaused(object) ? await this.objects.sync(key) : undefined;
    if (result?.action && !result.isReported) {
      result.isReported = true;
      operator.metrics.writes.inc({ controller: spec.name, dependent: this.wired.spec.name, action: result.action });
      log.info(`${result.subject} ${result.action}`, { dependent: this.wired.spec.name });
    }
    if (result?.fightDelay) this.#checks.addAfter(key, result.fightDelay, 'fight');
    if (!result?.error) return void this.#failedChecks.delete(key);
    const failures = (this.#failedChecks.get(key) ?? 0) + 1;
    this.#failedChecks.set(key, failures);
    log.warn(`${result.subject}: ${messageOf(result.error)}`, { dependent: this.wired.spec.name });
    this.#checks.addAfter(key, backoffDelay(spec.retry, failures), 'retry');
  }
}
