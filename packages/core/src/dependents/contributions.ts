import { isDeepStrictEqual } from 'node:util';
import { isMap } from 'node:util/types';
import type { SharedDependent } from '../api/dependents.js';
import type { Reference } from '../api/relations.js';
import { asOwner, type Owner } from '../apply/marks.js';
import { isNewer } from '../cache/store.js';
import { parseSpec } from '../resource/define-resource.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import { withDeadline } from '../support/deadline.js';
import { asError } from '../support/errors.js';
import { isObject } from '../support/json.js';
import { Relation } from '../support/multi-map.js';
import { mapBounded } from '../support/semaphore.js';
import { keyOfReference } from './mapped-primaries.js';
import type { Host } from './runner.js';
import type { Source } from './source.js';

type Any = KubernetesObject;

/** One controller that declares the shared dependent. */
export interface Member {
  readonly host: Host;
  readonly instance: SharedDependent<Any, Any, unknown>;
  readonly source: Source;
}

export interface Contribution {
  readonly member: Member;
  readonly owner: Owner;
  /** By the key of the shared object. After an error: the last ones known, if any. */
  readonly parts: ReadonlyMap<string, unknown> | undefined;
  readonly error: Error | undefined;
  /** Orders answers that overtake each other. */
  readonly askedAt: number;
}

const CONTRIBUTE_DEADLINE = 60_000;
const AT_ONCE = 16;

/** Sorts by kind, namespace and name. */
export function ownerId({ kind, group }: ResourceType, key: string): string {
  return `${kind}.${group} ${key}`;
}

function newerOf(object: Any, cached: Any | undefined): Any {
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
    this.#stale.set(ownerId(member.host.controller.resource, key), { member, key });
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
      const owner = member.host.primaries.get(key);
      if (owner) await this.ask(member, owner);
    });
    this.#filling = filling.then(() => {});
    return this.#filling;
  }

  /** Calls `contribute`, and keeps the answer if the owner is one that we watch. A terminating owner gives nothing. */
  async ask(member: Member, given: Any): Promise<Contribution & { readonly isNews: boolean }> {
    const key = keyOf(given.metadata);
    // The last to ask wins, so a run that began before an edit must not ask about the older version.
    const object = newerOf(given, member.host.primaries.get(key));
    const id = ownerId(member.host.controller.resource, key);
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
      member,
      owner: asOwner(object),
      parts: parts ?? (isSame ? known.parts : undefined),
      error,
      askedAt,
    };
    const isWatched = member.host.primaries.get(key)?.metadata.uid === object.metadata.uid;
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

  async #partsOf({ host, instance }: Member, object: Any): Promise<Map<string, unknown>> {
    const owner = parseSpec(host.controller.resource, object) as Any;
    const answer = instance.contribute(owner);
    const given: unknown =
      'then' in Object(answer) ? await withDeadline(CONTRIBUTE_DEADLINE, 'contribute', () => answer) : answer;
    if (!isObject(given))
      throw new Error('contribute must give an object or a Map of parts by name. To give nothing, give {}.');
    const entries = isMap(given) ? [...(given as Map<Reference, unknown>)] : Object.entries(given);
    // A bad name is left for its own write to refuse, so that it spoils no other.
    return new Map(
      entries.map(([target, part]) => [keyOfReference(target, this.type, owner.metadata.namespace), part]),
    );
  }
}
