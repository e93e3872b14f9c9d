// Makes zod schemas from the generated structure. There, `Name[]` is a list, `Name{}` a map, `(a|b)` a choice,
// and `!` marks a required field. A field's schema is made when it is first used, so an import costs little.
import { z } from 'zod';
import { StartupError } from '../support/errors.js';
import { MERGING } from './generated/merge-keys.js';
import { STRUCTURE } from './generated/structure.js';
import type { Override } from './override.js';
import { IntOrString, Quantity } from './scalars.js';

type Shape<T> = {
  [Field in keyof T]-?: undefined extends T[Field]
    ? z.ZodOptional<z.ZodType<Exclude<T[Field], undefined>, Exclude<T[Field], undefined>>>
    : z.ZodType<T[Field], T[Field]>;
};

/** The schema of one of Kubernetes' types. */
export interface ObjectSchema<T>
  extends z.ZodType<T, T>, Pick<z.ZodObject<Shape<T>>, 'shape' | 'pick' | 'omit' | 'extend'> {}

/** The whole type, its override, or its override as an item of a list that is merged by a key. */
type Form = 'whole' | 'override' | `item by ${string}`;

const SCALARS: Record<string, z.ZodType> = {
  string: z.string(),
  boolean: z.boolean(),
  int32: z.int32(),
  int64: z.int(),
  Quantity,
  IntOrString,
};

const made = new Map<string, z.ZodType>();
const typeNames = new Map<unknown, string>();

export function schemaOf<T>(name: string): ObjectSchema<T> {
  return schemaFor(name, 'whole') as ObjectSchema<T>;
}

/** The schema of an override of the given type, for `strategicMerge`. */
export function overrideOf<T>(schema: ObjectSchema<T>): z.ZodType<Override<T>, Override<T>> {
  return schemaFor(typeNameOf('overrideOf', schema), 'override') as z.ZodType<Override<T>, Override<T>>;
}

export function typeNameOf(caller: string, schema: unknown): string {
  const name = typeNames.get(schema);
  if (name) return name;
  throw new StartupError(`${caller} takes a schema as kube-tender/schemas exports it, such as PodTemplateSpec.`);
}

function schemaFor(notation: string, form: Form): z.ZodType {
  const id = `${notation} ${form}`;
  const schema = SCALARS[notation] ?? made.get(id) ?? make(notation, form);
  made.set(id, schema);
  return schema;
}

function make(notation: string, form: Form): z.ZodType {
  if (notation.endsWith('?')) return schemaFor(notation.slice(0, -1), form).optional();
  if (notation.endsWith('[]')) return z.array(schemaFor(notation.slice(0, -2), form));
  if (notation.endsWith('{}')) return z.record(z.string(), schemaFor(notation.slice(0, -2), form));
  if (notation.startsWith('(')) return z.enum(notation.slice(1, -1).split('|'));
  const shape = {};
  for (const [field, type] of Object.entries({ ...STRUCTURE[notation], ...directivesOf(form) })) {
    Object.defineProperty(shape, field, { enumerable: true, get: () => fieldSchema(notation, field, type, form) });
  }
  const schema = z.object(shape);
  if (form === 'whole') typeNames.set(schema, notation);
  return schema;
}

function directivesOf(form: Form): Record<string, string> {
  if (form === 'whole') return {};
  return form === 'override' ? { $patch: '(replace)' } : { $patch: '(delete)', $retainKeys: 'string[]' };
}

function fieldSchema(owner: string, field: string, marked: string, form: Form): z.ZodType {
  const type = marked.replace(/!$/, '');
  // Kubernetes reads an empty text as a choice that was not made.
  const mayBeEmpty = type === marked && /^\([^|].*\)$/.test(type) && field !== '$patch';
  const isRequired = form === 'whole' ? type !== marked : form === `item by ${field}`;
  const notation = (mayBeEmpty ? `(|${type.slice(1)}` : type) + (isRequired ? '' : '?');
  if (form === 'whole') return schemaFor(notation, form);
  const key = MERGING[owner]?.[field]?.key;
  // A list with no key is replaced, so its items must be whole.
  return schemaFor(notation, key ? `item by ${key}` : type.endsWith('[]') ? 'whole' : 'override');
}
