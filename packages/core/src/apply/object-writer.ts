import type { KeepRule } from '../api/keep.js';
import type { Matcher } from '../api/relations.js';
import { compact } from '../cache/compact.js';
import type { Manifest } from '../client/client.js';
import { hasCode } from '../transport/errors.js';
import { type Desired, type KubernetesObject, keyOf } from '../resource/object.js';
import { isSecretType } from '../resource/resource-type.js';
import { digest } from '../support/json.js';
import { assertWithinNestingLimit } from '../support/nesting.js';
import { RecentMap } from '../support/recent-map.js';
import { type Caller, type DeletionGate, isWrittenBy, requireKnownInputs } from './deletion.js';
import type { DesiredState } from './desired-state.js';
import { findDifference, findDrift, firstDifference, managerOf } from './drift.js';
import { FieldClaims } from './field-claims.js';
import { type FieldPath, formatPath } from './field-paths.js';
import { Fights } from './fights.js';
import { applyKeepRules, withoutKeptFields } from './keep-rules.js';
import {
  asValidationError,
  clearDroppedAccount,
  dropPlaceholders,
  ignoredChange,
  keepReplicas,
  keepRestartTime,
  runsPods,
} from './kind-rules.js';
import { HASH_ANNOTATION, markOf } from './marks.js';
import { hasOwnership, type Ownership, ownershipPatch, withBucketOf } from './ownership.js';
import { type Change, isConflict, RefusedChange, type Target } from './refusals.js';

export { isConflict };

export interface WriterOptions extends Target {
  readonly deletions: DeletionGate;
  readonly matcher: Matcher<KubernetesObject> | 'dry-run' | undefined;
  readonly keep: readonly KeepRule<KubernetesObject>[] | undefined;
  readonly adopt: boolean;
  readonly createOnly: boolean;
  readonly recreate: boolean;
  readonly keepChildren: boolean;
}

/** A change by someone else. With no field, they deleted the object. */
export interface Drift {
  readonly field: string | undefined;
  readonly manager: string | undefined;
}

/** A write that is due. */
export interface Plan extends Pick<Change, 'state' | 'kept'> {
  readonly hash: string;
  readonly live: KubernetesObject | undefined;
  readonly ownership: Ownership;
  readonly drift: Drift | undefined;
  /** The content stays as it is, and only our marks are written. */
  readonly isMarksOnly?: boolean;
  /** The default matcher finds nothing to write, and the user's asks for it. */
  readonly isRequested?: boolean;
  /** A digest of all that the state was made from. A second write from the same inputs is a repair, whatever it holds. */
  readonly inputs?: string;
  /** The object may not be deleted, whatever `recreate` says. */
  readonly isNeverDeleted?: boolean | undefined;
  /** Called when the object is about to be deleted, to be made anew. If it throws, the object stays. */
  readonly beforeDeletion?: (live: KubernetesObject) => Promise<void>;
}

/** `removed` are the fields that collided with the desired state. */
interface Applied {
  readonly object: KubernetesObject;
  readonly removed: readonly Drift[];
}

export type Written =
  | ({ readonly action: 'created' | 'updated' } & Applied)
  /** The object was deleted, and the caller must create it again. */
  | { readonly action: 'deleted'; readonly keptChildren: boolean }
  | { readonly action: 'deferred'; readonly delay: number };

const MOST_REMEMBERED = 1000;
/** The server stops validating at some faults, so removing one collision can reveal the next. */
const MOST_CLAIMS = 3;

/** Decides whether one dependent's object needs a write, and makes it: a forced apply, conditional on what we saw. */
export class ObjectWriter {
  readonly #fights = new Fights();
  readonly #claims: FieldClaims;
  readonly #deletedByOthers = new RecentMap<true>(MOST_REMEMBERED);
  /** What we last wrote to each object. The hash annotation cannot tell: Secrets get none, and others can change it. */
  readonly #lastWrites = new RecentMap<{ hash: string; fingerprint: string }>(MOST_REMEMBERED);

  constructor(private readonly options: WriterOptions) {
    this.#claims = new FieldClaims(options);
  }

  noteDeletedByOthers(key: string): void {
    this.#deletedByOthers.set(key, true);
  }

