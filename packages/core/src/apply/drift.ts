import { type FieldOwner, fieldOwnersOf, type FieldSet } from '../cache/compact.js';
import type { KubernetesObject } from '../resource/object.js';
import { contains, isObject, jsonEqual, type JsonObject, own } from '../support/json.js';
import {
  type FieldPath,
  fieldsAt,
  fieldsOfItem,
  type Hold,
  holdOf,
  isLeaf,
  isSameItem,
  itemsOf,
} from './field-paths.js';

export function ourFields(live: KubernetesObject, manager: string): FieldOwner | undefined {
  return fieldOwnersOf(live).find((owner) => owner.isApply && owner.manager === manager);
}

/**
 * The first desired field that someone has changed, given that `desired` is what we last applied.
 * A field that we still own is as we applied it, however the server spells it: that spares per-kind normalising.
 */
export function findDrift(desired: JsonObject, live: KubernetesObject, manager: string): FieldPath | undefined {
  const ours = ourFields(live, manager);
  return new Comparison(live, ours).fields(desired, live as unknown as JsonObject, ours?.fields);
}

/** Finds drift when no stored hash shows that `desired` is what we applied: values must be equal, and we must own nothing more. */
export function findDifference(desired: JsonObject, live: KubernetesObject, manager: string): FieldPath | undefined {
  const ours = ourFields(live, manager);
  const changed = new Comparison(live, ours).fields(desired, live as unknown as JsonObject, undefined);
  return changed ?? (ours && findDropped(ours.fields, desired));
}

/** The other manager that holds a field. A removed field has none. */
export function managerOf(live: KubernetesObject, path: FieldPath, manager: string): string | undefined {
  const ours = ourFields(live, manager);
  return fieldOwnersOf(live).findLast((owner) => owner !== ours && holdOf(owner, live, path))?.manager;
}

/** The first field in which two objects differ. */
export function firstDifference(a: unknown, b: unknown): FieldPath | undefined {
  if (jsonEqual(a, b)) return undefined;
  if (!isObject(a) || !isObject(b)) return [];
  const key = Object.keys({ ...a, ...b }).find((name) => !jsonEqual(own(a, name), own(b, name))) ?? '';
  return [key, ...(firstDifference(own(a, key), own(b, key)) ?? [])];
}

function findDropped(owned: FieldSet, desired: unknown): FieldPath | undefined {
  for (const [step, children] of Object.entries(owned)) {
    if (!children || !step.startsWith('f:')) continue;
    const name = step.slice(2);
    const value = isObject(desired) ? own(desired, name) : undefined;
    if (value === undefined) return [name];
    if (Array.isArray(value) && itemsOf(children).length > value.length) return [name];
    const below = findDropped(children, value);
    if (below) return [name, ...below];
  }
  return undefined;
}

class Comparison {
  readonly #path: (string | number)[] = [];

  constructor(
    private readonly live: KubernetesObject,
    private readonly ours: FieldOwner | undefined,
  ) {}

  fields(desired: JsonObject, actual: JsonObject, owned: FieldSet | undefined): FieldPath | undefined {
    for (const name in desired) {
      const wanted = desired[name];
      const found = own(actual, name);
      if (wanted === found) continue;
      const drift = this.#at(name, wanted, found, owned?.[`f:${name}`]);
      if (drift) return drift;
    }
    return undefined;
  }

  #at(step: string | number, desired: unknown, actual: unknown, owned: FieldSet | undefined): FieldPath | undefined {
    this.#path.push(step);
    let drift: FieldPath | undefined;
    if (Array.isArray(desired)) drift = this.#list(desired, Array.isArray(actual) ? actual : [], owned);
    else if (isObject(desired)) drift = this.#map(desired, actual, owned);
    else drift = this.#unless(owned !== undefined || desired === actual);
    this.#path.pop();
    return drift;
  }

  #map(desired: JsonObject, actual: unknown, owned: FieldSet | undefined): FieldPath | undefined {
    const present = isObject(actual) ? actual : undefined;
    if (owned && isLeaf(owned)) {
      // An atomic map that is ours, or a granular one whose keys have all been taken or removed.
      if (contains(present ?? {}, desired)) return undefined;
      const hasKeys = present && Object.keys(desired).every((name) => Object.hasOwn(present, name));
      if (hasKeys && !this.#othersHold('children')) return undefined;
    } else if (!owned) {
      if (!present) return this.fields(desired, {}, undefined) ?? this.#unless(false);
      if (this.#othersHold('leaf')) return this.#unless(jsonEqual(desired, present));
    }
    return this.fields(desired, present ?? {}, owned);
  }

  #list(desired: unknown[], actual: unknown[], owned: FieldSet | undefined): FieldPath | undefined {
    if (owned && isLeaf(owned)) return undefined;
    if (!owned) {
      // Others' items in a keyed list or a set are no drift. In an atomic list they are.
      if (jsonEqual(desired, actual)) return undefined;
      if (!this.#othersHold('children') || !isSubsequence(desired, actual)) return this.#unless(false);
      // An item of theirs may contain all that ours says, and still have another key.
      return this.#unless(desired.every((item) => this.#hasKeyOf(item, actual)));
    }
    const [sample] = itemsOf(owned);
    const keys = sample?.isKeyed && isObject(sample.identity) ? Object.keys(sample.identity) : undefined;
    if (!keys) return this.#unless(desired.every((item) => actual.some((other) => jsonEqual(item, other))));
    let next = 0;
    for (const item of desired) {
      const found = this.#findItem(item, actual, next, keys, owned);
      if (typeof found !== 'number') return found;
      next = found + 1;
    }
    return undefined;
  }

  /** The position of the item at or after `from`, or else the drift: managedFields does not show a reordering. */
  #findItem(item: unknown, actual: unknown[], from: number, keys: string[], owned: FieldSet): number | FieldPath {
    let drift: FieldPath | undefined;
    for (let index = from; index < actual.length; index++) {
      const candidate = actual[index];
      if (!isObject(item) || !isObject(candidate)) continue;
      const ours = fieldsOfItem(owned, candidate);
      if (!isSameItem(item, candidate, keys, ours !== undefined)) continue;
      this.#path.push(index);
      const within = this.fields(item, candidate, ours);
      this.#path.pop();
      if (!within) return index;
      drift ??= within;
    }
    return drift ?? [...this.#path];
  }

  #hasKeyOf(item: unknown, actual: unknown[]): boolean {
    const lists = fieldOwnersOf(this.live).map((owner) => fieldsAt(owner, this.live, this.#path) ?? {});
    const [sample] = lists.flatMap(itemsOf);
    if (!isObject(item) || !isObject(sample?.identity)) return true;
    const keys = Object.keys(sample.identity);
    return actual.some((other) => isObject(other) && isSameItem(item, other, keys, false));
  }

  #othersHold(hold: Hold): boolean {
    return fieldOwnersOf(this.live).some(
      (owner) => owner !== this.ours && holdOf(owner, this.live, this.#path) === hold,
    );
  }

  #unless(isRight: boolean): FieldPath | undefined {
    return isRight ? undefined : [...this.#path];
  }
}

function isSubsequence(items: unknown[], list: unknown[]): boolean {
  let found = 0;
  for (const candidate of list) if (found < items.length && contains(candidate, items[found])) found++;
  return found === items.length;
}
