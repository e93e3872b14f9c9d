// A CRD takes only a "structural" subset of JSON Schema: one type for each field, and no references.
import { isDeepStrictEqual } from 'node:util';
import { toJSONSchema, type $ZodType } from 'zod/v4/core';

/** The keywords that this module reads or writes. */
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

export class UnexpressibleError extends Error {
  constructor(field: string, why: string, mend: string) {
    super(`${field} cannot be expressed in a CRD: ${why}. ${mend}.`);
  }
}

export const RULES = 'x-kubernetes-validations';
const ANYTHING = 'x-kubernetes-preserve-unknown-fields';
const INT_OR_STRING = 'x-kubernetes-int-or-string';
const UNREPRESENTABLE = '~unrepresentable';
const VARYING_DEFAULT = '~varying-default';
const ANNOTATION = /^(title|description|default|example|x-kubernetes-.*)$/;
const BOUND = /^((min|max)(imum|Length|Items|Properties)|multipleOf)$/;
/** The API server reads other formats more narrowly than zod does, or warns about them. */
const FORMATS = new Set(['date-time', 'date', 'uuid', 'ipv4', 'ipv6', 'byte', 'password', 'int32', 'int64']);
/** Lookaround, back references and escapes that Go lacks, or reads in another way. */
const NOT_IN_GO = /\(\?<?[=!]|\\[1-9ukcpP]|\[\^?\]|\{(\d+,)?\d{4,}/;

interface Place {
  readonly field: string;
  readonly root: Schema;
  /** The references being expanded around this place. */
  readonly open: readonly string[];
}

export function structuralSchema(schema: $ZodType, field: string, io: 'input' | 'output'): Schema {
  const root = toJSONSchema(schema, {
    io,
    unrepresentable: ({ message }) => ({ [UNREPRESENTABLE]: message }),
    override({ zodSchema, jsonSchema }) {
      const { def } = zodSchema._zod;
      // Each read calls the function that gives the default. One result in the CRD would go to every object.
      if ('defaultValue' in def && !isDeepStrictEqual(def.defaultValue, def.defaultValue))
        jsonSchema[VARYING_DEFAULT] = true;
      // JSON Schema loses a pattern's flags, and without them it would refuse valid text.
      for (const { _zod } of def.checks ?? []) {
        const pattern = 'pattern' in _zod.def ? (_zod.def.pattern as RegExp | undefined) : undefined;
        if (pattern && /[ims]/.test(pattern.flags)) delete jsonSchema.pattern;
      }
    },
  }) as Schema;
  return convert(root, { field, root, open: ['#'] });
}

function convert(source: Schema, place: Place): Schema {
  const refuse = (why: string, mend: string): never => {
    throw new UnexpressibleError(place.field, why, mend);
  };
  if (source.$ref) {
    const { $ref, ...rest } = source;
    if (place.open.includes($ref)) refuse('it is recursive', 'Use z.unknown() where it repeats');
    const name = $ref.slice('#/$defs/'.length).replaceAll('~1', '/').replaceAll('~0', '~');
    return convert({ ...place.root.$defs?.[name], ...rest }, { ...place, open: [...place.open, $ref] });
  }
  const unrepresentable = source[UNREPRESENTABLE];
  if (typeof unrepresentable === 'string') {
    refuse(unrepresentable, 'Use a JSON type, such as z.iso.datetime() for a date or z.array() for a set');
  }
  if (source[VARYING_DEFAULT])
    refuse('its default differs each time', 'Make it optional, and keep a generated value in the status');
  if (source.uniqueItems) refuse('uniqueItems is forbidden', `Use .meta({ 'x-kubernetes-list-type': 'set' })`);
  if (source.not) refuse('it accepts no value', 'Remove it');

  const result = { ...shapeOf(source, place), ...pick(source, ANNOTATION) };
  if (source.rules) result[RULES] = [result[RULES] ?? [], source.rules].flat();
  return result;
}

function shapeOf(source: Schema, place: Place): Schema {
  const values = 'const' in source ? [source.const] : source.enum;
  const choices = source.anyOf ?? source.oneOf;
  if (choices) return unionOf(choices, place);
  if (values && typeof source.type !== 'string') return unionOf(values.map(literal), place);
  if (Array.isArray(source.type)) {
    const bounds = pick(source, /^(?!type$|rules$|x-kubernetes-)/);
    const alternatives = source.type.map((type) => ({ ...bounds, type }));
    return unionOf(alternatives, place);
  }
  if (source.allOf && !source.type) return intersectionOf(source.allOf, place);
  if (!source.type) return source[INT_OR_STRING] ? {} : { [ANYTHING]: true };
  if (source.type === 'null') return { nullable: true, [ANYTHING]: true };

  const result: Schema = { type: source.type, ...pick(source, BOUND), ...(values && { enum: values }) };
  if (source.type === 'object') return { ...result, ...fieldsOf(source, place) };
  if (source.type === 'array') return { ...result, items: itemsOf(source, place) };
  if (source.type === 'number' && values?.every(Number.isInteger)) result.type = 'integer';
  if (result.minimum === Number.MIN_SAFE_INTEGER) delete result.minimum;
  if (result.maximum === Number.MAX_SAFE_INTEGER) delete result.maximum;
  const { exclusiveMinimum: above, exclusiveMaximum: below, format, pattern } = source;
  if (typeof above === 'number') Object.assign(result, { minimum: above, exclusiveMinimum: true });
  if (typeof below === 'number') Object.assign(result, { maximum: below, exclusiveMaximum: true });
  if (typeof format === 'string' && FORMATS.has(format)) result.format = format;
  // The operator still checks a pattern that is left out here.
  if (typeof pattern === 'string' && !NOT_IN_GO.test(pattern)) result.pattern = pattern;
  return result;
}

function literal(value: unknown): Schema {
  return { type: value === null ? 'null' : typeof value, const: value };
}

function fieldsOf({ properties = {}, additionalProperties: others, required, ...rest }: Schema, place: Place): Schema {
  const within = (name: string): Place => ({ ...place, field: `${place.field}.${name}` });
  const fields = Object.entries(properties).map(([name, field]) => [name, convert(field, within(name))] as const);
  if (fields.length === 0 && typeof others === 'object' && Object.keys(others).length > 0) {
    return { additionalProperties: convert(others, within('*')), ...(required && { required }) };
  }
  return {
    ...(fields.length > 0 && { properties: Object.fromEntries(fields) }),
    ...(required?.length && { required }),
    // Named fields and a schema for the others cannot stand together, so the others are only kept.
    ...(Boolean(others || rest.patternProperties) && { [ANYTHING]: true }),
  };
}

function itemsOf({ prefixItems = [], items }: Schema, place: Place): Schema {
  const alternatives = typeof items === 'object' ? [...prefixItems, items] : prefixItems;
  return unionOf(alternatives, { ...place, field: `${place.field}[]` });
}

function unionOf(alternatives: readonly Schema[], place: Place): Schema {
  const present = alternatives.filter(({ type }) => type !== 'null').map((choice) => convert(choice, place));
  const merged = present.length > 0 ? present.reduce(either) : { [ANYTHING]: true };
  return present.length < alternatives.length ? { ...merged, nullable: true } : merged;
}

/** A structural schema that accepts whatever either accepts. Parsing in the operator does the rest. */
function either(a: Schema, b: Schema): Schema {
  if (isDeepStrictEqual(a, b)) return a;
  const nullable = Boolean(a.nullable || b.nullable) && { nullable: true };
  if (!a.type || a.type !== b.type) {
    const both = (...types: unknown[]): boolean =>
      [a, b].every((schema) => types.includes(schema[INT_OR_STRING] ? INT_OR_STRING : schema.type));
    if (both('integer', 'number')) return { type: 'number', ...nullable };
    return { [both('integer', 'string', INT_OR_STRING) ? INT_OR_STRING : ANYTHING]: true, ...nullable };
  }
  const shared = Object.entries(a).filter(([keyword, value]) => isDeepStrictEqual(value, b[keyword]));
  const result: Schema = { ...Object.fromEntries(shared), ...nullable };
  if (!('minimum' in result)) delete result.exclusiveMinimum;
  if (!('maximum' in result)) delete result.exclusiveMaximum;
  if (a.enum && b.enum) result.enum = [...new Set([...a.enum, ...b.enum])];
  if (typeof a.items === 'object' && typeof b.items === 'object') result.items = either(a.items, b.items);
  return a.type === 'object' ? { ...result, ...eitherFields(a, b) } : result;
}

function eitherFields(a: Schema, b: Schema): Schema {
  const [ofA, ofB] = [a.additionalProperties, b.additionalProperties];
  if (typeof ofA === 'object' && typeof ofB === 'object') return { additionalProperties: either(ofA, ofB) };
  if (ofA || ofB) return { [ANYTHING]: true };
  const fields = Object.entries({ ...a.properties, ...b.properties }).map(([name, field]) => {
    const [inA, inB] = [a.properties?.[name], b.properties?.[name]];
    // The server would give one alternative's default to the objects of all.
    return [name, inA && inB ? either(inA, inB) : pick(field, /^(?!default$)/)] as const;
  });
  const required = a.required?.filter((name) => b.required?.includes(name));
  return {
    properties: Object.fromEntries(fields),
    ...(required?.length && { required }),
    ...(Boolean(a[ANYTHING] || b[ANYTHING]) && { [ANYTHING]: true }),
  };
}

function intersectionOf(parts: readonly Schema[], place: Place): Schema {
  const converted = parts.map((part) => convert(part, place));
  if (converted.some((part) => part.type !== 'object' || part.additionalProperties)) {
    throw new UnexpressibleError(place.field, 'only objects can be intersected', 'Write it as one schema');
  }
  return converted.reduce((a, b) => ({
    ...a,
    ...b,
    properties: { ...a.properties, ...b.properties },
    required: [...new Set([...(a.required ?? []), ...(b.required ?? [])])],
    ...(Boolean(a[RULES] && b[RULES]) && { [RULES]: [a[RULES], b[RULES]].flat() }),
  }));
}

function pick(schema: Schema, keywords: RegExp): Schema {
  return Object.fromEntries(Object.entries(schema).filter(([keyword]) => keywords.test(keyword)));
}
