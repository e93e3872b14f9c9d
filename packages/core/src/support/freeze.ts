import type { JsonObject } from './json.js';

/**
 * Freezes parsed JSON, in place. Each part that equals the same part of `peer`, which is frozen, is replaced by it.
 * If all is equal it gives `peer`, and leaves the value unfrozen.
 */
export function freezeSharing(value: unknown, peer: unknown): unknown {
  // Two equal strings are two copies, and this keeps the older.
  if (typeof value !== 'object' || value === null) return value === peer ? peer : value;
  if (value === peer || Object.isFrozen(value)) return value;
  const isAlike = typeof peer === 'object' && peer !== null && peer.constructor === value.constructor;
  const isEqual = Array.isArray(value)
    ? shareItems(value, isAlike ? (peer as unknown[]) : undefined)
    : shareFields(value as JsonObject, isAlike ? (peer as JsonObject) : undefined);
  return isEqual ? peer : Object.freeze(value);
}

function shareItems(items: unknown[], peer: readonly unknown[] | undefined): boolean {
  let isEqual = items.length === peer?.length;
  for (let index = 0; index < items.length; index++) {
    const other = peer?.[index];
    const shared = freezeSharing(items[index], other);
    if (shared === other) items[index] = other;
    else isEqual = false;
  }
  return isEqual;
}

function shareFields(fields: JsonObject, peer: JsonObject | undefined): boolean {
  let isEqual = peer !== undefined;
  let count = 0;
  for (const name in fields) {
    // `__proto__` is the one name under which an object inherits another object.
    const other = name === '__proto__' ? undefined : peer?.[name];
    const shared = freezeSharing(fields[name], other);
    if (shared === other && other !== undefined) fields[name] = other;
    else isEqual = false;
    count++;
  }
  if (isEqual) for (const _ in peer) count--;
  return isEqual && count === 0;
}

/** V8 gives these errors no code, so only their wording tells. */
export function isWriteToFrozen({ name, message }: Error): boolean {
  return name === 'TypeError' && /is not extensible|assign to read only property|Cannot delete property/.test(message);
}
