// client-node's model types describe its own classes. These types turn them into the JSON that the server speaks.
import type { ObjectMeta } from './object.js';

type Dashed<Name> = Name extends `${infer Head}_${infer Rest}` ? `${Head}-${Dashed<Rest>}` : Name;

type WireName<Model, Name> = Name extends `_${infer Reserved}`
  ? Reserved
  : Name extends `x_kubernetes_${string}`
    ? Dashed<Name>
    : Name extends 'ref' | 'schema'
      ? 'x_kubernetes_validations' extends keyof Model
        ? `$${Name}`
        : Name
      : Name;

/** A model as JSON: real field names, times as strings, and `unknown` for free-form values. */
export type Wire<Model> = unknown extends Model
  ? unknown
  : Model extends Date
    ? string
    : Model extends readonly (infer Item)[]
      ? Wire<Item>[]
      : Model extends object
        ? { [Name in keyof Model as WireName<Model, Name>]: Wire<Model[Name]> }
        : Model;

/** A stored object of a built-in kind. */
export type BuiltIn<ApiVersion extends string, Kind extends string, Model> = {
  apiVersion: ApiVersion;
  kind: Kind;
  metadata: ObjectMeta;
} & Wire<Omit<Model, 'apiVersion' | 'kind' | 'metadata'>>;
