import { inspect } from 'node:util';
import { isWrittenBy } from '../../apply/deletion.js';
import { desiredState } from '../../apply/desired-state.js';
import { markOf } from '../../apply/marks.js';
import { isConflict, type ObjectWriter, type Plan } from '../../apply/object-writer.js';
import { isMadeBy, type Ownership, ownershipPatch, sharedOwnership } from '../../apply/ownership.js';
import type { ControllerSpec } from '../../spec/specs.js';
import type { WiredDependent } from '../../spec/wired.js';
import { type KubernetesObject, type ObjectKey, parseKey } from '../../resource/object.js';
import type { ResourceType } from '../../resource/resource-type.js';
import { asError, TerminalError } from '../../support/errors.js';
import { digest, isObject } from '../../support/json.js';
import { Semaphore } from '../../support/semaphore.js';
import { claimShared } from '../claim.js';
import { answerOf, type Contribution, Contributions, type Member } from './contributions.js';
import { ReusableResults } from './reusable-results.js';
import { carryOut, requireSelected, objectWriterFor, withCommonLabels } from '../managed-kind.js';
import type { ControllerHandle } from '../controller-handle.js';
import { admitOwners } from './shared-limit.js';
import { type Answers, type Listed, type Live, SharedOwners } from './shared-owners.js';
import type { Source } from '../source.js';
import { CONFLICT_ATTEMPTS, type ItemResult } from '../steps.js';

/** Marks the writes of shared objects. It is no primary's, since every owner must hear of them. */
const CALLER = { writerId: '*' };
const OBJECTS_AT_ONCE = 32;
/** Parts can be any values, so JSON cannot describe them. */
const IN_FULL = { depth: null, maxArrayLength: null, maxStringLength: null };
const UNLISTED = 'no owner wants it, and it has no list of owners that this operator wrote';

/** The result of one sync, which is an attempt to bring an object in line with all of its owners. */
export interface SyncResult extends ItemResult {
  /** The ids of the owners that the object has no room to list. Their parts are left out. */
  readonly refused?: ReadonlySet<string> | undefined;
  /** Many owners get the same result. The first to see it sets this, so that its write is recorded once. */
  isReported?: boolean;
}

/** Writes a shared dependent's objects, for all the controllers that declare it. */
export class SharedObjects {
  readonly contributions: Contributions;
  readonly owners: SharedOwners;
  readonly mark: string;
  readonly objectWriter: ObjectWriter;
  readonly #sources: Source[] = [];
  readonly #syncs = new Map<string, { current: Promise<SyncResult>; next?: Promise<SyncResult> }>();
  /** Versions known to be right for the present contributions. Spares a thousand owners a merge each. */
  readonly #settled = new Map<string, { readonly version: string; readonly refused: SyncResult['refused'] }>();
  readonly #reusable = new ReusableResults<SyncResult>();
  readonly #slots = new Semaphore(OBJECTS_AT_ONCE);

  /** The first controller to declare the dependent supplies its options. */
  constructor(
    readonly type: ResourceType,
    private readonly wired: WiredDependent,
    private readonly controller: ControllerHandle,
    switchedOff: readonly ControllerSpec[],
  ) {
    this.mark = `*/${wired.spec.name}`;
    this.objectWriter = objectWriterFor(type, wired, controller);
    this.contributions = new Contributions(type, (key) => this.unsettle(key));
    this.owners = new SharedOwners(wired, controller, this.contributions, switchedOff);
  }

  join(member: Member, source: Source): void {
    this.owners.join(member);
    this.#sources.push(source);
  }

  /** A slash in a cluster-scoped name stays in the name, for the request to refuse. */
  targetOf(key: string): ObjectKey {
    return this.type.scope === 'Cluster' ? { name: key } : parseKey(key);
  }

  cached(key: string): KubernetesObject | undefined {
    for (const { view } of this.#sources) {
      const object = view.get(key);
      if (object) return object;
    }
    return undefined;
  }

  unsettle(key: string): void {
    this.#settled.delete(key);
    this.#reusable.forget(key);
  }

