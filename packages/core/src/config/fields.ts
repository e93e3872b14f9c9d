import { isObject, type JsonObject, setOwn } from '../support/json.js';
import type { ValueType } from './values.js';

// The tree of keys that an operator accepts. Checking, variables, the listing and the JSON Schema all come from it.

export interface Leaf<T = unknown> {
  readonly type: ValueType<T>;
  readonly description?: string | undefined;
  /** The default, as a file would give it. */
  readonly fallback?: unknown;
  /** Marks a user's setting, whose type sees files' scalars as `Scalar`s. */
  readonly setting?: { readonly secret: boolean };
}

export type Fields = Readonly<Record<string, Leaf | Section>>;

export class Section<F extends Fields = Fields> {
  /** Every key that may be written here. A short key wins over a field of the same name. */
  readonly accepted: Fields;

  constructor(
    readonly fields: F,
    /** What its keys are, for messages: "an option", "a dependent". */
    readonly member = 'an option',
    /** Keys of its `settings` section that may also be written directly in this one. */
    readonly shortKeys: Fields = {},
  ) {
    // Short keys also come first, since a variable stands for the first key that it matches.
    this.accepted = { ...shortKeys, ...fields, ...shortKeys };
  }
}

export type ValuesOf<F extends Fields> = {
  readonly [Key in keyof F]: F[Key] extends Section<infer Inner>
    ? ValuesOf<Inner>
    : F[Key] extends Leaf<infer T>
      ? T
      : never;
};

export function option<T>(type: ValueType<T>, description: string): Leaf<T | undefined>;
export function option<T>(type: ValueType<T>, description: string, fallback: unknown): Leaf<T>;
export function option<T>(type: ValueType<T>, description: string, fallback?: unknown): Leaf<T> {
  return { type, description, fallback };
}

/** A number or boolean in a file, with its spelling: where text is wanted, `1.10` must not become "1.1". */
export class Scalar {
  constructor(
    readonly text: string,
    readonly value: unknown,
  ) {}
}

export function isMap(value: unknown): value is JsonObject {
  if (!isObject(value)) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function mapValues(record: JsonObject, change: (value: unknown, key: string) => unknown): JsonObject {
  const changed: JsonObject = {};
  for (const [key, value] of Object.entries(record)) setOwn(changed, key, change(value, key));
  return changed;
}

/** A copy in which each `Scalar` is its text. */
export function asText(value: unknown): unknown {
  if (value instanceof Scalar) return value.text;
  if (Array.isArray(value)) return value.map(asText);
  return isMap(value) ? mapValues(value, asText) : value;
}

/** The keys that files and variables can set. */
export function dataKeys({ accepted }: Section): string[] {
  return Object.entries(accepted).flatMap(([key, field]) => (field instanceof Section || field.type.schema ? key : []));
}

/** Each leaf with its path. With `accepted`, a leaf that has a short key is listed under both paths. */
export function leavesOf(
  field: Leaf | Section,
  path: readonly string[] = [],
  keys: 'fields' | 'accepted' = 'fields',
): [readonly string[], Leaf][] {
  if (!(field instanceof Section)) return [[path, field]];
  return Object.entries(field[keys]).flatMap(([key, inner]) => leavesOf(inner, [...path, key], keys));
}
