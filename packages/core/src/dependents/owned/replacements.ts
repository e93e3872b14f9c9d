import { isWrittenBy } from '../../apply/deletion.js';
import type { DesiredState } from '../../apply/desired-state.js';
import { asOwner, canReference, DEPENDENT_ANNOTATION, referenceTo } from '../../apply/marks.js';
import { compact } from '../../cache/compact.js';
import { ControllerRevision } from '../../resource/built-in.js';
import { keyOf, type KubernetesObject, type ObjectKey, specOf } from '../../resource/object.js';
import type { ResourceType } from '../../resource/resource-type.js';
import { TerminalError } from '../../support/errors.js';
import { digest, jsonEqual, type JsonObject } from '../../support/json.js';
import { RecentMap } from '../../support/recent-map.js';
import { mapBounded } from '../../support/semaphore.js';
import type { ControllerHandle } from '../controller-handle.js';
import type { Run } from '../runner.js';
import { ITEMS_AT_ONCE } from '../steps.js';
import { claimsToGrow, grow, isStatefulSet, refuseNewTemplates, refuseShrinking } from './claim-growth.js';

const MOST_REMEMBERED = 10_000;

/**
 * The steps around `recreate: { keepChildren: true }`. The garbage collector lets the old object go only later, so
 * a copy of it is stored in a ControllerRevision until its replacement exists. That keeps its generated values.
 */
export class Replacements {
  /** The keys of the objects that are known to have no stored copy. */
  readonly #withoutCopy = new RecentMap<true>(MOST_REMEMBERED);
  readonly #mark: string;

  constructor(
    private readonly type: ResourceType,
    private readonly dependent: string,
    private readonly controller: ControllerHandle,
  ) {
    this.#mark = `${controller.spec.name}/${dependent}`;
  }

  /** Throws if no replacement could have the desired state. */
  check(state: DesiredState, live: KubernetesObject): void {
    if (isStatefulSet(this.type)) refuseShrinking(state, live);
  }

  /** Each step can be repeated, and the live object differs from the desired one until all are done. */
  async beforeDeletion(state: DesiredState, live: KubernetesObject, run: Run): Promise<void> {
    const { client } = this.controller.cluster;
    const { selector } = specOf(live);
    if (!jsonEqual(specOf(state)['selector'] ?? selector, selector)) {
      throw new TerminalError(
        `${this.type.kind} ${keyOf(live.metadata)} cannot keep its Pods with another spec.selector. ` +
          'Give the old selector, or delete it by hand.',
      );
    }
    if (isStatefulSet(this.type)) {
      refuseNewTemplates(state, live);
      await grow(client, await claimsToGrow(client, state, live, run), this.dependent, run);
    }
    if (!client.isPreview) await this.#store(live, run);
  }

  /** The size may have been raised again since the deletion. An unbound claim may wait for its Pod, so it is left. */
  async beforeCreation(state: DesiredState, former: KubernetesObject, run: Run): Promise<void> {
    if (!isStatefulSet(this.type)) return;
    const { client } = this.controller.cluster;
    const growths = await claimsToGrow(client, state, former, run);
    const bound = growths.filter(({ claim }) => claim.status?.phase === 'Bound');
    await grow(client, bound, this.dependent, run);
  }

  /** The objects that we deleted from these places and have not yet replaced, by key. */
  async formersOf(absent: readonly { readonly target: ObjectKey }[], run: Run): Promise<Map<string, KubernetesObject>> {
    const formers = new Map<string, KubernetesObject>();
    await mapBounded(absent, ITEMS_AT_ONCE, async ({ target }) => {
      const copy = await this.#read(target, run);
      if (copy) this.#withoutCopy.delete(keyOf(target));
      else this.#withoutCopy.set(keyOf(target), true);
      if (copy && isWrittenBy(this.controller.operator.name, copy))
        formers.set(keyOf(target), copy.data as KubernetesObject);
    });
    return formers;
  }

  /** Deletes the copy of an object that exists. Each process looks once, since a crash may have left one. */
  async discardCopy({ metadata }: KubernetesObject, run: Run): Promise<void> {
    if (this.#withoutCopy.get(keyOf(metadata)) || run.unknownInput || run.isPreview) return;
    const copy = await this.#read(metadata, run);
    if (copy) await this.controller.operator.deletions.deleteObject(ControllerRevision, copy, run);
    this.#withoutCopy.set(keyOf(metadata), true);
  }

  async #store(live: KubernetesObject, run: Run): Promise<void> {
    const { cluster, operator } = this.controller;
    this.#withoutCopy.delete(keyOf(live.metadata));
    const key = this.#keyOfCopy(live.metadata, run);
    // A ControllerRevision's data cannot change.
    const outdated = await this.#read(live.metadata, run);
    if (outdated && !(await operator.deletions.deleteObject(ControllerRevision, outdated, run)))
      throw new Error(
        `ControllerRevision ${keyOf(key)} was not made by this operator, which needs its name. Delete it.`,
      );
    const owner = asOwner(run.primary);
    const ownerReferences = canReference(owner, key.namespace) ? [referenceTo(owner, false)] : [];
    const metadata = { ...key, ownerReferences, annotations: { [DEPENDENT_ANNOTATION]: this.#mark } };
    const { status: _, ...data } = live as KubernetesObject & JsonObject;
    await cluster.client.apply(ControllerRevision, { metadata, revision: 1, data }, run);
  }

  async #read(target: ObjectKey, run: Run): Promise<ControllerRevision | undefined> {
    const copy = await this.controller.cluster.client.get(ControllerRevision, this.#keyOfCopy(target, run), run);
    return copy && compact(copy, true);
  }

  /** The name follows the primary's uid, so that a later primary of the same name inherits nothing. */
  #keyOfCopy({ namespace, name }: ObjectKey, { primary }: Run): ObjectKey {
    return { namespace, name: `replacing-${digest(`${primary.metadata.uid} ${this.type.kind} ${name}`)}` };
  }
}
