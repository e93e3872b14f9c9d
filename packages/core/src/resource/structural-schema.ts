// A CRD takes only a "structural" subset of JSON Schema: one type for each field, and no references.
// The result accepts all that zod accepts, and each check that it cannot hold is reported.
import { isDeepStrictEqual } from 'node:util';
import type { $ZodType } from 'zod/v4/core';
import { own } from '../support/json.js';
import { ANYTHING, childrenOf, INT_OR_STRING, LIST_TYPE, pick, RULES, rulesOf, type Schema } from './json-schema.js';
import { scalarChecks } from './scalar-checks.js';
import { either, isExact } from './union-schema.js';
import {
  CONVERSION,
  type Conversion,
  markedJsonSchema,
  type Side,
  UNREPRESENTABLE,
  UNSTATED,
  VARYING_DEFAULT,
} from './zod-schema.js';

export class UnexpressibleError extends Error {
  constructor(field: string, why: string, remedy: string) {
    super(`${field} cannot be expressed in a CRD: ${why}. ${remedy}.`);
  }
}

const ANNOTATION = /^(title|description|default|example|x-kubernetes-.*)$/;
const SIZE = /^(min|max)(Items|Properties)$/;

export interface SchemaOptions {
  /** `spec` or `status`. */
  readonly field: string;
  readonly io: Side;
  /** The expressions of the CEL rules on the whole object. */
  readonly rules: readonly string[];
  /** Is told, in a sentence, of each difference between the zod schema and the result. */
  readonly warn: (warning: string) => void;
}

interface Place extends SchemaOptions {
  readonly root: Schema;
  /** The references being expanded around this place. */
  readonly open: readonly string[];
  /** The server needs a type here: for the whole spec, or for the items or keys of a set or a keyed list. */
  readonly needsType?: boolean;
  readonly isOptional?: boolean;
  /** The fields by which the items of the list around this place are keyed. */
  readonly listKeys?: readonly string[] | undefined;
}

export function structuralSchema(schema: $ZodType, options: SchemaOptions): Schema {
  const root = markedJsonSchema(schema, options.io);
  const result = convert(root, { ...options, root, open: ['#'], needsType: true });
  settleNulls(result);
  return result;
}

function convert(source: Schema, around: Place): Schema {
  const refuse = (why: string, remedy: string): never => {
    throw new UnexpressibleError(around.field, why, remedy);
  };
  if (source.$ref) {
    const { $ref, ...rest } = source;
    if (around.open.includes($ref)) refuse('it is recursive', 'Use z.unknown() where it repeats');
    const name = $ref.slice('#/$defs/'.length).replaceAll('~1', '/').replaceAll('~0', '~');
    return convert({ ...around.root.$defs?.[name], ...rest }, { ...around, open: [...around.open, $ref] });
  }
  const unrepresentable = source[UNREPRESENTABLE];
  if (typeof unrepresentable === 'string') {
    refuse(unrepresentable, 'Use a JSON type, such as z.iso.datetime() for a date or z.array() for a set');
  }
  if (source[VARYING_DEFAULT])
    refuse('its default differs each time', 'Make it optional, and keep a generated value in the status');
  if (source.uniqueItems) refuse('uniqueItems is forbidden', `Use .meta({ 'x-kubernetes-list-type': 'set' })`);
  if (source.not) refuse('it accepts no value', 'Remove it');

  const place = { ...around, rules: [...around.rules, ...rulesOf(source)] };
  for (const check of (source[UNSTATED] ?? []) as string[]) leaveOut(place, check);
  const result = { ...inputShapeOf(source, place), ...pick(source, ANNOTATION) };
  if (source.rules) result[RULES] = [result[RULES] ?? [], source.rules].flat();
  return result;
}

function leaveOut({ field, io, warn }: Place, check: string): void {
  warn(`${field}: the server does not check ${check}. ${io === 'input' ? 'The operator does' : 'Nothing does'}.`);
}

