import { ApiError, hasCode, type StatusCause } from '../transport/errors.js';
import type { ServerClient } from '../client/server-client.js';
import type { KubernetesObject, Patch } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import { isObject, type JsonObject, mergePatchBetween, own } from '../support/json.js';
import { type Accepts, findCollisions, suspectsOf } from './collisions.js';
import type { DesiredState } from './desired-state.js';
import { managerOf } from './drift.js';
import { type FieldPath, formatPath, namesInCause, overlaps } from './field-paths.js';
import { asValidationError, withoutAllocations } from './kind-rules.js';
import { type Leftover, mergeLocally } from './local-merge.js';
import { fitsInstead, quotaExcess } from './quota.js';

/** The reasons that the server gives for a change of an immutable field. */
const IMMUTABLE_REASONS = new Set<unknown>(['FieldValueInvalid', 'FieldValueForbidden']);
const SAYS_IMMUTABLE = /(?<![\w.-])immutable(?![\w-])|may not (be )?change|cannot change/i;
const MOST_NAMED = 5;

/** The object is not what we last saw. The caller reads it again and recomputes. */
export function isConflict(error: unknown): boolean {
  return hasCode(error, 409) || (hasCode(error, 422) && error.causes.some(({ field }) => field === 'metadata.uid'));
}

export interface Target {
  readonly type: ResourceType;
  readonly client: ServerClient;
  readonly manager: string;
}

/** An apply to an existing object that did not, or would not, have its effect. */
export interface Change {
  /** The desired object, with our marks and no resourceVersion. */
  readonly state: DesiredState;
  readonly live: KubernetesObject;
  /** The paths in the live object that keep rules leave to others. */
  readonly kept: readonly FieldPath[];
}

export type Diagnosis =
  /** `desired` is valid, but not beside these fields. `patch` has the effect of an apply that removes them. */
  | { readonly kind: 'collision'; readonly fields: readonly Leftover[]; readonly patch: Patch<KubernetesObject> }
  /** `immutable` means that only a new object can have the desired values. */
  | { readonly kind: 'immutable' | 'refused'; readonly error: ApiError };

/** Finds out by dry runs why the server refuses a change. It writes nothing. */
export class RefusedChange {
  #alone: Promise<ApiError | undefined> | undefined;

  constructor(
    private readonly target: Target,
    private readonly change: Change,
    private readonly signal: AbortSignal | undefined,
  ) {}

