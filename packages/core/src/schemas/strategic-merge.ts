// Kubernetes' strategic merge patch: objects merge by field, some lists merge by a key, and other lists are replaced.
import type { Desired, KubernetesObject } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import { StartupError, TerminalError } from '../support/errors.js';
import { isObject, type JsonObject, own, setOwn } from '../support/json.js';
import { assertWithinNestingLimit } from '../support/nesting.js';
import { type ObjectSchema, typeNameOf } from './build.js';
import { BUILT_IN_VERSIONS, MERGING } from './generated/merge-keys.js';
import type { Override } from './override.js';

interface Place {
  readonly path: string;
  /** The name in `MERGING` of the object here, or of the list's items. */
  readonly type?: string | undefined;
  readonly key?: string | undefined;
}

const UNSUPPORTED = /^\$(setElementOrder|deleteFromPrimitiveList)\//;

/** `base` with `override` merged into it, as `kubectl patch` would do it. Neither is changed. */
export function strategicMerge<T>(
  type: ObjectSchema<T>,
  base: NoInfer<T>,
  override: NoInfer<Override<T>> | undefined,
): T;
export function strategicMerge<R extends KubernetesObject>(
  type: ResourceType<R>,
  base: NoInfer<Desired<R>>,
  override: NoInfer<Override<Desired<R>>> | undefined,
): Desired<R>;
export function strategicMerge(type: object, base: unknown, override: unknown): unknown {
  const name = isKind(type) ? builtInName(type) : typeNameOf('strategicMerge', type);
  assertWithinNestingLimit(override);
  return merge(base, override ?? {}, { path: name, type: name });
}

function isKind(type: object): type is ResourceType {
  return 'apiVersion' in type;
}

function builtInName({ apiVersion, kind }: ResourceType): string {
  if (BUILT_IN_VERSIONS.includes(apiVersion) && own(MERGING, kind)) return kind;
  throw new StartupError(`strategicMerge: ${kind} of ${apiVersion} is not a built-in kind, so it has no merge keys.`);
}

function merge(base: unknown, override: unknown, place: Place): unknown {
  if (isObject(override)) return mergeObjects(isObject(base) ? base : {}, override, place);
  if (!Array.isArray(override)) return override;
  if (place.key === undefined) return override.map((item) => merge(undefined, item, { path: `${place.path}[]` }));
  const items = Array.isArray(base) ? base : undefined;
  if (place.key) return mergeByKey(items, override, place.key, place);
  return items ? inOrder([...new Set([...items, ...override])], items, override, (item) => item) : [...override];
}

function mergeObjects(base: JsonObject, override: JsonObject, { path, type = '' }: Place): JsonObject {
  const { $patch, $retainKeys, ...fields } = override;
  if ($patch !== undefined && $patch !== 'replace') throw refusal(path, 'takes only $patch: replace');
  if ($retainKeys !== undefined && !Array.isArray($retainKeys)) throw refusal(path, 'needs a list in $retainKeys');
  const isRetained = (field: string) => $retainKeys?.includes(field) ?? true;
  const result = Object.fromEntries(Object.entries($patch ? {} : base).filter(([field]) => isRetained(field)));
  for (const [field, value] of Object.entries(fields)) {
    if (UNSUPPORTED.test(field)) throw refusal(path, `has ${field}, which is not supported`);
    if (value === null) delete result[field];
    if (value === null || value === undefined) continue;
    if (!isRetained(field)) throw refusal(path, `sets ${field}, which its $retainKeys lacks`);
    const place = { ...own(own(MERGING, type), field), path: `${path}.${field}` };
    setOwn(result, field, merge(own(result, field), value, place));
  }
  return result;
}

function mergeByKey(base: unknown[] | undefined, override: unknown[], key: string, { path, type }: Place): unknown[] {
  const keyOf = (item: unknown) => (isObject(item) ? item[key] : undefined);
  const unkeyed = override.findIndex((item) => keyOf(item) == null);
  if (unkeyed >= 0) throw refusal(`${path}[${unkeyed}]`, `has no ${key}, by which the list is merged`);
  const changes: unknown[] = [];
  const deleted = new Set<unknown>();
  for (const item of override) {
    const directive = isObject(item) ? item['$patch'] : undefined;
    if (directive === undefined) changes.push(item);
    else if (directive === 'delete') deleted.add(keyOf(item));
    else throw refusal(`${path}[]`, 'takes only $patch: delete');
  }
  const place = { path: `${path}[]`, type };
  if (!base) return changes.map((item) => merge(undefined, item, place));

  const kept = base.filter((item) => !deleted.has(keyOf(item)));
  const merged = [...kept];
  const positions = firstPositions(kept, keyOf);
  for (const item of changes) {
    const position = positions.get(keyOf(item)) ?? merged.length;
    positions.set(keyOf(item), position);
    merged[position] = merge(merged[position], item, place);
  }
  return inOrder(merged, kept, changes, keyOf);
}

/** The override's items keep its order. Another item goes before one of them only if it did so in the base. */
function inOrder(items: unknown[], base: unknown[], override: unknown[], keyOf: (item: unknown) => unknown): unknown[] {
  const [inBase, inOverride] = [firstPositions(base, keyOf), firstPositions(override, keyOf)];
  const at = (positions: Map<unknown, number>, item: unknown) => positions.get(keyOf(item)) ?? -1;
  const named = items.filter((item) => at(inOverride, item) >= 0).sort((a, b) => at(inOverride, a) - at(inOverride, b));
  const others = items.filter((item) => at(inOverride, item) < 0).sort((a, b) => at(inBase, a) - at(inBase, b));
  const result: unknown[] = [];
  let next = 0;
  for (const item of named) {
    while (next < others.length && at(inBase, others[next]) < at(inBase, item)) result.push(others[next++]);
    result.push(item);
  }
  return [...result, ...others.slice(next)];
}

function firstPositions(items: unknown[], keyOf: (item: unknown) => unknown): Map<unknown, number> {
  return new Map(items.map((item, position) => [keyOf(item), position] as const).reverse());
}

function refusal(path: string, why: string): TerminalError {
  return new TerminalError(`The override of ${path} ${why}.`);
}
