import type { SharedDependent } from '../api/dependents.js';
import { canReference, isPaused, markOf, ownersOf } from '../apply/marks.js';
import type { Origin } from '../cache/cache-view.js';
import type { Change } from '../cache/store.js';
import type { WiredDependent } from '../config/wired.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import { backoffDelay } from '../support/backoff.js';
import { messageOf } from '../support/errors.js';
import { Relation } from '../support/multi-map.js';
import { mapBounded } from '../support/semaphore.js';
import { WorkQueue } from '../support/work-queue.js';
import { type Member, ownerId } from './contributions.js';
import { managedSelection } from './managed-kind.js';
import type { Host, Run, Runner, Step } from './runner.js';
import type { SharedObjects } from './shared-objects.js';
import { Source } from './source.js';
import { describeChange, type ItemResult, ITEMS_AT_ONCE, report, summarise } from './steps.js';

type Any = KubernetesObject;

/** One controller's side of a shared dependent: its primaries as owners. */
export class SharedRunner implements Runner, Member {
  readonly source: Source;
  readonly instance: SharedDependent<Any, Any, unknown>;
  readonly empty = Object.freeze([]);
  /** Objects to the primaries that they list as owners. */
  readonly #listing = new Relation();
  /** Objects to check though no primary asks: an owner that is gone has no reconciliation. */
  readonly #checks = new WorkQueue({ concurrency: ITEMS_AT_ONCE, run: ({ key }) => this.#check(key) });
  readonly #failedChecks = new Map<string, number>();
  #isLeading = false;

