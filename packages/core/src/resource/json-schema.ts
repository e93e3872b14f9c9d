// The JSON Schema that zod gives and a CRD takes, and Kubernetes' extensions to it.

/** The keywords that the conversion reads or writes. */
export interface Schema {
  type?: string | string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  items?: Schema | boolean;
  prefixItems?: Schema[];
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  $ref?: string;
  $defs?: Record<string, Schema>;
  [keyword: string]: unknown;
}

export const RULES = 'x-kubernetes-validations';
export const ANYTHING = 'x-kubernetes-preserve-unknown-fields';
export const INT_OR_STRING = 'x-kubernetes-int-or-string';
export const LIST_TYPE = 'x-kubernetes-list-type';

/** Is told of each check of one field that the CRD cannot hold. */
export type LeaveOut = (check: string) => void;

export function pick(schema: Schema, keywords: RegExp): Schema {
  return Object.fromEntries(Object.entries(schema).filter(([keyword]) => keywords.test(keyword)));
}

/** The schemas of a structural schema's fields and items. */
export function childrenOf({ properties = {}, additionalProperties, items }: Schema): Schema[] {
  return [...Object.values(properties), additionalProperties, items].filter((child) => typeof child === 'object');
}

/** The expressions of the CEL rules on this very schema. */
export function rulesOf(schema: Schema): string[] {
  const rules = [schema[RULES] ?? [], schema.rules ?? []].flat() as { rule: string }[];
  return rules.map(({ rule }) => rule);
}