  async diagnose(refusal: ApiError): Promise<Diagnosis> {
    const { live, state, kept } = this.change;
    const alone = await this.#refusalOfCreation();
    if (hasCode(alone, 422)) {
      const isTold = alone.causes.every(({ field }) => refusal.causes.some((cause) => cause.field === field));
      return { kind: 'refused', error: explain(refusal, isTold ? [] : [`On its own, ${alone.message}`]) };
    }
    const { leftovers } = mergeLocally(live, state, this.target.manager);
    const accepts: Accepts = (removed) => this.#acceptsWithout(removed);
    const fields = await findCollisions(leftovers, refusal.causes, kept, accepts);
    if (fields.length > 0) return { kind: 'collision', fields, patch: this.#patchWithout(fields) };
    const blockers = kept.length > 0 ? await findCollisions(leftovers, refusal.causes, [], accepts) : [];
    if (blockers.length > 0) {
      const sentences = [...this.#holders(blockers.map(({ path }) => path)), 'A keep rule leaves the collision there'];
      return { kind: 'refused', error: explain(refusal, sentences) };
    }
    const holders = this.#holders(this.#pathsNear(leftovers, refusal.causes));
    return { kind: (await this.#isImmutable(refusal)) ? 'immutable' : 'refused', error: explain(refusal, holders) };
  }

  /** Throws unless the server would take the desired object in place of the live one. */
  async requireReplaceable(): Promise<void> {
    const refusal = await this.#refusalOfCreation();
    if (!refusal) return;
    const excess = quotaExcess(refusal);
    if (!excess) throw refusal;
    const { metadata, status: _, ...content } = this.change.live as KubernetesObject & JsonObject;
    const copy = { ...content, metadata: { name: metadata.name, namespace: metadata.namespace } };
    if (!fitsInstead(this.target.type, excess, quotaExcess(await this.#tryCreating(copy)))) throw refusal;
  }

  #refusalOfCreation(): Promise<ApiError | undefined> {
    return (this.#alone ??= this.#tryCreating(this.change.state));
  }

  /** The server validates before it finds the name taken, so 409 shows that the object would be accepted. */
  async #tryCreating(state: DesiredState): Promise<ApiError | undefined> {
    const { client, type } = this.target;
    try {
      await client.create(type, withoutAllocations(type, state, this.change.live), this.#dryRun());
    } catch (error) {
      if (hasCode(error, 400, 403, 422)) return error;
      if (!hasCode(error, 409)) throw error;
    }
    return undefined;
  }

  async #acceptsWithout(removed: readonly Leftover[]): Promise<boolean> {
    const { client, type } = this.target;
    try {
      await client.patch(type, this.change.live.metadata, this.#patchWithout(removed), this.#dryRun());
      return true;
    } catch (error) {
      if (isConflict(error) || !hasCode(asValidationError(type, error), 400, 403, 422)) throw error;
      return false;
    }
  }

  #patchWithout(removed: readonly Leftover[]): Patch<KubernetesObject> {
    const { live, state } = this.change;
    const { merged } = mergeLocally(live, state, this.target.manager, removed);
    const patch = mergePatchBetween(live as KubernetesObject & JsonObject, merged) ?? {};
    return { ...patch, metadata: { ...(patch['metadata'] as object), resourceVersion: live.metadata.resourceVersion } };
  }

  /** A field that accepts another value is not immutable. So a volume claim, which may only grow, is not deleted to shrink. */
  async #isImmutable(refusal: ApiError): Promise<boolean> {
    const { client, type } = this.target;
    const { live, state } = this.change;
    const refused = unchangeableFields(refusal);
    if (refused.length === 0) return false;
    const { uid, resourceVersion } = live.metadata;
    for (const by of [1, -1]) {
      const probe = nearLiveValues(state, live, [], refused, by) as DesiredState;
      if (!mergePatchBetween(state, probe)) continue;
      try {
        await client.apply(type, { ...probe, metadata: { ...state.metadata, uid, resourceVersion } }, this.#dryRun());
        return false;
      } catch (error) {
        // Admission answers 403 only to an object that has passed validation.
        if (hasCode(error, 403)) return false;
        if (isConflict(error) || !hasCode(error, 400, 422)) throw error;
      }
    }
    return true;
  }

  /** The refused fields themselves, and the leftovers nearest to them. */
  #pathsNear(leftovers: readonly Leftover[], causes: readonly StatusCause[]): FieldPath[] {
    const { live } = this.change;
    const refused = causes.map(({ field }) => namesInCause(field)).filter(({ length }) => length > 0);
    const held = refused.filter((path) => managerOf(live, path, this.target.manager));
    return held.length > 0 ? held : (suspectsOf(leftovers, causes)[0] ?? []).map(({ path }) => path);
  }

  #holders(paths: readonly FieldPath[]): string[] {
    const sentences = paths.flatMap((path) => {
      const manager = managerOf(this.change.live, path, this.target.manager);
      return manager ? `Field manager "${manager}" holds ${formatPath(path)}` : [];
    });
    return [...new Set(sentences)].slice(0, MOST_NAMED);
  }

  #dryRun(): { dryRun: true; signal: AbortSignal | undefined } {
    return { dryRun: true, signal: this.signal };
  }
}

function explain(refusal: ApiError, sentences: readonly string[]): ApiError {
  if (sentences.length === 0) return refusal;
  const { code, reason, message, causes, objectName: name } = refusal;
  return new ApiError({ code, reason, message: [message, ...sentences].join('. '), details: { name, causes } });
}

/** The fields that may be immutable, given that the desired object is valid on its own. */
function unchangeableFields({ causes, message }: ApiError): string[][] {
  if (!causes.some(({ reason }) => reason)) {
    // An admission policy's refusal names no field, so its message is searched, without the names and values that it quotes.
    return SAYS_IMMUTABLE.test(message.replace(/"(\\.|[^"\\])*"|'[^' ]*'/g, '')) ? [[]] : [];
  }
  return causes
    .filter(({ reason }) => IMMUTABLE_REASONS.has(reason))
    .map(({ field }) => namesInCause(field))
    .filter(([top, name]) => top !== 'status' && (top !== 'metadata' || name === 'labels' || name === 'annotations'));
}

/** `desired`, where each changed number or quantity in the refused fields is instead the live one moved `by` a step. */
function nearLiveValues(desired: unknown, live: unknown, names: string[], refused: string[][], by: number): unknown {
  if (desired === live || names[0] === 'metadata' || !refused.some((field) => overlaps(names, field))) return desired;
  if (Array.isArray(desired) && Array.isArray(live)) {
    return desired.map((item, index) => nearLiveValues(item, live[index], names, refused, by));
  }
  if (isObject(desired) && isObject(live)) {
    const near = (name: string) => nearLiveValues(desired[name], own(live, name), [...names, name], refused, by);
    return Object.fromEntries(Object.keys(desired).map((name) => [name, near(name)]));
  }
  if (typeof live === 'number') return live + by;
  if (typeof live !== 'string' || !/\d/.test(live)) return desired;
  return live.replace(/\d+/, (digits) => String(BigInt(digits) + BigInt(by)));
}
