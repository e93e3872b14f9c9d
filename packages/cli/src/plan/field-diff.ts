import { isObject, jsonEqual, own } from '../../../core/src/internal.js';

/** One field that differs. A side on which it does not exist is absent. */
export interface FieldChange {
  /** Such as `spec.containers[name=web].image`. */
  readonly path: string;
  readonly before?: unknown;
  readonly after?: unknown;
}

/** The smallest parts in which two JSON values differ. */
export function fieldChanges(before: unknown, after: unknown, path = ''): FieldChange[] {
  if (jsonEqual(before, after)) return [];
  if (isObject(before) && isObject(after)) {
    return Object.keys({ ...before, ...after }).flatMap((key) => {
      const step = /^[A-Za-z_]\w*$/.test(key) ? `${path && '.'}${key}` : `[${JSON.stringify(key)}]`;
      return fieldChanges(own(before, key), own(after, key), path + step);
    });
  }
  if (!Array.isArray(before) || !Array.isArray(after)) return [{ path, before, after }];
  const [old, next] = [byName(before), byName(after)];
  if (old && next && keepsOrder(old, next)) {
    const names = new Set([...old.keys(), ...next.keys()]);
    return [...names].flatMap((name) => fieldChanges(old.get(name), next.get(name), `${path}[name=${name}]`));
  }
  if (before.length !== after.length) return [{ path, before, after }];
  return before.flatMap((item, index) => fieldChanges(item, after[index], `${path}[${index}]`));
}

function byName(items: readonly unknown[]): Map<string, unknown> | undefined {
  const named = items.flatMap((item) =>
    isObject(item) && typeof item['name'] === 'string' ? [[item['name'], item] as const] : [],
  );
  const map = new Map<string, unknown>(named);
  return map.size === items.length ? map : undefined;
}

/** Matching by name would hide a change of order, which matters for init containers and variables. */
function keepsOrder(old: ReadonlyMap<string, unknown>, next: ReadonlyMap<string, unknown>): boolean {
  return jsonEqual(
    [...old.keys()].filter((name) => next.has(name)),
    [...next.keys()].filter((name) => old.has(name)),
  );
}
