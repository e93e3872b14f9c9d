// Finds what a conversion there and back would change, and puts it back later.
import { canonical, digest, isObject, type JsonObject, own, setOwn } from '../../support/json.js';
import type { Schema } from '../json-schema.js';
import { fieldSchema, fits, itemSchema } from './shapes.js';

/** A field's name, or a list item: a digest of its identity, and how many items before it have the same. */
export type Step = string | readonly [identity: string, occurrence: number];

/** One place where the converters do not give back the original. */
export interface LostField {
  readonly path: readonly Step[];
  /** The original value. Absent if the original had none. */
  readonly value?: unknown;
  /** A digest of what the converters gave instead, if anything. Once they give something else, a user has edited it. */
  readonly instead?: string | undefined;
}

export const DIGEST_LENGTH = 12;

function digestOf(value: unknown): string | undefined {
  return value === undefined ? undefined : digest(JSON.stringify(canonical(value, () => true)), DIGEST_LENGTH);
}

/** What must be put into `returned` to get `original`. */
export function lostFields(original: JsonObject, returned: JsonObject, root: Schema): LostField[] {
  const lost: LostField[] = [];
  const compare = (value: unknown, other: unknown, schema: Schema, path: readonly Step[]): void => {
    if (value === other) return;
    if (isObject(value) && isObject(other)) {
      for (const name of Object.keys({ ...value, ...other }).sort()) {
        compare(own(value, name), own(other, name), fieldSchema(schema, name) ?? {}, [...path, name]);
      }
    } else if (Array.isArray(value) && Array.isArray(other) && value.length === other.length) {
      if (JSON.stringify(value) === JSON.stringify(other)) return;
      itemSteps(other, schema).forEach((step, i) => compare(value[i], other[i], itemSchema(schema), [...path, step]));
    } else lost.push({ path, value: canonical(value, () => true), instead: digestOf(other) });
  };
  compare(original, returned, root, []);
  return lost;
}

/** Items are known by their keys, their `name` or else their content, so that a kept value follows an item that moves. */
export function itemSteps(items: readonly unknown[], schema: Schema): Step[] {
  const keys = (schema['x-kubernetes-list-map-keys'] as string[] | undefined) ?? ['name'];
  const counts = new Map<string, number>();
  return items.map((item) => {
    const values = isObject(item) ? keys.map((key) => own(item, key)) : [];
    const identity = digestOf(values.some((value) => value !== undefined) ? values : item) ?? '';
    const occurrence = counts.get(identity) ?? 0;
    counts.set(identity, occurrence + 1);
    return [identity, occurrence];
  });
}

/** A copy of `converted` with each lost field put back, unless its place has gone, was edited or has another type. */
export function withRestored(converted: JsonObject, lost: readonly LostField[], root: Schema): JsonObject {
  const copy = structuredClone(converted);
  const locator = new Locator(copy, root);
  // All places are found before any is changed, since a change alters the identity of the items around it.
  const changes = lost.flatMap(({ path, value, instead }) => {
    const place = locator.find(path);
    if (!place || locator.digestAt(place) !== instead) return [];
    const isAllowed = value === undefined ? !Array.isArray(place.parent) : fits(value, place.schema);
    return isAllowed ? [{ ...place, value }] : [];
  });
  for (const { parent, key, value } of changes) {
    if (value === undefined) delete parent[key];
    else setOwn(parent, key, value);
  }
  return copy;
}

interface Place {
  /** An object, or a list with the index as `key`. */
  readonly parent: JsonObject;
  readonly key: string;
  readonly schema: Schema | undefined;
}

/** Follows paths in one object. It hashes no part twice, however many paths a record holds. */
class Locator {
  readonly #indexes = new Map<unknown[], Map<string, number>>();
  readonly #digests = new Map<unknown, string | undefined>();

  constructor(
    private readonly object: JsonObject,
    private readonly root: Schema,
  ) {}

  find(path: readonly Step[]): Place | undefined {
    let place: Place = { parent: { object: this.object }, key: 'object', schema: this.root };
    for (const step of path) {
      const parent = own(place.parent, place.key);
      const schema = place.schema ?? {};
      if (typeof step === 'string') {
        if (!isObject(parent)) return undefined;
        place = { parent, key: step, schema: fieldSchema(schema, step) };
      } else {
        const index = Array.isArray(parent) ? this.#indexOf(parent, schema, step) : undefined;
        if (index === undefined) return undefined;
        place = { parent: parent as JsonObject, key: String(index), schema: itemSchema(schema) };
      }
    }
    return place;
  }

  digestAt({ parent, key }: Place): string | undefined {
    const value = own(parent, key);
    if (!this.#digests.has(value)) this.#digests.set(value, digestOf(value));
    return this.#digests.get(value);
  }

  #indexOf(items: unknown[], schema: Schema, step: Step): number | undefined {
    const indexes = this.#indexes.get(items) ?? new Map(itemSteps(items, schema).map((each, i) => [String(each), i]));
    this.#indexes.set(items, indexes);
    return indexes.get(String(step));
  }
}
