import type { Condition, KubernetesObject } from '../resource/object.js';
import { canonical, isObject, type JsonObject, mergePatchBetween, setOwn } from '../support/json.js';

/** How a reconciliation went, as the two conditions tell it. */
export interface Verdict {
  readonly generation: number | undefined;
  readonly failure?: { readonly reason: string; readonly message: string } | undefined;
  readonly waiting?: { readonly reason: string; readonly message: string } | undefined;
}

const LONGEST_MESSAGE = 2000;

export function shorten(text: string, length = LONGEST_MESSAGE): string {
  const short = text.length > length ? `${text.slice(0, length - 1).replace(/[\uD800-\uDBFF]$/, '')}…` : text;
  // Half of a surrogate pair would come back changed, and so be written for ever.
  return short.replace(/\p{Surrogate}/gu, '\uFFFD');
}

/** Now, in whole seconds, as the server stores times. */
export function timestamp(): string {
  return `${new Date().toISOString().slice(0, 19)}Z`;
}

/** The merge patch that brings the stored status in line, or nothing. With no verdict, only the user's fields count. */
export function statusPatch(
  current: KubernetesObject,
  fields: object | undefined,
  verdict: Verdict | undefined,
): JsonObject | undefined {
  const stored = statusOf(current);
  const next = { ...stored };
  const conditions = verdict ? conditionsOf(verdict) : [];
  for (const [name, value] of Object.entries(fields ?? {})) {
    if (name !== 'conditions') setOwn(next, name, canonical(value));
    else conditions.push(...listOf(canonical(value)).filter(({ type }) => !verdict || type !== 'Reconciled'));
  }
  if (verdict) next['observedGeneration'] = verdict.generation;
  if (conditions.length > 0)
    next['conditions'] = mergeConditions(stored['conditions'], conditions, verdict?.generation);
  const status = mergePatchBetween(stored, next);
  return status && { status };
}

/** `{ ...primary.status, url }` hands back the old conditions, which would replace the new ones for good. */
export function withoutStoredConditions(fields: object | undefined, primary: KubernetesObject): object | undefined {
  if (!fields || !('conditions' in fields)) return fields;
  const stored = listOf(statusOf(primary)['conditions']);
  return { ...fields, conditions: listOf(fields.conditions).filter((condition) => !stored.includes(condition)) };
}

function statusOf(object: KubernetesObject): JsonObject {
  return 'status' in object && isObject(object.status) ? object.status : {};
}

function listOf(conditions: unknown): Condition[] {
  return Array.isArray(conditions) ? (conditions as Condition[]) : [];
}

function conditionsOf({ failure, waiting }: Verdict): Condition[] {
  const condition = (type: string, problem: Verdict['failure']): Condition => {
    if (!problem) return { type, status: 'True', reason: type, message: '' };
    return { type, status: 'False', reason: problem.reason, message: shorten(problem.message) };
  };
  return [condition('Reconciled', failure), condition('Ready', failure ?? waiting)];
}

/** Others' conditions stay where they are. Of two of one type, the later wins. */
function mergeConditions(stored: unknown, wanted: readonly Condition[], generation: number | undefined): Condition[] {
  const existing = listOf(stored);
  const merged = [...existing];
  for (const condition of wanted) {
    const before = existing.find(({ type }) => type === condition.type);
    const since = before?.status === condition.status ? before.lastTransitionTime : undefined;
    const lastTransitionTime = since ?? condition.lastTransitionTime ?? timestamp();
    const position = merged.findIndex(({ type }) => type === condition.type);
    merged[position < 0 ? merged.length : position] = {
      observedGeneration: generation,
      ...condition,
      lastTransitionTime,
    };
  }
  return merged;
}
