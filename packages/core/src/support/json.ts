import { hash } from 'node:crypto';
import { unlessThrown } from './errors.js';

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}

/** Reads a key that came from a user, so that `constructor` or `__proto__` never finds the prototype. */
export function own<T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return record !== undefined && Object.hasOwn(record, key) ? record[key] : undefined;
}

export function valueAt(root: unknown, path: readonly string[]): unknown {
  return path.reduce((parent, name) => (isObject(parent) ? own(parent, name) : undefined), root);
}

export function objectAt(root: unknown, path: readonly string[]): JsonObject | undefined {
  const found = valueAt(root, path);
  return isObject(found) ? found : undefined;
}

export function startsWith(path: readonly unknown[], prefix: readonly unknown[]): boolean {
  return prefix.every((step, depth) => step === path[depth]);
}

export function setOwn(record: JsonObject, key: string, value: unknown): void {
  if (key !== '__proto__') record[key] = value;
  else Object.defineProperty(record, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Says whether the null in the field at this path is a value. The path is valid only during the call. */
export type KeepsNull = (path: readonly (string | number)[]) => boolean;

/**
 * A deep copy as JSON would carry it, with sorted keys, so equal content gives equal text.
 * Fields that are null are left out, but for those that `keepsNull` asks for.
 */
export function canonical(value: unknown, keepsNull?: KeepsNull): unknown {
  return canonicalAt(value, [], keepsNull);
}

function canonicalAt(value: unknown, path: (string | number)[], keepsNull: KeepsNull | undefined): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    return value.map((item: unknown, index) => {
      path.push(index);
      const copy = canonicalAt(item, path, keepsNull);
      path.pop();
      return copy;
    });
  }
  const source = value as JsonObject;
  if (typeof source['toJSON'] === 'function') return canonicalAt(JSON.parse(JSON.stringify(source)), path, keepsNull);
  const copy: JsonObject = {};
  for (const key of sortedKeys(source)) {
    const field = source[key];
    if (field === undefined) continue;
    path.push(key);
    if (field !== null || keepsNull?.(path)) setOwn(copy, key, canonicalAt(field, path, keepsNull));
    path.pop();
  }
  return copy;
}

/** Most objects have a few keys, where an insertion sort is several times cheaper than Array.sort. */
function sortedKeys(record: JsonObject): string[] {
  const keys = Object.keys(record);
  if (keys.length > 12) return keys.sort();
  for (let next = 1; next < keys.length; next++) {
    const key = keys[next] as string;
    let slot = next;
    for (; slot > 0 && (keys[slot - 1] as string) > key; slot--) keys[slot] = keys[slot - 1] as string;
    keys[slot] = key;
  }
  return keys;
}

export function digest(text: string, length = 20): string {
  return hash('sha256', text, 'hex').slice(0, length);
}

/** Equality of JSON values. A field that is null counts as absent, as it does for the API server. */
export function jsonEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => jsonEqual(item, b[i]));
  if (!isObject(a) || !isObject(b)) return (a ?? null) === (b ?? null);
  for (const key in a) if (!jsonEqual(a[key], own(b, key))) return false;
  for (const key in b) if (!Object.hasOwn(a, key) && (b[key] ?? null) !== null) return false;
  return true;
}

/** Whether every field of `part` has the same value in `whole`. Lists must be of one length and order. */
export function contains(whole: unknown, part: unknown): boolean {
  if (Array.isArray(part)) {
    return Array.isArray(whole) && whole.length === part.length && part.every((item, i) => contains(whole[i], item));
  }
  if (!isObject(part)) return jsonEqual(whole, part);
  return isObject(whole) && Object.keys(part).every((key) => contains(own(whole, key), part[key]));
}

/** The JSON merge patch that turns one object into the other, or nothing if they are equal. */
export function mergePatchBetween(from: JsonObject, to: JsonObject): JsonObject | undefined {
  let patch: JsonObject | undefined;
  for (const key in to) {
    const before = own(from, key);
    const after = to[key];
    if (jsonEqual(before, after)) continue;
    setOwn(
      (patch ??= {}),
      key,
      isObject(before) && isObject(after) ? mergePatchBetween(before, after) : (after ?? null),
    );
  }
  for (const key in from) if (!Object.hasOwn(to, key) && from[key] !== undefined) setOwn((patch ??= {}), key, null);
  return patch;
}

export function applyMergePatch(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const merged = isObject(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else if (value !== undefined) setOwn(merged, key, applyMergePatch(own(merged, key), value));
  }
  return merged;
}

/** Gives nothing for text that is not JSON. */
export function parseJson(text: string): unknown {
  return unlessThrown((): unknown => JSON.parse(text));
}
