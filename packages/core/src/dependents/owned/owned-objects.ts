import { isWrittenBy } from '../../apply/deletion.js';
import {
  canReference,
  DEPENDENT_ANNOTATION,
  isDeletedWith,
  markOf,
  OPERATOR_LABEL,
  OWNER_LABEL,
  ownersOf,
} from '../../apply/marks.js';
import { isConflict, type ObjectWriter } from '../../apply/object-writer.js';
import type { Origin } from '../../cache/cache-view.js';
import type { Change } from '../../cache/store.js';
import type { WiredDependent } from '../../spec/wired.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import { isOfType, type ResourceType } from '../../resource/resource-type.js';
import { asError, messageOf } from '../../support/errors.js';
import { MultiMap } from '../../support/multi-map.js';
import { mapBounded } from '../../support/semaphore.js';
import { isDeletedByOthers, managedSelection } from '../managed-kind.js';
import { mappedPrimaries } from '../mapped-primaries.js';
import type { ControllerHandle } from '../controller-handle.js';
import type { Run } from '../runner.js';
import { Source } from '../source.js';
import { CONFLICT_ATTEMPTS, type ItemResult, ITEMS_AT_ONCE, report } from '../steps.js';

/** The live objects of one single or bulk dependent: indexed by owner, waking it when they change, and deleted safely. */
export class OwnedObjects {
  readonly source: Source;
  readonly #byOwner = new MultiMap();
  /** Made for this controller's primaries by a dependent that it no longer declares. */
  readonly #straysByOwner = new MultiMap();

  constructor(
    private readonly type: ResourceType,
    private readonly wired: WiredDependent,
    private readonly controller: ControllerHandle,
    private readonly mark: string,
    private readonly objectWriter: ObjectWriter,
  ) {
    this.source = new Source(controller, managedSelection(type, wired, controller), (change, origin) =>
      this.#onChange(change, origin),
    );
  }

  /** With namespaces of its own, the primary's may not be among them: each object's is checked when it is known. */
  async requireCache({ key, primary }: Run): Promise<void> {
    const { namespace } = primary.metadata;
    const { view } = this.source;
    if (namespace && !this.wired.spec.namespaces) return this.source.require(key, namespace);
    return view.informers().length > 1 && !primary.metadata.deletionTimestamp
      ? view.settled()
      : this.source.require(key, undefined);
  }

  /** Why some of the primary's objects may be missing from the cache, if `requireCache` has let that pass. */
  unlistedNamespace({ key, primary }: Run): string | undefined {
    return primary.metadata.namespace && !this.wired.spec.namespaces ? undefined : this.source.problem(key);
  }

