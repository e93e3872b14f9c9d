import { isDeepStrictEqual } from 'node:util';
import { isMap } from 'node:util/types';
import type { SharedDependent } from '../../api/dependents.js';
import type { Reference } from '../../api/relations.js';
import { asOwner, type Owner } from '../../apply/marks.js';
import { isNewer } from '../../cache/store.js';
import { parseSpec } from '../../resource/define-resource.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import type { ResourceType } from '../../resource/resource-type.js';
import { withDeadline } from '../../support/deadline.js';
import { asError } from '../../support/errors.js';
import { isObject } from '../../support/json.js';
import { Relation } from '../../support/multi-map.js';
import { mapBounded } from '../../support/semaphore.js';
import type { Awaitable } from '../../support/types.js';
import { keyOfReference } from '../mapped-primaries.js';
import type { ControllerHandle } from '../controller-handle.js';

/** One controller that declares the shared dependent. */
export interface Member {
  /** The kind of its primaries. */
  readonly resource: ResourceType;
  /** Absent if the controller is switched off, and no other's instance is sure to give the same parts. */
  readonly instance: SharedDependent<KubernetesObject, KubernetesObject, unknown> | undefined;
  /** Absent if the controller is switched off. */
  readonly controller: ControllerHandle | undefined;
}

export interface Contribution {
  readonly id: string;
  readonly member: Member;
  readonly owner: Owner;
  /** By the key of the shared object. After an error: the last ones known, if any. */
  readonly parts: ReadonlyMap<string, unknown> | undefined;
  readonly error: Error | undefined;
  /** Tells which of two concurrent calls of `contribute` began later. */
  readonly askedAt: number;
}

const DEADLINE = 60_000;
const AT_ONCE = 16;

/** Sorts by kind, namespace and name. */
export function ownerId({ kind, group }: ResourceType, key: string): string {
  return `${kind}.${group} ${key}`;
}

/** Waits for what a user's method gave. Other owners wait too, so a promise gets a deadline. */
export function answerOf<T>(method: string, answer: Awaitable<T>): Awaitable<T> {
  return 'then' in Object(answer) ? withDeadline(DEADLINE, method, async () => answer) : answer;
}

function newerOf(object: KubernetesObject, cached: KubernetesObject | undefined): KubernetesObject {
  const { uid, resourceVersion } = object.metadata;
  return cached?.metadata.uid === uid && isNewer(cached.metadata.resourceVersion, resourceVersion) ? cached : object;
}

/** What each cached owner last gave, and so who may have a share in each object. */
export class Contributions {
  readonly #byOwner = new Map<string, Contribution>();
  readonly #targets = new Relation();
  /** Owners that changed in the cache and have not been asked since. */
  readonly #stale = new Map<string, { member: Member; key: string }>();
  #filling: Promise<void> | undefined;
  #asked = 0;

  constructor(
    private readonly type: ResourceType,
    /** An object's parts have changed. */
    private readonly onChanged: (target: string) => void,
  ) {}

  get(id: string): Contribution | undefined {
    return this.#byOwner.get(id);
  }

  contributorsTo(target: string): readonly string[] {
    return this.#targets.leftOf(target);
  }

  markStale(member: Member, key: string): void {
    this.#stale.set(ownerId(member.resource, key), { member, key });
  }

  forget(id: string): void {
    this.#stale.delete(id);
    for (const target of this.#targets.rightOf(id)) this.onChanged(target);
    this.#targets.set(id, []);
    this.#byOwner.delete(id);
  }

  /** Asks every owner that has changed, so that an object is written once and not once per owner. */
  async fill(): Promise<void> {
    await this.#filling;
    if (this.#stale.size === 0) return this.#filling;
    const stale = [...this.#stale.values()];
    this.#stale.clear();
    const filling = mapBounded(stale, AT_ONCE, async ({ member, key }) => {
      const owner = member.controller?.primaries.get(key);
      if (owner) await this.ask(member, owner);
    });
    this.#filling = filling.then(() => {});
    return this.#filling;
  }

  /** Calls `contribute`, and keeps the answer if the owner is one that we watch. A terminating owner gives nothing. */
  async ask(member: Member, given: KubernetesObject): Promise<Contribution & { readonly isNews: boolean }> {
    const key = keyOf(given.metadata);
    // The last to ask wins, so a run that began before an edit must not ask about the older version.
    const object = newerOf(given, member.controller?.primaries.get(key));
    const id = ownerId(member.resource, key);
    const askedAt = ++this.#asked;
    let parts: Contribution['parts'];
    let error: Error | undefined;
    try {
      parts = object.metadata.deletionTimestamp ? new Map() : await this.#partsOf(member, object);
    } catch (thrown) {
      error = asError(thrown);
    }
    const known = this.#byOwner.get(id);
    const isSame = known?.owner.uid === object.metadata.uid;
    const contribution = {
      id,
      member,
      owner: asOwner(object),
      parts: parts ?? (isSame ? known.parts : undefined),
      error,
      askedAt,
    };
    const isWatched = member.controller?.primaries.get(key)?.metadata.uid === object.metadata.uid;
    if (!isWatched || (known && known.askedAt > askedAt)) return { ...contribution, isNews: false };
    return { ...contribution, isNews: this.#keep(id, contribution, isSame ? known : undefined) };
  }

  #keep(id: string, contribution: Contribution, known: Contribution | undefined): boolean {
    const before = known?.parts;
    const after = contribution.parts;
    const targets = [...(after?.keys() ?? [])];
    const sameState = known !== undefined && Boolean(known.error) === Boolean(contribution.error);
    const changed = [...new Set([...this.#targets.rightOf(id), ...targets])].filter(
      (target) =>
        !sameState ||
        before?.has(target) !== after?.has(target) ||
        !isDeepStrictEqual(before?.get(target), after?.get(target)),
    );
    this.#byOwner.set(id, contribution);
    this.#targets.set(id, targets);
    for (const target of changed) this.onChanged(target);
    return changed.length > 0;
  }

  async #partsOf({ resource, instance }: Member, object: KubernetesObject): Promise<Map<string, unknown>> {
    if (!instance) throw new Error('its controller is switched off');
    const owner = parseSpec(resource, object) as KubernetesObject;
    const given: unknown = await answerOf('contribute', instance.contribute(owner));
    if (!isObject(given))
      throw new Error('contribute must give an object or a Map of parts by name. To give nothing, give {}.');
    const entries = isMap(given) ? [...(given as Map<Reference, unknown>)] : Object.entries(given);
    // A bad name is left for its own write to refuse, so that it spoils no other.
    return new Map(
      entries.map(([target, part]) => [keyOfReference(target, this.type, owner.metadata.namespace), part]),
    );
  }
}
