import type { FieldOwner, FieldSet } from '../cache/compact.js';
import { isObject, jsonEqual, type JsonObject, own, startsWith } from '../support/json.js';

/** Field names, and positions in the live object's lists. */
export type FieldPath = readonly (string | number)[];

export function formatPath(path: FieldPath): string {
  const steps = path.map((step) => {
    if (typeof step === 'number') return `[${step}]`;
    return /^[A-Za-z_]\w*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`;
  });
  return steps.join('').replace(/^\./, '');
}

/** The field names in a path. Positions are left out, since the server counts in the list that it has merged. */
export function namesOf(path: FieldPath): string[] {
  return path.filter((step) => typeof step === 'string');
}

/** The same for the field of a Status's cause, such as `spec.ports[1].name`. A cause for the whole object has none. */
export function namesInCause(field = ''): string[] {
  const steps = field === '<nil>' ? [] : [...field.matchAll(/\[([^\]]*)\]|[^.[]+/g)];
  return steps.flatMap(([name, key]) => (key === undefined ? name : /^\d+$/.test(key) ? [] : key));
}

/** Whether one path lies within the other. */
export function overlaps(a: FieldPath, b: FieldPath): boolean {
  return startsWith(a, b) || startsWith(b, a);
}

export function isLeaf(fields: FieldSet): boolean {
  for (const _ in fields) return false;
  return true;
}

export interface OwnedItem {
  /** As managedFields spells it, such as `k:{"name":"main"}`. */
  readonly step: string;
  /** The key fields of a keyed list's item, or the whole value in a set. */
  readonly identity: unknown;
  readonly isKeyed: boolean;
  readonly fields: FieldSet;
}

const parsedItems = new WeakMap<FieldSet, readonly OwnedItem[]>();

export function itemsOf(list: FieldSet): readonly OwnedItem[] {
  let items = parsedItems.get(list);
  if (!items) {
    items = Object.entries(list)
      .filter(([step]) => step.startsWith('k:') || step.startsWith('v:'))
      .map(([step, fields = {}]) => ({
        step,
        identity: JSON.parse(step.slice(2)) as unknown,
        isKeyed: step[0] === 'k',
        fields,
      }));
    parsedItems.set(list, items);
  }
  return items;
}

export function fieldsOfItem(list: FieldSet, item: unknown): FieldSet | undefined {
  return findItem(list, item)?.fields;
}

export function findItem(list: FieldSet, item: unknown): OwnedItem | undefined {
  return itemsOf(list).find(({ identity, isKeyed }) => {
    if (!isKeyed || !isObject(identity)) return jsonEqual(identity, item);
    if (!isObject(item)) return false;
    for (const name in identity) if (item[name] !== identity[name]) return false;
    return true;
  });
}

/**
 * Whether a desired item of a keyed list is this live one. A key that we leave out has been defaulted,
 * but in an item that is not ours we know only the default of a port's protocol.
 */
export function isSameItem(desired: JsonObject, live: JsonObject, keys: readonly string[], isOurs: boolean): boolean {
  return keys.every(
    (key) => desired[key] === live[key] || (desired[key] === undefined && (isOurs || live[key] === 'TCP')),
  );
}

/** How a manager holds a path: as one value, as part of an atomic value above it, or by some of its children. */
export type Hold = 'leaf' | 'within-leaf' | 'children';

export function holdOf(owner: FieldOwner, live: unknown, path: FieldPath): Hold | undefined {
  const { node, isAbove } = descend(owner, live, path);
  if (!node) return undefined;
  if (isAbove) return 'within-leaf';
  return isLeaf(node) ? 'leaf' : 'children';
}

/** What a manager holds below a path. */
export function fieldsAt(owner: FieldOwner, live: unknown, path: FieldPath): FieldSet | undefined {
  return descend(owner, live, path).node;
}

/** Follows a path through a manager's fields. It stops early, above the path's end, at an atomic value. */
function descend({ fields }: FieldOwner, live: unknown, path: FieldPath): { node?: FieldSet; isAbove?: true } {
  let node: FieldSet | undefined = fields;
  let value = live;
  for (const step of path) {
    if (node !== fields && isLeaf(node)) return { node, isAbove: true };
    if (typeof step === 'number') {
      value = Array.isArray(value) ? value[step] : undefined;
      node = fieldsOfItem(node, value);
    } else {
      value = isObject(value) ? own(value, step) : undefined;
      node = node[`f:${step}`];
    }
    if (!node) return {};
  }
  return { node };
}