  constructor(
    private readonly objects: SharedObjects,
    private readonly wired: WiredDependent,
    readonly host: Host,
  ) {
    this.instance = wired.instance as SharedDependent<Any, Any, unknown>;
    const selection = managedSelection(objects.type, wired.spec, host);
    this.source = new Source(host, selection, (change, origin) => this.#onChange(change, origin));
    objects.members.push(this);
  }

  async reconcile(run: Run): Promise<Step> {
    const { parts, error } = await this.objects.contributions.ask(this, run.unparsed);
    if (error) return { outcome: 'failed', value: this.#listedBy(run.key), error };
    const names = [...(parts?.keys() ?? [])].sort();
    if (names.some((key) => !canReference(run.primary.metadata, this.objects.targetOf(key).namespace)))
      await run.requireFinalizer();
    const items = await this.#syncAll([...new Set([...names, ...this.#listing.leftOf(run.key)])], run);
    return summarise(
      items,
      items.slice(0, names.length).flatMap(({ object }) => object ?? []),
    );
  }

  async remove(run: Run): Promise<Step> {
    const { contributions } = this.objects;
    const earlier = contributions.get(this.#idOf(run.key))?.parts?.keys() ?? [];
    const keys = new Set([...earlier, ...this.#listing.leftOf(run.key)]);
    await contributions.ask(this, run.unparsed);
    const items = await this.#syncAll([...keys], run);
    // An object that never listed this owner, such as one with a bad name, must not hold up its deletion.
    const listed = new Set(this.#listing.leftOf(run.key).map((key) => `${this.objects.type.kind} ${key}`));
    return summarise(
      items.filter(({ subject, error }) => !error || listed.has(subject)),
      this.empty,
    );
  }

  async observe(run: Run): Promise<unknown> {
    await this.source.view.settled();
    return this.#listedBy(run.key);
  }

  onPrimaryChange({ key, previous, current }: Change, origin: Origin): void {
    const { contributions } = this.objects;
    const isSame = previous?.metadata.uid === current?.metadata.uid;
    if (previous && !isSame) contributions.forget(this.#idOf(key));
    const isLeaving = Boolean(current?.metadata.deletionTimestamp);
    const generation = current?.metadata.generation;
    const isEdited = !isSame || isLeaving || generation === undefined || generation !== previous?.metadata.generation;
    if (current && isEdited) contributions.markStale(this, key);
    if (previous && (!isSame || isLeaving) && origin !== 'dropped') {
      for (const object of this.#listing.leftOf(key)) this.#queueCheck(object);
    }
  }

  lead(signal: AbortSignal): void {
    this.#isLeading = true;
    // The garbage collector may have stripped a deleted owner while no operator ran.
    for (const [key, object] of this.source.view.entries())
      if (this.#isOurs(object)) this.#checks.add(key, 'startup', 'backlog');
    this.#checks.open();
    signal.addEventListener('abort', () => {
      this.#isLeading = false;
      this.#checks.close();
      this.#failedChecks.clear();
    });
  }

  idle(): Promise<void> {
    return this.#checks.idle();
  }

  #idOf(key: string): string {
    return ownerId(this.host.controller.resource, key);
  }

  #listedBy(primary: string): Any[] {
    return this.source.view.getAll(this.#listing.leftOf(primary));
  }

  #isOurs(object: Any | undefined): object is Any {
    return object !== undefined && markOf(object) === this.objects.mark;
  }

  #syncAll(keys: readonly string[], run: Run): Promise<ItemResult[]> {
    const id = this.#idOf(run.key);
    const parts = this.objects.contributions.get(id)?.parts;
    return mapBounded(keys, ITEMS_AT_ONCE, async (key) => {
      try {
        await this.source.require(run.key, this.objects.targetOf(key).namespace);
        run.signal.throwIfAborted();
      } catch (error) {
        return { subject: `${this.objects.type.kind} ${key}`, error: error as Error };
      }
      const round = await (parts?.has(key) ? this.objects.syncFor(id, key) : this.objects.sync(key));
      if (round.isReported && !round.fightDelay) return round;
      round.isReported = true;
      return report(round, this.wired.spec.name, run, this.host);
    });
  }

  #onChange(change: Change, origin: Origin): void {
    const { key, previous, current, writer } = change;
    const before = this.#listing.rightOf(key);
    const after = this.#isOurs(current) ? ownersOf(current, this.host.controller.resource).map(keyOf) : [];
    this.#listing.set(key, after);
    this.objects.unsettle(key);
    if (this.#isOurs(current)) this.#queueCheck(key);
    if (origin !== 'event') return;
    if (
      !current &&
      writer === undefined &&
      !previous?.metadata.deletionTimestamp &&
      this.objects.contributions.contributorsTo(key).length > 0
    ) {
      this.objects.writer.noteDeletedByOthers(key);
    }
    const reason = describeChange(this.objects.type.kind, change);
    const contributors = this.objects.contributions.contributorsTo(key).flatMap((id) => {
      const contribution = this.objects.contributions.get(id);
      return contribution?.member === this ? keyOf(contribution.owner) : [];
    });
    for (const owner of new Set([...before, ...after, ...contributors])) this.host.trigger(owner, reason);
  }

  #queueCheck(key: string): void {
    if (this.#isLeading) this.#checks.add(key, 'changed');
  }

  async #check(key: string): Promise<void> {
    const { log, metrics, controller } = this.host;
    const object = this.source.view.get(key);
    const round = object && !this.#isPaused(object) ? await this.objects.sync(key) : undefined;
    if (round?.action && !round.isReported) {
      round.isReported = true;
      metrics.writes.inc({ controller: controller.name, dependent: this.wired.spec.name, action: round.action });
      log.info(`${round.subject} ${round.action}`, { dependent: this.wired.spec.name });
    }
    if (round?.fightDelay) this.#checks.addAfter(key, round.fightDelay, 'fight');
    if (!round?.error) return void this.#failedChecks.delete(key);
    const failures = (this.#failedChecks.get(key) ?? 0) + 1;
    this.#failedChecks.set(key, failures);
    log.warn(`${round.subject}: ${messageOf(round.error)}`, { dependent: this.wired.spec.name });
    this.#checks.addAfter(key, backoffDelay(controller.retry, failures), 'retry');
  }

  /** Whether all of its owners are. */
  #isPaused(object: Any): boolean {
    const owners = [...this.objects.listedOwners(object)];
    const isPausedOwner = ([id, owner]: (typeof owners)[number]): boolean =>
      this.objects.members.some(({ host }) => {
        const primary = ownerId(host.controller.resource, keyOf(owner)) === id && host.primaries.get(keyOf(owner));
        return primary && isPaused(primary);
      });
    return owners.length > 0 && owners.every(isPausedOwner);
  }
}
