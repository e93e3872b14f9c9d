import { desiredState } from '../apply/desired-state.js';
import { markOf, type Owner, ownersOf } from '../apply/marks.js';
import { isConflict, type ObjectWriter, type Plan } from '../apply/object-writer.js';
import { sharedOwnership } from '../apply/ownership.js';
import type { WiredDependent } from '../config/wired.js';
import { type KubernetesObject, keyOf, type ObjectKey, parseKey } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import { asError, TerminalError } from '../support/errors.js';
import { isObject } from '../support/json.js';
import { mapBounded } from '../support/semaphore.js';
import { claimShared } from './claim.js';
import { type Contribution, Contributions, type Member, ownerId } from './contributions.js';
import { IdleRounds } from './idle-rounds.js';
import { carryOut, requireSelected, writerFor } from './managed-kind.js';
import { readOwners } from './owner-reader.js';
import type { Host } from './runner.js';
import { CONFLICT_ATTEMPTS, type ItemResult, ITEMS_AT_ONCE } from './steps.js';

type Any = KubernetesObject;
type Owners = Map<string, Owner>;

/** Marks the writes of shared objects. It is no primary's, since every owner must hear of them. */
const CALLER = { writer: '*' };

export interface Round extends ItemResult {
  /** Many owners share a round, and only the first to see it puts its write on record. */
  isReported?: boolean;
}

/** The one writer of a shared dependent's objects, for all the controllers that declare it. */
export class SharedObjects {
  readonly members: Member[] = [];
  readonly contributions: Contributions;
  readonly mark: string;
  readonly writer: ObjectWriter;
  readonly #rounds = new Map<string, { current: Promise<Round>; next?: Promise<Round> }>();
  /** Versions known to be right for the present contributions. Spares a thousand owners a merge each. */
  readonly #settled = new Map<string, string>();
  readonly #idle = new IdleRounds();

  /** The first controller to declare the dependent lends it its options. */
  constructor(
    readonly type: ResourceType,
    private readonly wired: WiredDependent,
    private readonly host: Host,
  ) {
    this.mark = `*/${wired.spec.name}`;
    this.writer = writerFor(type, wired, host);
    this.contributions = new Contributions(type, (key) => this.unsettle(key));
  }

  /** A slash in a cluster-scoped name stays in the name, for the request to refuse. */
  targetOf(key: string): ObjectKey {
    return this.type.scope === 'Cluster' ? { name: key } : parseKey(key);
  }

  cached(key: string): Any | undefined {
    for (const { source } of this.members) {
      const object = source.view.get(key);
      if (object) return object;
    }
    return undefined;
  }

  unsettle(key: string): void {
    this.#settled.delete(key);
    this.#idle.forget(key);
  }

  /** The object's owners of the kinds that contribute, by id. */
  listedOwners(object: Any | undefined): Owners {
    const owners: Owners = new Map();
    for (const { host } of object ? this.members : []) {
      const { resource } = host.controller;
      for (const owner of ownersOf(object as Any, resource)) owners.set(ownerId(resource, keyOf(owner)), owner);
    }
    return owners;
  }