  /** Syncs one object, beginning after this call. Callers that arrive during a sync all share the next one. */
  sync(key: string): Promise<SyncResult> {
    const busy = this.#syncs.get(key);
    if (busy) return (busy.next ??= busy.current.then(() => this.#begin(key)));
    return this.#begin(key);
  }

  /** Like `sync`, but an owner may be given the result of a recent sync that wrote nothing. */
  async syncFor(owner: string, key: string): Promise<SyncResult> {
    const result = this.#reusable.unseenBy(owner, key) ?? (await this.sync(key));
    this.#reusable.markSeen(owner, key);
    return result;
  }

  #begin(key: string): Promise<SyncResult> {
    const subject = `${this.type.kind} ${key}`;
    const entry: { current: Promise<SyncResult>; next?: Promise<SyncResult> } = {
      current: this.#syncOnce(key, subject)
        .catch((error: unknown) => ({ subject, error: asError(error), object: this.#oursAt(key) }))
        .then((result) => {
          this.#reusable.end(key, result);
          if (!entry.next) this.#syncs.delete(key);
          if (this.#syncs.size === 0) this.owners.forgetReadings();
          return result;
        }),
    };
    this.#syncs.set(key, entry);
    return entry.current;
  }

  #oursAt(key: string): KubernetesObject | undefined {
    const object = this.cached(key);
    return object && markOf(object) === this.mark ? object : undefined;
  }

  async #syncOnce(key: string, subject: string): Promise<SyncResult> {
    await this.owners.loaded();
    await this.contributions.fill();
    let live = this.cached(key);
    let seenAt = this.owners.now();
    const settled = this.#settled.get(key);
    if (live && settled?.version === live.metadata.resourceVersion)
      return { subject, object: live, refused: settled.refused };
    // While this waits behind earlier writes, more objects note their versions, and one reading then serves them all.
    const match = await this.#slots.run(() => this.#matchWithIndex(key, subject, live));
    if (match) return match;
    // The result is only as recent as the object that it starts from.
    if (live === this.cached(key)) this.#reusable.begin(key);
    for (let attempt = 1; ; attempt++) {
      try {
        const result = await this.#readAndWrite(key, subject, live, seenAt);
        // An object that is being made anew has been deleted, and must now be created.
        if (result.action !== 'deleted' || !result.waiting || attempt === CONFLICT_ATTEMPTS) return result;
      } catch (error) {
        if (!isConflict(error) || attempt === CONFLICT_ATTEMPTS) throw error;
      }
      live = await this.#slots.run(() => this.controller.cluster.caches.refresh(this.type, this.targetOf(key)));
      seenAt = this.owners.now();
    }
  }

  /** The cheap check, from the caches alone. It gives nothing on any doubt, which the server's answers then settle. */
  async #matchWithIndex(key: string, subject: string, live: Live): Promise<SyncResult | undefined> {
    if (!live || live.metadata.deletionTimestamp) return undefined;
    const listed = this.owners.listedOn(live);
    const ids = this.contributions.contributorsTo(key).toSorted();
    const contributors = ids.flatMap((id) => this.contributions.get(id) ?? []);
    const { admitted, refused } = admitOwners(contributors, listed, this.targetOf(key), live);
    if (admitted.length === 0 || admitted.length !== listed.size) return undefined;
    // This is set before the merge, so that a contribution that changes meanwhile clears it.
    this.#settled.set(key, { version: live.metadata.resourceVersion, refused });
    const matches = await this.#plan(key, live, admitted, listed).then(
      (plan) => !plan,
      () => false,
    );
    if (matches) return { subject, object: live, refused };
    this.#settled.delete(key);
    return undefined;
  }

  /**
   * The owners are read after `seenAt`, when we saw the version that the write is conditional on.
   * So a stale cache, or a second process, cannot bring back what has been revoked.
   */
  async #readAndWrite(key: string, subject: string, live: Live, seenAt: number): Promise<SyncResult> {
    // Someone else's list of owners is no reason to read them.
    const isForeign = live && !isWrittenBy(this.controller.operator.name, live);
    if (isForeign && this.contributions.contributorsTo(key).length === 0)
      return this.#leaveAlone(subject, live, 'no owner wants it, and this operator did not write it');
    const listed = this.owners.listedOn(live);
    const ask = (): Promise<Answers> => this.owners.ask(key, subject, live, listed, seenAt);
    // A slow owner must not hold a slot. The second call reuses the reading, and adds what has been learnt since.
    await ask();
    return this.#slots.run(async () => this.#write(key, subject, live, listed, await ask()));
  }

