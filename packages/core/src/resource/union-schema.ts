// A CRD has one schema for each field, so the alternatives of a union are merged.
import { isDeepStrictEqual } from 'node:util';
import { own } from '../support/json.js';
import { ANYTHING, INT_OR_STRING, pick, type Schema } from './json-schema.js';

/** Keywords that the server applies to values of these types only, so that other alternatives can stand beside them. */
const TYPED_CHECKS = [
  { types: ['string'], keywords: /^(pattern|(min|max)Length)$/ },
  { types: ['integer', 'number'], keywords: /^((min|max)imum|exclusiveM(in|ax)imum|multipleOf)$/ },
];

/** A structural schema that accepts whatever either accepts. */
export function either(a: Schema, b: Schema): Schema {
  if (isDeepStrictEqual(a, b)) return a;
  const result = a.type && a.type === b.type ? ofOneType(a, b) : ofTwoTypes(a, b);
  if (a.nullable || b.nullable) result.nullable = true;
  if (a.enum && b.enum && (result.type || result[INT_OR_STRING])) result.enum = [...new Set([...a.enum, ...b.enum])];
  return result;
}

/** Whether `merged` accepts nothing but what one of the alternatives accepts. */
export function isExact(merged: Schema, alternatives: readonly Schema[]): boolean {
  const checksOf = (schema: Schema) => pick(schema, /^(?!(title|description|default|example|nullable)$)/);
  const whole = checksOf(merged);
  if (merged.enum || alternatives.some((each) => isDeepStrictEqual(checksOf(each), whole))) return true;
  const isKept = (each: Schema) =>
    Object.entries(checksOf(each)).every(([keyword, value]) => keyword === 'type' || value === merged[keyword]);
  return Boolean(merged[INT_OR_STRING]) && alternatives.every(isKept);
}

function ofTwoTypes(a: Schema, b: Schema): Schema {
  const both = (...types: unknown[]): boolean =>
    [a, b].every((schema) => types.includes(schema[INT_OR_STRING] ? INT_OR_STRING : schema.type));
  const result: Schema = both('integer', 'number')
    ? { type: 'number' }
    : { [both('integer', 'string', INT_OR_STRING) ? INT_OR_STRING : ANYTHING]: true };
  for (const { types, keywords } of TYPED_CHECKS) {
    const concerned = [a, b].filter(({ type }) => !type || types.includes(String(type)));
    if (concerned.length > 0) Object.assign(result, concerned.map((each) => pick(each, keywords)).reduce(common));
  }
  return result;
}

function ofOneType(a: Schema, b: Schema): Schema {
  const result = common(a, b);
  if (typeof a.items === 'object' && typeof b.items === 'object') result.items = either(a.items, b.items);
  return a.type === 'object' ? { ...result, ...eitherFields(a, b) } : result;
}

function common(a: Schema, b: Schema): Schema {
  const shared = Object.entries(a).filter(([keyword, value]) => isDeepStrictEqual(value, b[keyword]));
  const result: Schema = Object.fromEntries(shared);
  if (!('minimum' in result)) delete result.exclusiveMinimum;
  if (!('maximum' in result)) delete result.exclusiveMaximum;
  return result;
}

function eitherFields(a: Schema, b: Schema): Schema {
  const [ofA, ofB] = [a.additionalProperties, b.additionalProperties];
  if (typeof ofA === 'object' && typeof ofB === 'object') return { additionalProperties: either(ofA, ofB) };
  if (ofA || ofB) return { [ANYTHING]: true };
  const fields = Object.entries({ ...a.properties, ...b.properties }).map(([name, field]) => {
    const [inA, inB] = [a, b].map((each) => own(each.properties, name) ?? extraFieldOf(each));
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

function extraFieldOf(object: Schema): Schema | undefined {
  return object[ANYTHING] ? { [ANYTHING]: true, nullable: true } : undefined;
}