/** The shape of what may be written, where zod converts a value before it checks it. */
function inputShapeOf(source: Schema, place: Place): Schema {
  const conversion = source[CONVERSION] as Conversion | undefined;
  const converted = shapeOf(source, place);
  if (!conversion) return converted;
  const { by, takesAnyType, checks } = conversion;
  if ((takesAnyType && place.needsType) || isReadByRule(source, converted, place)) {
    place.warn(`${place.field}: the server checks the value before ${by}, since a rule or its place needs the type.`);
    return converted;
  }
  const input = shapeOf(checks, place);
  if (!takesAnyType) {
    leaveOut(place, `what follows ${by}`);
    return input;
  }
  leaveOut(place, `the value, which ${by} converts`);
  // The server drops a null from an optional field, so that a blank in YAML still gives the default.
  return { ...pick(input, /^(?!type$|format$|nullable$)/), [ANYTHING]: true, ...nullUnless(place, converted) };
}

function nullUnless({ isOptional }: Place, converted: Schema): Schema {
  return isOptional && !converted.nullable ? {} : { nullable: true };
}

/** A rule compiles only if the fields that it reads have a type, and it is affordable only if they have a size. */
function isReadByRule(source: Schema, converted: Schema, { field, rules }: Place): boolean {
  const name = /(\w+)\W*$/.exec(field)?.[1] ?? '';
  const isNamed = rules.some((rule) => rule.includes(name));
  const isInner = /\W$/.test(field) && rules.length > 0;
  const hasExtension = Object.keys(source).some((keyword) => keyword.startsWith('x-kubernetes-'));
  return isNamed || isInner || hasExtension || rulesOf(source).length + allRulesOf(converted).length > 0;
}

function allRulesOf(schema: Schema): string[] {
  return [...rulesOf(schema), ...childrenOf(schema).flatMap(allRulesOf)];
}

function shapeOf(source: Schema, place: Place): Schema {
  const values = 'const' in source ? [source.const] : source.enum;
  const choices = source.anyOf ?? source.oneOf;
  if (choices) return unionOf(choices, place);
  if (values && typeof source.type !== 'string') return unionOf(values.map(literal), place);
  if (Array.isArray(source.type)) {
    const bounds = pick(source, /^(?!type$|rules$|x-kubernetes-|~)/);
    const alternatives = source.type.map((type) => ({ ...bounds, type }));
    return unionOf(alternatives, place);
  }
  if (source.allOf && !source.type) return intersectionOf(source.allOf, place);
  if (!source.type) return source[INT_OR_STRING] ? {} : { [ANYTHING]: true, nullable: true };
  if (source.type === 'null') return unionOf([source], place);

  const result: Schema = { type: source.type, ...pick(source, SIZE), ...(values && { enum: values }) };
  if (source.type === 'object') return { ...result, ...fieldsOf(source, place) };
  if (source.type === 'array') return { ...result, items: itemsOf(source, place) };
  if (source.type === 'number' && values?.every(Number.isInteger)) result.type = 'integer';
  return { ...result, ...scalarChecks(source, (check) => leaveOut(place, check)) };
}

function literal(value: unknown): Schema {
  return { type: value === null ? 'null' : typeof value, const: value };
}

function fieldsOf({ properties = {}, additionalProperties: others, required, ...rest }: Schema, place: Place): Schema {
  const within = (name: string): Place => ({
    ...place,
    field: `${place.field}.${name}`,
    needsType: Boolean(place.listKeys?.includes(name)),
    isOptional: !required?.includes(name),
    listKeys: undefined,
  });
  const fields = Object.entries(properties).map(([name, field]) => [name, convert(field, within(name))] as const);
  const checksOthers = typeof others === 'object' && Object.keys(others).length > 0;
  if (rest.propertyNames && !isDeepStrictEqual(rest.propertyNames, { type: 'string' })) leaveOut(place, 'its keys');
  if (fields.length === 0 && checksOthers) {
    const values = convert(others, { ...within('*'), isOptional: false });
    return { additionalProperties: values, ...(required && { required }) };
  }
  if (checksOthers || rest.patternProperties) leaveOut(place, 'the values of the keys that it does not name');
  return {
    ...(fields.length > 0 && { properties: Object.fromEntries(fields) }),
    ...(required?.length && { required }),
    // Named fields and a schema for the others cannot stand together, so the others are only kept.
    ...(Boolean(others || rest.patternProperties) && { [ANYTHING]: true }),
  };
}