  /** Brings one object in line, in a round that begins after this call. All who wait for a round share the next. */
  sync(key: string): Promise<Round> {
    const busy = this.#rounds.get(key);
    if (busy) return (busy.next ??= busy.current.then(() => this.#begin(key)));
    return this.#begin(key);
  }

  /** The same for one of its contributors, which may make do with a recent round that wrote nothing. */
  async syncFor(owner: string, key: string): Promise<Round> {
    const round = this.#idle.newTo(owner, key) ?? (await this.sync(key));
    this.#idle.told(owner, key);
    return round;
  }

  #begin(key: string): Promise<Round> {
    const subject = `${this.type.kind} ${key}`;
    const entry: { current: Promise<Round>; next?: Promise<Round> } = {
      current: this.#round(key, subject)
        .catch((error: unknown) => ({ subject, error: asError(error), object: this.#oursAt(key) }))
        .then((round) => {
          this.#idle.end(key, round);
          if (!entry.next) this.#rounds.delete(key);
          return round;
        }),
    };
    this.#rounds.set(key, entry);
    return entry.current;
  }

  #oursAt(key: string): Any | undefined {
    const object = this.cached(key);
    return object && markOf(object) === this.mark ? object : undefined;
  }

  async #round(key: string, subject: string): Promise<Round> {
    for (const { host } of this.members) if (host.primaries.isLoading()) await host.primaries.settled();
    await this.contributions.fill();
    let live = this.cached(key);
    if (live && this.#settled.get(key) === live.metadata.resourceVersion) return { subject, object: live };
    if (live && (await this.#matchesIndex(key, live))) return { subject, object: live };
    // The result is only as recent as the object that it starts from.
    if (live === this.cached(key)) this.#idle.begin(key);
    for (let attempt = 1; ; attempt++) {
      try {
        const result = await this.#write(key, subject, live);
        // An object that is being made anew has been deleted, and must now be created.
        if (result.action !== 'deleted' || !result.waiting || attempt === CONFLICT_ATTEMPTS) return result;
      } catch (error) {
        if (!isConflict(error) || attempt === CONFLICT_ATTEMPTS) throw error;
      }
      live = await this.host.caches.refresh(this.type, this.targetOf(key));
    }
  }

  /** The cheap check, from the caches alone. Any doubt is left to the server's answers. */
  async #matchesIndex(key: string, live: Any): Promise<boolean> {
    const listed = this.listedOwners(live);
    const ids = this.contributions.contributorsTo(key).toSorted();
    if (ids.length === 0 || ids.length !== listed.size || live.metadata.deletionTimestamp) return false;
    // Set first: a contribution that changes while we merge takes it back.
    this.#settled.set(key, live.metadata.resourceVersion);
    const contributors = ids.flatMap((id) => this.contributions.get(id) ?? []);
    const matches = await this.#plan(key, live, contributors, listed).then(
      (plan) => !plan,
      () => false,
    );
    if (!matches) this.#settled.delete(key);
    return matches;
  }

  /**
   * The contributors are read after the version that the write is conditional on.
   * So a stale cache, or a second process, cannot bring back what has been revoked.
   */
  async #write(key: string, subject: string, live: Any | undefined): Promise<Round> {
    const listed = this.listedOwners(live);
    const contributors = await this.#askAgain(key, listed);
    if (contributors.length === 0) {
      if (!live || live.metadata.deletionTimestamp || !markOf(live)?.startsWith('*/')) return { subject };
      claimShared(live, { host: this.host, mark: this.mark, adopt: false });
      const isDeleted = await this.host.deletions.deleteObject(this.type, live, CALLER);
      return isDeleted ? { subject, action: 'deleted' } : { subject };
    }
    if (live) claimShared(live, { host: this.host, mark: this.mark, adopt: this.wired.spec.adopt });
    if (live?.metadata.deletionTimestamp) return { subject, waiting: `${subject} is being deleted` };
    const plan = await this.#plan(key, live, contributors, listed);
    return plan ? carryOut(plan, subject, this.writer, CALLER) : { subject, object: live };
  }

  async #plan(
    key: string,
    live: Any | undefined,
    contributors: readonly Contribution[],
    listed: Owners,
  ): Promise<Plan | undefined> {
    const target = this.targetOf(key);
    const parts = contributors.map((contributor) => contributor.parts?.get(key));
    const desired = await this.members[0]?.instance.merge(parts, target);
    if (!isObject(desired)) throw new TerminalError(`merge gave no ${this.type.kind}.`);
    const state = desiredState(this.type, desired, target);
    requireSelected(state, this.wired.spec);
    const maker = { operator: this.host.operator, mark: this.mark };
    const ownership = sharedOwnership(
      maker,
      contributors.map(({ owner }) => owner),
      target.namespace,
      [...listed.values()],
    );
    return this.writer.plan(state, live, ownership, CALLER);
  }

  /** Those who contribute to the object according to the server and a new call of `contribute`, in a fixed order. */
  async #askAgain(key: string, listed: Owners): Promise<Contribution[]> {
    const candidates = new Map<Member, Map<string, ObjectKey>>();
    for (const id of new Set([...listed.keys(), ...this.contributions.contributorsTo(key)])) {
      const known = this.contributions.get(id);
      const owner = known?.owner ?? (listed.get(id) as Owner);
      const member =
        known?.member ?? this.members.find(({ host }) => ownerId(host.controller.resource, keyOf(owner)) === id);
      if (member) candidates.set(member, (candidates.get(member) ?? new Map<string, ObjectKey>()).set(id, owner));
    }
    const contributors = new Map<string, Contribution>();
    for (const [member, owners] of candidates) {
      const objects = await readOwners(member.host, [...owners.values()]);
      await mapBounded([...owners], ITEMS_AT_ONCE, async ([id, owner]) => {
        const object = objects.get(keyOf(owner));
        const answer = object && (await this.contributions.ask(member, object));
        if (!answer) return;
        if (answer.isNews) member.host.trigger(keyOf(owner), 'its contributions changed');
        if (this.#counts(answer, key, listed.get(id)?.uid === answer.owner.uid)) contributors.set(id, answer);
      });
    }
    return [...contributors.keys()].sort().flatMap((id) => contributors.get(id) ?? []);
  }

  /** An owner whose `contribute` fails keeps the part that it has, and gains none. */
  #counts({ parts, error, owner }: Contribution, key: string, isListed: boolean): boolean {
    if (!error) return parts?.has(key) ?? false;
    if (!isListed || parts) return isListed && (parts?.has(key) ?? false);
    // Its error is not quoted: it may be another tenant's.
    throw new Error(
      `${this.type.kind} ${key} is left as it is, since the part of ${owner.kind} ${keyOf(owner)} is unknown ` +
        'while that owner fails. See its status, and mend or delete it.',
    );
  }
}
