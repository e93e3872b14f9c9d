import type { KeepRule } from '../api/keep.js';
import type { Matcher } from '../api/relations.js';
import { compact } from '../cache/compact.js';
import type { Manifest } from '../client/client.js';
import { hasCode } from '../client/errors.js';
import type { ServerClient } from '../client/server-client.js';
import { type Desired, type KubernetesObject, keyOf } from '../resource/object.js';
import { isSecretType, type ResourceType } from '../resource/resource-type.js';
import { digest } from '../support/json.js';
import { RecentMap } from '../support/recent-map.js';
import type { Caller, DeletionGate } from './deletion.js';
import type { DesiredState } from './desired-state.js';
import { findDifference, findDrift, firstDifference, managerOf } from './drift.js';
import { type FieldPath, formatPath } from './field-paths.js';
import { Fights } from './fights.js';
import { applyKeepRules, withoutKeptFields } from './keep-rules.js';
import { HASH_ANNOTATION } from './marks.js';
import { hasOwnership, type Ownership, ownershipPatch } from './ownership.js';

export interface WriterOptions {
  readonly type: ResourceType;
  readonly client: ServerClient;
  readonly deletions: DeletionGate;
  readonly manager: string;
  readonly matcher: Matcher<KubernetesObject> | 'dry-run' | undefined;
  readonly keep: readonly KeepRule<KubernetesObject>[];
  readonly createOnly: boolean;
  readonly recreate: boolean;
}

/** A change by someone else. With no field, they deleted the object. */
export interface Drift {
  readonly field: string | undefined;
  readonly manager: string | undefined;
}

/** A write that is due. */
export interface Plan {
  readonly state: DesiredState;
  readonly hash: string;
  readonly live: KubernetesObject | undefined;
  readonly ownership: Ownership;
  readonly drift: Drift | undefined;
}

export type Written =
  | { readonly action: 'created' | 'updated'; readonly object: KubernetesObject }
  /** To be created anew. */
  | { readonly action: 'deleted' }
  | { readonly action: 'deferred'; readonly delay: number };

/** The object is not what we last saw. The caller reads it again and recomputes. */
export function isConflict(error: unknown): boolean {
  return hasCode(error, 409) || (hasCode(error, 422) && error.causes.some(({ field }) => field === 'metadata.uid'));
}

const IMMUTABLE = /immutable|may not (be )?change|cannot change|updates to .* are forbidden/i;
const MOST_REMEMBERED = 1000;

/** Decides whether one dependent's object needs a write, and makes it: a forced apply, conditional on what we saw. */
export class ObjectWriter {
  readonly #fights = new Fights();
  readonly #deletedByOthers = new RecentMap<true>(MOST_REMEMBERED);
  /** In place of the annotation, which Secrets do not get: tells others' changes from our own. */
  readonly #secretHashes = new RecentMap<string>(MOST_REMEMBERED);

  constructor(private readonly options: WriterOptions) {}

  noteDeletedByOthers(key: string): void {
    this.#deletedByOthers.set(key, true);
  }