  async #write(key: string, subject: string, live: Live, listed: Listed, answers: Answers): Promise<SyncResult> {
    const { contributors } = answers;
    if (contributors.length === 0) return live ? this.#remove(subject, live, listed, answers) : { subject };
    if (live && !this.#wasOwnedBy(contributors, live, listed))
      claimShared(live, { controller: this.controller, mark: this.mark, adopt: this.wired.spec.adopt });
    if (live?.metadata.deletionTimestamp) return { subject, waiting: `${subject} is being deleted` };
    const { admitted, refused } = admitOwners(contributors, listed, this.targetOf(key), live);
    if (admitted.length === 0) return { subject, refused };
    const plan = await this.#plan(key, live, admitted, listed);
    return {
      ...(plan ? await carryOut(plan, subject, this.objectWriter, CALLER) : { subject, object: live }),
      refused,
    };
  }

  /** Whether a dependent that is no longer declared, such as this one while it was bulk, made it for one of them. */
  #wasOwnedBy(contributors: readonly Contribution[], live: KubernetesObject, listed: Listed): boolean {
    const mark = markOf(live);
    const { operator } = this.controller;
    if (mark === undefined || operator.isDeclared(mark, live) || !isMadeBy(operator.name, live)) return false;
    const controller = live.metadata.ownerReferences?.find((reference) => reference.controller);
    return contributors.some(
      ({ id, owner }) => listed.has(id) && (controller === undefined || controller.uid === owner.uid),
    );
  }

  /** Deletes an object with no contributor, if we know what has become of every owner that we listed on it. */
  async #remove(subject: string, live: KubernetesObject, listed: Listed, answers: Answers): Promise<SyncResult> {
    const { client } = this.controller.cluster;
    const { deletions } = this.controller.operator;
    if (!this.#isShared(live)) return { subject };
    if (listed.size === 0 || !this.owners.isListOurs(live)) return this.#leaveAlone(subject, live, UNLISTED);
    if (answers.hasSwitchedOffOwner)
      return this.#leaveAlone(subject, live, 'it lists an owner whose controller is switched off');
    if (answers.hasOrphaningOwner) {
      // With no owner listed, it is left alone from now on.
      const ownership = this.#ownership([], live.metadata.namespace, listed);
      await client.patch(this.type, live.metadata, ownershipPatch(live, ownership), CALLER);
      return { subject, action: 'updated' };
    }
    return (await deletions.deleteObject(this.type, live, CALLER)) ? { subject, action: 'deleted' } : { subject };
  }

  #leaveAlone(subject: string, live: KubernetesObject, reason: string): SyncResult {
    if (this.#isShared(live)) this.controller.operator.deletions.leaveAlone(live, reason);
    return { subject };
  }

  /** Whether it is marked as this dependent's, under its present name or an earlier one, and is not going already. */
  #isShared(live: KubernetesObject): boolean {
    const mark = markOf(live);
    if (!mark?.startsWith('*/') || live.metadata.deletionTimestamp || !isMadeBy(this.controller.operator.name, live))
      return false;
    return mark === this.mark || !this.controller.operator.isDeclared(mark, live);
  }

  async #plan(
    key: string,
    live: Live,
    contributors: readonly Contribution[],
    listed: Listed,
  ): Promise<Plan | undefined> {
    const target = this.targetOf(key);
    const parts = contributors.map((contributor) => contributor.parts?.get(key));
    const instance = this.wired.instance as NonNullable<Member['instance']>;
    const desired = await answerOf('merge', instance.merge(parts, target));
    if (!isObject(desired)) throw new TerminalError(`merge gave no ${this.type.kind}.`);
    const state = withCommonLabels(desiredState(this.type, desired, target), this.wired.spec);
    requireSelected(state, this.wired.spec);
    const ownership = this.#ownership(contributors, target.namespace, listed);
    const plan = await this.objectWriter.plan(state, live, ownership, CALLER);
    // Our own write starts the next sync, so a merge that gives a timestamp or a salted hash would never rest.
    return plan && { ...plan, inputs: digest(inspect(parts, IN_FULL)) };
  }

  #ownership(contributors: readonly Contribution[], namespace: string | undefined, listed: Listed): Ownership {
    const owners = contributors.map(({ owner }) => owner);
    const maker = { operator: this.controller.operator.name, mark: this.mark };
    return sharedOwnership(maker, owners, namespace, [...listed.values()]);
  }
}