function itemsOf(list: Schema, place: Place): Schema {
  const { prefixItems = [], items } = list;
  const alternatives = typeof items === 'object' ? [...prefixItems, items] : prefixItems;
  const listKeys = list['x-kubernetes-list-map-keys'] as string[] | undefined;
  const field = `${place.field}[]`;
  const merged = unionOf(alternatives, { ...place, field, needsType: isUnique(list), isOptional: false, listKeys });
  if (prefixItems.some((item) => !isDeepStrictEqual(item, alternatives.at(-1))))
    leaveOut(place, 'which item stands where');
  return merged;
}

function isUnique(list: Schema): boolean {
  return list[LIST_TYPE] === 'set' || list[LIST_TYPE] === 'map';
}

function unionOf(alternatives: readonly Schema[], place: Place): Schema {
  const present = alternatives.filter(({ type }) => type !== 'null').map((choice) => convert(choice, place));
  const merged = present.length > 0 ? present.reduce(either) : { [ANYTHING]: true };
  if (!isExact(merged, present)) leaveOut(place, 'that it fits one of its alternatives');
  const kept = allRulesOf(merged);
  for (const rule of present.flatMap(allRulesOf).filter((each) => !kept.includes(each))) {
    place.warn(
      `${place.field}: nothing checks the rule ${JSON.stringify(rule)}, since only some alternatives have it. ` +
        'Put it on the union, or use .refine().',
    );
  }
  return present.length < alternatives.length ? { ...merged, nullable: true } : merged;
}

function intersectionOf(parts: readonly Schema[], place: Place): Schema {
  const converted = parts.map((part) => convert(part, place));
  if (!converted.every(hasNamedFields)) {
    throw new UnexpressibleError(place.field, 'only objects can be intersected', 'Write it as one schema');
  }
  return converted.reduce((a, b) => both(a, b, place));
}

function hasNamedFields(schema: Schema): boolean {
  return schema.type === 'object' && !schema.additionalProperties;
}

function both(a: Schema, b: Schema, place: Place): Schema {
  const fields = Object.entries({ ...a.properties, ...b.properties }).map(([name, last]) => {
    const first = own(a.properties, name) ?? last;
    if (isDeepStrictEqual(first, last)) return [name, last] as const;
    const within = { ...place, field: `${place.field}.${name}` };
    if (hasNamedFields(first) && hasNamedFields(last)) return [name, both(first, last, within)] as const;
    leaveOut(within, 'the first of its two schemas');
    return [name, last] as const;
  });
  return {
    ...a,
    ...b,
    properties: Object.fromEntries(fields),
    required: [...new Set([...(a.required ?? []), ...(b.required ?? [])])],
    ...(Boolean(a[RULES] && b[RULES]) && { [RULES]: [a[RULES], b[RULES]].flat() }),
  };
}

function settleNulls(schema: Schema): void {
  // The server checks null against `enum`, and refuses it even if it is listed. It skips `allOf` for null.
  if (schema.nullable && schema.enum) {
    schema.allOf = [{ enum: schema.enum }];
    delete schema.enum;
  }
  // The server refuses a CRD in which such items may be null.
  if (isUnique(schema) && typeof schema.items === 'object') delete schema.items.nullable;
  for (const child of childrenOf(schema)) settleNulls(child);
}