  /**
   * The write that `state` calls for, or nothing. It may change `state`, so the caller must not reuse that.
   * With no live object, the keep rules take their values from `former`, a deleted one that is being replaced.
   */
  async plan(
    state: DesiredState,
    live: KubernetesObject | undefined,
    ownership: Ownership,
    caller: Caller,
    former?: KubernetesObject,
  ): Promise<Plan | undefined> {
    assertWithinNestingLimit(live);
    const { type, manager, keep = [], matcher, createOnly } = this.options;
    const hash = digest(JSON.stringify(withoutKeptFields(state, keep)));
    dropPlaceholders(type, state);
    const old = live ?? former;
    if (old && this.options.keepChildren) {
      keepRestartTime(state, old, manager);
      keepReplicas(state, old, !live, manager);
    }
    if (!live && former) {
      applyKeepRules(state, former, keep, manager);
      return { state, hash, live, ownership, kept: [], drift: undefined };
    }
    if (!live) {
      const wasDeleted = this.#deletedByOthers.get(keyOf(state.metadata));
      return { state, hash, live, ownership, kept: [], drift: wasDeleted && { field: undefined, manager: undefined } };
    }
    const kept = createOnly ? [] : applyKeepRules(state, live, keep, manager);
    clearDroppedAccount(type, state, live, manager);
    const plan = { state, hash, live, ownership, kept, drift: undefined };
    const isMarked = hasOwnership(live, ownership);
    // A restored object has our marks, but its fields are the restorer's until we write it.
    const isOurs = isMarked && isWrittenBy(manager, live);
    if (createOnly) return isOurs ? undefined : { ...plan, isMarksOnly: true };
    const isRestored = markOf(live) !== undefined && !isWrittenBy(manager, live);
    if (!isMarked && !isRestored) return plan;

    const isSecret = isSecretType(type);
    const lastHash = isSecret
      ? this.#lastWrites.get(keyOf(live.metadata))?.hash
      : live.metadata.annotations?.[HASH_ANNOTATION];
    const compared = () => ({ ...plan, ownership: withBucketOf(live, ownership) });
    let path: FieldPath | undefined;
    if (isSecret) path = findDifference(this.#marked(compared()), live, manager);
    else if (lastHash === hash) path = findDrift(state, live, manager);
    const byDefault = !path && (isSecret || lastHash === hash);

    let matches = byDefault;
    if (matcher === 'dry-run') {
      path = await this.#differenceByDryRun(compared(), live, caller);
      matches = !path;
    } else if (matcher?.matches) {
      matches = await matcher.matches(live, state as Desired<KubernetesObject>, () => byDefault);
      if (matches && !byDefault && !isOurs) return { ...plan, isMarksOnly: true };
    }
    if (matches) return isOurs ? undefined : plan;
    if (!path || lastHash !== hash) return { ...plan, isRequested: byDefault };
    return { ...plan, drift: { field: formatPath(path), manager: managerOf(live, path, manager) } };
  }

  async write(plan: Plan, caller: Caller): Promise<Written> {
    const { live, hash, drift } = plan;
    const key = keyOf(plan.state.metadata);
    const fingerprint = digest((plan.inputs ?? hash) + JSON.stringify(plan.ownership));
    const isRepeated = this.#lastWrites.get(key)?.fingerprint === fingerprint || this.#fights.has(key, fingerprint);
    const isRepair = drift !== undefined || (live !== undefined && isRepeated);
    const delay = isRepair ? this.#fights.delay(key, fingerprint) : 0;
    if (delay > 0) return { action: 'deferred', delay };

    const applied = live ? await this.#update(plan, live, caller) : await this.#apply(plan, undefined, caller);
    // A matcher may ask for a write on every run. One that changes nothing sends no event, and so feeds no loop.
    const isIdle = plan.isRequested && applied?.object.metadata.resourceVersion === live?.metadata.resourceVersion;
    if (isRepair && !isIdle) this.#fights.repaired(key, fingerprint);
    this.#lastWrites.set(key, { hash, fingerprint });
    this.#deletedByOthers.delete(key);
    return applied
      ? { action: live ? 'updated' : 'created', ...applied }
      : { action: 'deleted', keptChildren: this.options.keepChildren };
  }

  /** Gives nothing if the object was deleted, to be made anew. */
  async #update(plan: Plan, found: KubernetesObject, caller: Caller): Promise<Applied | undefined> {
    const { type, client, manager, adopt } = this.options;
    if (plan.isMarksOnly) return { object: await this.#mark(found, plan.ownership, caller), removed: [] };
    const isTakeover = !isWrittenBy(manager, found);
    // An earlier release, or a crash, may have left a takeover unfinished.
    let live = await this.#claims.endSharing(found, adopt, caller);
    const removed: Drift[] = [];
    for (let claims = 0; ; claims++) {
      const change = { state: this.#marked(plan), live, kept: plan.kept };
      const refused = new RefusedChange(this.options, change, caller.signal);
      const ignored = ignoredChange(type, plan.state, live, manager);
      if (ignored) return this.#recreate(plan, live, new Error(ignored), refused, caller);

      const result = await this.#apply(plan, live, caller).catch((thrown: unknown) => {
        const error = asValidationError(type, thrown);
        if (isConflict(error) || !hasCode(error, 422) || claims === MOST_CLAIMS) throw error;
        return refused.diagnose(error);
      });
      if ('object' in result) {
        return { object: isTakeover ? await this.#finishTakeover(result.object, caller) : result.object, removed };
      }
      if (result.kind === 'refused') throw result.error;
      if (result.kind !== 'collision') return this.#recreate(plan, live, result.error, refused, caller);

      for (const { path } of result.fields) {
        removed.push({ field: formatPath(path), manager: managerOf(live, path, manager) });
      }
      // A preview's claim is not stored, so an apply after it would be refused again.
      if (client.isPreview) {
        return { object: compact(await client.patch(type, live.metadata, result.patch, caller), true), removed };
      }
      const fields = result.fields.map(({ steps }) => steps);
      live = await this.#claims.claim(live, fields, caller);
    }
  }

  async #apply(plan: Plan, live: KubernetesObject | undefined, caller: Caller): Promise<Applied> {
    const { type, client } = this.options;
    const { ownership } = plan;
    let object = await client.apply(type, this.#manifest(plan, live), caller);
    // An apply removes only the references and marks that an apply made.
    if (!client.isPreview && !hasOwnership(object, ownership)) {
      object = await client.patch(type, object.metadata, ownershipPatch(object, ownership), caller);
    }
    return { object: compact(object, true), removed: [] };
  }

  /** The object's controller often writes just after us, so a conflict here is met by reading again. */
  async #finishTakeover(applied: KubernetesObject, caller: Caller): Promise<KubernetesObject> {
    const { type, client } = this.options;
    let object = applied;
    for (let attempt = 1; attempt <= MOST_CLAIMS; attempt++) {
      try {
        return await this.#claims.endSharing(object, true, caller);
      } catch (error) {
        if (!isConflict(error)) throw error;
      }
      const current = await client.get(type, object.metadata, caller);
      if (current?.metadata.uid !== applied.metadata.uid) break;
      object = compact(current, true);
    }
    return applied;
  }