  /** The objects whose marks say that they are this primary's. Copies are among them. */
  markedFor(run: Run): KubernetesObject[] {
    return this.source.view.getAll(this.#byOwner.get(run.key)).filter((object) => this.#belongsTo(object, run));
  }

  writtenFor(run: Run): KubernetesObject[] {
    return this.markedFor(run).filter((object) => this.isWritten(object));
  }

  isWritten(object: KubernetesObject): boolean {
    return isWrittenBy(this.controller.operator.name, object);
  }

  /** The objects that `desired` is likely to name. For a single dependent, the likeliest comes first. */
  likelyTargets(run: Run): KubernetesObject[] {
    return this.wired.spec.role === 'bulk' ? this.writtenFor(run) : this.knownObjects(run);
  }

  /** The best answer that needs no call of `desired`. It holds nothing from elsewhere that we did not write. */
  knownObjects(run: Run): KubernetesObject[] {
    const isNear = ({ metadata }: KubernetesObject): boolean =>
      metadata.namespace === undefined || metadata.namespace === run.primary.metadata.namespace;
    const objects = this.markedFor(run).filter((object) => isNear(object) || this.isWritten(object));
    if (this.wired.spec.role === 'bulk' || objects.length < 2) return objects;
    // An object of an earlier name may still be going, or be kept.
    const rank = (object: KubernetesObject): string => {
      const { deletionTimestamp, creationTimestamp } = object.metadata;
      return [this.isWritten(object), !deletionTimestamp, isNear(object)].map(Number).join('') + creationTimestamp;
    };
    return objects.sort((a, b) => rank(b).localeCompare(rank(a)));
  }

  /** Whether the object is this primary's, by another of its dependents. */
  isOfSibling(key: string, run: Run): boolean {
    const object = this.source.view.get(key);
    return object !== undefined && markOf(object) !== this.mark && this.#belongsTo(object, run);
  }

  at(key: string, run: Run): KubernetesObject | undefined {
    const object = this.source.view.get(key);
    return object && markOf(object) === this.mark && this.#belongsTo(object, run) ? object : undefined;
  }

  straysOf(run: Run): KubernetesObject[] {
    return this.source.view.getAll(this.#straysByOwner.get(run.key)).filter((each) => isDeletedWith(run.primary, each));
  }

  /** No garbage collector follows up on annotated objects, so cleanup cannot trust a cache that may lag. */
  async catchUp({ primary, signal }: Run): Promise<void> {
    const { client, caches } = this.controller.cluster;
    const labelSelector = { [OPERATOR_LABEL]: this.controller.operator.name, [OWNER_LABEL]: primary.metadata.uid };
    const places = this.source.view
      .informers()
      .filter(({ state, selection }) => state === 'synced' && !canReference(primary.metadata, selection.namespace));
    await mapBounded(places, ITEMS_AT_ONCE, async ({ selection: { namespace } }) => {
      for (const object of await client.list(this.type, { namespace, labelSelector, signal }))
        caches.observe(this.type, object);
    });
  }

  /** Gives each object to the dependent that now wants it, if one does. Gives back the others. */
  async handOver(objects: readonly KubernetesObject[], run: Run): Promise<KubernetesObject[]> {
    const unwanted: KubernetesObject[] = [];
    for (const object of objects) {
      const { metadata } = object;
      const [taker] =
        [...run.desired].find(([, kinds]) =>
          kinds.some(
            ({ type, objects: wanted }) => isOfType(type, object) && wanted.some(({ key }) => key === keyOf(metadata)),
          ),
        ) ?? [];
      if (taker === undefined) unwanted.push(object);
      else {
        const { uid, resourceVersion } = metadata;
        const patch = { metadata: { uid, resourceVersion, annotations: { [DEPENDENT_ANNOTATION]: taker } } };
        await this.controller.cluster.client.patch(this.type, metadata, patch, run);
      }
    }
    return unwanted;
  }

  delete(objects: readonly KubernetesObject[], run: Run): Promise<ItemResult[]> {
    return mapBounded(objects, ITEMS_AT_ONCE, async (object) => {
      const subject = `${this.type.kind} ${keyOf(object.metadata)}`;
      try {
        const action = (await this.#deleteOne(object, run)) ? 'deleted' : undefined;
        return report({ subject, action }, this.wired.spec.name, run, this.controller);
      } catch (error) {
        return { subject, error: asError(error) };
      }
    });
  }

  async #deleteOne(object: KubernetesObject, run: Run): Promise<boolean> {
    let live: KubernetesObject | undefined = object;
    for (let attempt = 1; ; attempt++) {
      if (!live || live.metadata.deletionTimestamp || markOf(live) !== markOf(object) || !this.#belongsTo(live, run))
        return false;
      try {
        return await this.controller.operator.deletions.deleteObject(this.type, live, run);
      } catch (error) {
        if (!isConflict(error) || attempt === CONFLICT_ATTEMPTS) throw error;
        live = await this.controller.cluster.caches.refresh(this.type, object.metadata, run.signal);
      }
    }
  }

  #belongsTo(object: KubernetesObject, { primary }: Run): boolean {
    const { uid } = primary.metadata;
    if (object.metadata.ownerReferences?.[0]?.uid === uid) return true;
    return ownersOf(object, this.controller.spec.resource).some((owner) => owner.uid === uid);
  }

  #onChange(change: Change, origin: Origin): void {
    const { key, previous, current, writerId } = change;
    const before = previous ? this.#index(previous, key, 'delete') : [];
    const after = current ? this.#index(current, key, 'add') : [];
    if (origin !== 'event' || before.length + after.length === 0) return;
    const reason = { kind: this.type.kind, secondary: change };
    // A standby would take the leader's deletions for drift.
    const isRunHere = (owner: string) => this.controller.mayRun(owner) && this.controller.primaries.get(owner);
    if (isDeletedByOthers(change) && before.some(isRunHere)) this.objectWriter.noteDeletedByOthers(key);
    for (const owner of [...before, ...after, ...this.#mapped(previous), ...this.#mapped(current)]) {
      this.controller.trigger(owner, reason, writerId);
    }
  }

  /** Gives the object's owners, if it is this dependent's. */
  #index(object: KubernetesObject, key: string, operation: 'add' | 'delete'): string[] {
    const { spec } = this.controller;
    const mark = markOf(object);
    const isOurs = mark === this.mark;
    if (!isOurs && (!mark?.startsWith(`${spec.name}/`) || this.controller.operator.isDeclared(mark))) return [];
    const owners = ownersOf(object, spec.resource).map(keyOf);
    for (const owner of owners) (isOurs ? this.#byOwner : this.#straysByOwner)[operation](owner, key);
    return isOurs ? owners : [];
  }

  #mapped(object: KubernetesObject | undefined): string[] {
    try {
      return object ? this.#map(object) : [];
    } catch (error) {
      this.controller.log.error(`${this.wired.spec.name}: ${messageOf(error)}`);
      return [];
    }
  }

  #map(object: KubernetesObject): string[] {
    const { toPrimaries } = this.wired;
    return toPrimaries ? mappedPrimaries(toPrimaries, object, this.type, this.controller.spec.resource) : [];
  }

  /** Throws if the mapper does for one of the primary's objects, so that the primary reports it. */
  checkMapper(objects: readonly KubernetesObject[]): void {
    for (const object of objects) this.#map(object);
  }
}
