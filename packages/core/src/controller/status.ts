import { timestamp } from '../support/clock.js';
import { shorten } from '../support/shorten.js';
import type { JsonPatch } from '../client/client.js';
import { type Condition, type KubernetesObject, statusOf } from '../resource/object.js';
import { jsonEqual, type JsonObject, mergePatchBetween, own, setOwn } from '../support/json.js';
import { isPastNestingLimit } from '../support/nesting.js';

/** How a reconciliation went, as the conditions tell it. */
export interface Verdict {
  readonly generation: number | undefined;
  readonly failure?:
    (Problem & { readonly isTerminal: boolean; readonly chosenReason?: string | undefined }) | undefined;
  readonly waiting?: Problem | undefined;
  /** The reconciler's own `Ready` condition, which replaces ours. */
  readonly ready?: Condition | undefined;
}

interface Problem {
  readonly reason: string;
  readonly message: string;
}

/** What one write is to bring about. */
export interface WantedStatus {
  /** The reconciler's fields, but for its conditions. `undefined` removes a field. */
  readonly fields: JsonObject;
  /** The reconciler's own. */
  readonly conditions: readonly Condition[];
  /** The types of the conditions that must go, unless this write sets them. */
  readonly removed?: readonly string[];
  /** For those of its conditions that name none. */
  readonly generation: number | undefined;
  /** With none, our conditions and `observedGeneration` stay as they are. */
  readonly verdict: Verdict | undefined;
}

const VERDICT_TYPES = new Set(['Reconciled', 'Ready', 'Stalled']);

/** The patch that brings the stored status in line, or nothing. */
export function statusPatch(current: KubernetesObject, wanted: WantedStatus): JsonObject | JsonPatch | undefined {
  const { fields, verdict, generation } = wanted;
  const stored = statusOf(current);
  const next = { ...stored };
  for (const [name, value] of Object.entries(fields)) setOwn(next, name, value);
  if (verdict) next['observedGeneration'] = verdict.generation;
  const existing = listOf(stored['conditions']);
  const staying = existing.filter(({ type }) => !wanted.removed?.includes(type));
  const conditions = [...(verdict ? conditionsOf(verdict, staying) : []), ...wanted.conditions];
  const isRemoved = ({ type }: Condition) =>
    wanted.removed?.includes(type) && !conditions.some((other) => other.type === type);
  if (conditions.length > 0 || existing.some(isRemoved)) {
    const isOver = verdict && !conditions.some(({ type }) => type === 'Stalled');
    const kept = existing.filter((condition) => !isRemoved(condition) && !(isOver && isOurStalled(condition)));
    next['conditions'] = mergeConditions(kept, conditions, generation);
  }
  const changed = Object.keys(next).filter((name) => !isSame(own(stored, name), next[name]));
  // In a merge patch, null can only remove. A cut status must not be written back whole.
  if (changed.some((name) => hasNull(next[name]) || hasNull(own(stored, name))) && !isPastNestingLimit(current))
    return [{ op: 'add', path: '/status', value: next }];
  const status = mergePatchBetween(stored, next);
  return status && { status };
}

/** `{ ...primary.status, url }` hands back the old conditions, which would replace the new ones for good. */
export function withoutStoredConditions(fields: object, primary: KubernetesObject): object {
  if (!('conditions' in fields)) return fields;
  const stored = conditionsIn(primary);
  return { ...fields, conditions: listOf(fields.conditions).filter((condition) => !stored.includes(condition)) };
}

/** Whether a verdict was written, and nothing else changed. Controllers that ran on that would wake each other for ever. */
export function isOnlyNewVerdict(previous: KubernetesObject, current: KubernetesObject): boolean {
  const rest = (object: KubernetesObject) => ({
    ...object,
    metadata: { ...object.metadata, resourceVersion: undefined },
    status: {
      ...statusOf(object),
      observedGeneration: undefined,
      conditions: conditionsIn(object).filter(({ type }) => !VERDICT_TYPES.has(type)),
    },
  });
  return conditionsIn(current).some(({ type }) => type === 'Reconciled') && jsonEqual(rest(previous), rest(current));
}

export function listOf(conditions: unknown): Condition[] {
  return Array.isArray(conditions) ? (conditions as Condition[]) : [];
}

export function conditionsIn(object: KubernetesObject): Condition[] {
  return listOf(statusOf(object)['conditions']);
}

function conditionsOf({ generation, failure, waiting, ready }: Verdict, existing: readonly Condition[]): Condition[] {
  const condition = (type: string, problem: Problem | undefined): Condition => {
    if (!problem) return { type, status: 'True', reason: type, message: '' };
    return { type, status: 'False', reason: problem.reason, message: shorten(problem.message) };
  };
  // `Stalled` keeps the built-in reason, by which every build tells it from another party's.
  const shown = failure && { ...failure, reason: failure.chosenReason ?? failure.reason };
  const conditions = [condition('Reconciled', shown), ready ?? condition('Ready', shown ?? waiting)];
  const isTaken = existing.some((other) => other.type === 'Stalled' && other.status === 'True' && !isOurStalled(other));
  if (failure?.isTerminal && !isTaken) conditions.push({ ...condition('Stalled', failure), status: 'True' });
  return conditions.map((each) => ({ observedGeneration: generation, ...each }));
}

const FAILURE_REASONS = new Set(['InvalidSpec', 'ReconcileFailed', 'DependentFailed', 'CleanupFailed', 'TimedOut']);

/** A reconciler or another party may keep a `Stalled` condition too. Ours has the reason of one of our failures. */
function isOurStalled({ type, reason = '' }: Condition): boolean {
  return type === 'Stalled' && FAILURE_REASONS.has(reason);
}

/** Others' conditions stay where they are. Of two of one type, the later wins. */
function mergeConditions(
  existing: readonly Condition[],
  wanted: readonly Condition[],
  generation: number | undefined,
): Condition[] {
  const merged = [...existing];
  for (const condition of wanted) {
    const before = existing.find(({ type }) => type === condition.type);
    const since = before?.status === condition.status ? before.lastTransitionTime : undefined;
    const lastTransitionTime = since ?? condition.lastTransitionTime ?? timestamp();
    const position = merged.findIndex(({ type }) => type === condition.type);
    const next = { observedGeneration: generation, ...condition, lastTransitionTime };
    merged[position < 0 ? merged.length : position] = before && saysTheSame(before, next) ? before : next;
  }
  return merged;
}

/** A built-in kind stores an empty text as absent, and an absent time as null. */
function saysTheSame(stored: Condition, wanted: Condition): boolean {
  return jsonEqual({ reason: '', message: '', ...stored }, { reason: '', message: '', ...wanted });
}

/** Unlike `jsonEqual`, it tells null from absent. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  return jsonEqual(a, b) && (!(hasNull(a) || hasNull(b)) || jsonEqual(nullsIn(a).sort(), nullsIn(b).sort()));
}

function hasNull(value: unknown): boolean {
  return value === null || (typeof value === 'object' && Object.values(value).some(hasNull));
}

function nullsIn(value: unknown, path = ''): string[] {
  if (value === null) return [path];
  if (typeof value !== 'object') return [];
  return Object.entries(value).flatMap(([name, part]) => nullsIn(part, `${path}/${name}`));
}
