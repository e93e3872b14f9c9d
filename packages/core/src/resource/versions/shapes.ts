// The shape of a structural schema is its fields and their types, without checks, defaults or descriptions.
import { isObject, type JsonObject, own, setOwn } from '../../support/json.js';
import { ANYTHING, INT_OR_STRING, type Schema } from '../json-schema.js';

const ANY_VALUE: Schema = { [ANYTHING]: true, nullable: true };

/** The schema of a field, or nothing for one that the API server would prune. */
export function fieldSchema(schema: Schema, name: string): Schema | undefined {
  const field = own(schema.properties, name) ?? schema.additionalProperties;
  if (typeof field === 'object') return field;
  return field || schema[ANYTHING] ? ANY_VALUE : undefined;
}

export function itemSchema({ items }: Schema): Schema {
  return typeof items === 'object' ? items : ANY_VALUE;
}

/** A deep copy of what the schema can hold of a value. Unknown fields and values of another type are left out. */
export function pruned(value: unknown, schema: Schema | undefined): unknown {
  if (!schema || !hasType(value, schema)) return undefined;
  if (Array.isArray(value)) {
    return value.map((item) => pruned(item, itemSchema(schema))).filter((item) => item !== undefined);
  }
  if (!isObject(value)) return value;
  const copy: JsonObject = {};
  for (const name of Object.keys(value)) {
    const field = pruned(value[name], fieldSchema(schema, name));
    if (field !== undefined) setOwn(copy, name, field);
  }
  return copy;
}

/** Whether each part of a value has the right type. Unknown fields pass: the installed CRD may be newer than we are. */
export function fits(value: unknown, schema: Schema | undefined): boolean {
  if (!schema) return true;
  if (!hasType(value, schema)) return false;
  if (Array.isArray(value)) return value.every((item) => fits(item, itemSchema(schema)));
  return !isObject(value) || Object.keys(value).every((name) => fits(value[name], fieldSchema(schema, name)));
}

function hasType(value: unknown, schema: Schema): boolean {
  if (value === undefined) return false;
  if (value === null) return schema['nullable'] === true;
  if (schema[INT_OR_STRING]) return typeof value === 'string' || Number.isInteger(value);
  switch (schema.type) {
    case undefined:
      return true;
    case 'object':
      return isObject(value);
    case 'array':
      return Array.isArray(value);
    case 'integer':
      return Number.isInteger(value);
    case 'number':
      return Number.isFinite(value);
    default:
      return typeof value === schema.type;
  }
}

export function haveSameShape(a: Schema | boolean | undefined, b: Schema | boolean | undefined): boolean {
  if (typeof a !== 'object' || typeof b !== 'object') return a === b;
  const names = Object.keys({ ...a.properties, ...b.properties });
  return (
    ['type', 'nullable', ANYTHING, INT_OR_STRING].every((keyword) => a[keyword] === b[keyword]) &&
    haveSameShape(a.items, b.items) &&
    haveSameShape(a.additionalProperties, b.additionalProperties) &&
    names.every((name) => haveSameShape(own(a.properties, name), own(b.properties, name)))
  );
}
