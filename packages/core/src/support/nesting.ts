import { TerminalError } from './errors.js';

/** How many maps and lists may lie within one another. The server takes 10,000, which would overflow our stack. */
export const NESTING_LIMIT = 1000;

interface Named {
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string | undefined };
}

/** `managedFields` mirrors the object, this many levels further down. */
const MIRROR_OFFSET = 5;
const cutObjects = new WeakSet<object>();

/**
 * Empties, in place, whatever lies past the limit, so that no later walk can overflow the stack.
 * The object keeps its place in a cache, since it must not pass for absent, and `assertWithinNestingLimit` refuses it.
 */
export function cutAtNestingLimit(object: Named): void {
  const fields = object as unknown as Record<string, unknown>;
  for (const name in fields) {
    if (cutBelow(fields[name], NESTING_LIMIT - 1 + (name === 'metadata' ? MIRROR_OFFSET : 0))) cutObjects.add(object);
  }
}

export function isPastNestingLimit(value: unknown): boolean {
  return typeof value === 'object' && value !== null && cutObjects.has(value);
}

/** Throws for an object that was cut, or a list that holds one: nothing may be decided or written from a part. */
export function assertWithinNestingLimit(value: unknown): void {
  const cut: unknown = Array.isArray(value) ? value.find(isPastNestingLimit) : value;
  if (!isPastNestingLimit(cut)) return;
  const { kind, metadata } = cut as Named;
  const { name, namespace } = metadata;
  throw new TerminalError(
    `${kind} ${namespace ? `${namespace}/` : ''}${name} is nested more than ${NESTING_LIMIT} levels deep. ` +
      'Flatten it, or store the deep part as text.',
  );
}

/** Whether anything was cut. `levels` counts the value itself. */
function cutBelow(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  const parts = value as Record<string, unknown>;
  let isCut = false;
  if (Array.isArray(value)) {
    if (levels === 0) value.length = 0;
    for (const item of value) isCut = cutBelow(item, levels - 1) || isCut;
  } else {
    for (const name in parts) {
      if (levels === 0) delete parts[name];
      else isCut = cutBelow(parts[name], levels - 1) || isCut;
    }
  }
  return isCut || levels === 0;
}