  /** Makes the object ours, and changes none of its content. */
  async #mark(live: KubernetesObject, ownership: Ownership, caller: Caller): Promise<KubernetesObject> {
    const { type, client, manager } = this.options;
    const object = compact(await client.patch(type, live.metadata, ownershipPatch(live, ownership), caller), true);
    return client.isPreview || isWrittenBy(manager, object) ? object : this.#claims.claimMark(object, caller);
  }

  #marked({ state, ownership, hash }: Plan): DesiredState {
    const labels = { ...state.metadata.labels, ...ownership.labels };
    const annotations = { ...state.metadata.annotations, ...ownership.annotations };
    if (!isSecretType(this.options.type)) annotations[HASH_ANNOTATION] = hash;
    return { ...state, metadata: { ...state.metadata, labels, annotations } };
  }

  #manifest(plan: Plan, live: KubernetesObject | undefined): Manifest<KubernetesObject> {
    const manifest = this.#marked(plan);
    const { ownership } = plan;
    if (ownership.references.length > 0) manifest.metadata.ownerReferences = [...ownership.references];
    // No stored object has version 1, so an apply that names it can only create.
    manifest.metadata.resourceVersion = live?.metadata.resourceVersion ?? '1';
    // With the version alone, the server would create a deleted object again.
    if (live) manifest.metadata.uid = live.metadata.uid;
    return manifest;
  }

  async #differenceByDryRun(plan: Plan, live: KubernetesObject, { signal }: Caller): Promise<FieldPath | undefined> {
    const { client, type } = this.options;
    const comparable = ({ metadata, ...rest }: KubernetesObject) => ({
      ...rest,
      metadata: { ...metadata, managedFields: undefined, resourceVersion: undefined, generation: undefined },
    });
    try {
      const result = await client.apply(type, this.#manifest(plan, live), { dryRun: true, signal });
      return firstDifference(comparable(result), comparable(live));
    } catch (error) {
      // The real write meets the same refusal, and knows what to do about it.
      if (hasCode(error, 422)) return ['metadata'];
      throw error;
    }
  }

  async #recreate(
    plan: Plan,
    live: KubernetesObject,
    cause: Error,
    change: RefusedChange,
    caller: Caller,
  ): Promise<undefined> {
    const { type, manager, deletions, recreate, keepChildren } = this.options;
    if (plan.isNeverDeleted)
      throw new Error(`${cause.message}. It is never deleted, so only you can have it made anew, by deleting it.`, {
        cause,
      });
    if (!recreate) {
      const warning = runsPods(live) ? ' That also deletes all its Pods at once.' : '';
      throw new Error(
        `${cause.message}. To have it deleted and made anew, set "recreate" on the dependent.${warning}`,
        { cause },
      );
    }
    await change.requireReplaceable();
    // It is desired by name, and was adopted or restored, so it is first taken over as any such object is.
    const ours = isWrittenBy(manager, live) ? live : await this.#mark(live, plan.ownership, caller);
    requireKnownInputs(caller);
    await plan.beforeDeletion?.(ours);
    if (await deletions.deleteObject(type, ours, caller, keepChildren ? 'Orphan' : undefined)) return undefined;
    throw new Error(`${cause.message}. It is not made anew, since this operator did not write it. Delete it by hand.`, {
      cause,
    });
  }
}
