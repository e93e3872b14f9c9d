import type { MergeKeys } from './generated/merge-keys.js';

type KeyOf<Field, Item> = Field extends keyof MergeKeys ? MergeKeys[Field] & keyof Item : never;

type ItemOverride<Item, Key extends keyof Item> = Fields<Item> &
  Required<Pick<Item, Key>> & { $patch?: 'delete'; $retainKeys?: string[] };

type FieldOverride<Field, Value> = Value extends readonly (infer Item)[]
  ? [KeyOf<Field, Item>] extends [never]
    ? Value
    : ItemOverride<Item, KeyOf<Field, Item>>[]
  : Value extends object
    ? string extends keyof Value
      ? { [key: string]: Value[keyof Value] | null }
      : Override<Value>
    : Value;

type Fields<T> = { [Field in keyof T]?: FieldOverride<Field, T[Field]> | null };

/** A strategic merge patch of `T`. Every field is optional, but for the key of each item in a list that is merged. */
export type Override<T> = Fields<T> & { $patch?: 'replace' };