  /** The write that `state` calls for, or nothing. It takes `state` over. */
  async plan(
    state: DesiredState,
    live: KubernetesObject | undefined,
    ownership: Ownership,
    caller: Caller,
  ): Promise<Plan | undefined> {
    const { type, manager, keep, createOnly } = this.options;
    const hash = digest(JSON.stringify(withoutKeptFields(state, keep)));
    if (!live) {
      const wasDeleted = this.#deletedByOthers.get(keyOf(state.metadata));
      return { state, hash, live, ownership, drift: wasDeleted && { field: undefined, manager: undefined } };
    }
    const plan = { state, hash, live, ownership, drift: undefined };
    if (createOnly) return hasOwnership(live, ownership) ? undefined : plan;
    applyKeepRules(state, live, keep, manager);
    if (!hasOwnership(live, ownership)) return plan;

    const isSecret = isSecretType(type);
    const lastHash = isSecret
      ? this.#secretHashes.get(keyOf(live.metadata))
      : live.metadata.annotations?.[HASH_ANNOTATION];
    let path: FieldPath | undefined;
    if (isSecret) path = findDifference(this.#marked(plan), live, manager);
    else if (lastHash === hash) path = findDrift(state, live, manager);
    let matches = !path && (isSecret || lastHash === hash);

    const { matcher } = this.options;
    if (matcher === 'dry-run') {
      path = await this.#differenceByDryRun(plan, live, caller);
      matches = !path;
    } else if (matcher?.matches) {
      const byDefault = matches;
      matches = await matcher.matches(live, state as Desired<KubernetesObject>, () => byDefault);
    }
    if (matches) return undefined;
    if (!path || lastHash !== hash) return plan;
    return { ...plan, drift: { field: formatPath(path), manager: managerOf(live, path, manager) } };
  }

  async write(plan: Plan, caller: Caller): Promise<Written> {
    const { type, client, createOnly } = this.options;
    const { live, hash, drift, ownership } = plan;
    const key = keyOf(plan.state.metadata);
    const delay = drift ? this.#fights.delay(key, hash) : 0;
    if (delay > 0) return { action: 'deferred', delay };
    let object: KubernetesObject;
    try {
      if (live && createOnly) object = await client.patch(type, live.metadata, ownershipPatch(live, ownership), caller);
      else object = await client.apply(type, this.#manifest(plan), caller);
    } catch (error) {
      if (!live || isConflict(error) || !hasCode(error, 422) || !IMMUTABLE.test(error.message)) throw error;
      return this.#recreate(plan, live, error, caller);
    }
    // An apply removes only the references that an apply made.
    if (!client.isPreview && !hasOwnership(object, ownership) && ownership.formerOwners.length > 0) {
      object = await client.patch(type, object.metadata, ownershipPatch(object, ownership), caller);
    }
    if (drift) this.#fights.repaired(key, hash);
    if (isSecretType(type)) this.#secretHashes.set(key, hash);
    this.#deletedByOthers.delete(key);
    return { action: live ? 'updated' : 'created', object: compact(object, true) };
  }

  #marked({ state, ownership, hash }: Plan): DesiredState {
    const labels = { ...state.metadata.labels, ...ownership.labels };
    const annotations = { ...state.metadata.annotations, ...ownership.annotations };
    if (!isSecretType(this.options.type)) annotations[HASH_ANNOTATION] = hash;
    return { ...state, metadata: { ...state.metadata, labels, annotations } };
  }

  #manifest(plan: Plan): Manifest<KubernetesObject> {
    const manifest = this.#marked(plan);
    const { live, ownership } = plan;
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
      const result = await client.apply(type, this.#manifest(plan), { dryRun: true, signal });
      return firstDifference(comparable(result), comparable(live));
    } catch (error) {
      // The real write meets the same refusal, and knows what to do about it.
      if (hasCode(error, 422)) return ['metadata'];
      throw error;
    }
  }

  async #recreate(plan: Plan, live: KubernetesObject, refusal: Error, caller: Caller): Promise<Written> {
    const { client, type, recreate } = this.options;
    if (!recreate) {
      throw new Error(`${refusal.message}. To have it deleted and made anew, set "recreate" on the dependent.`, {
        cause: refusal,
      });
    }
    // The server validates before it finds the name taken, so 409 shows that the replacement would be accepted.
    await client.create(type, this.#marked(plan), { dryRun: true, signal: caller.signal }).catch((error: unknown) => {
      if (!hasCode(error, 409)) throw error;
    });
    if (!(await this.options.deletions.deleteObject(type, live, caller))) {
      throw new Error(
        `${refusal.message}. It is not made anew, since this operator did not write it. Delete it by hand.`,
        {
          cause: refusal,
        },
      );
    }
    return { action: 'deleted' };
  }
}
