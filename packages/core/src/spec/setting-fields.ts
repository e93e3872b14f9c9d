import type { z } from 'zod';
import { isObject, type JsonObject, own, setOwn, parseJson } from '../support/json.js';
import { type Fields, isMap, type Leaf, mapValues, Scalar, Section } from '../config/fields.js';
import type { SettingsType } from '../inject/service-graph.js';
import { booleanFrom, listFrom, numberFrom } from '../config/values.js';

// Turns users' settings into keys of the tree. These only convert text; the zod schemas judge the merged result.

export function settingFields(types: readonly SettingsType[]): Fields {
  return types.map(fieldsOfClass).reduce(mergeFields, {});
}

export function fieldsOfClass({ shape }: SettingsType): Fields {
  return mapValues(shape, (schema) => {
    const { $schema: _, ...json } = (schema as z.ZodType).toJSONSchema({ io: 'input', unrepresentable: 'any' });
    return fieldOf(json, false);
  }) as Fields;
}

/** Settings classes under one path share the keys that they both have. A key is secret if either says so. */
function mergeFields(earlier: Fields, later: Fields): Fields {
  const merged = { ...earlier };
  for (const [key, field] of Object.entries(later)) {
    const other = own(earlier, key);
    if (other instanceof Section && field instanceof Section) {
      merged[key] = new Section(mergeFields(other.fields, field.fields), field.member);
    } else if (!other || other instanceof Section || !other.setting?.secret) setOwn(merged, key, field);
  }
  return merged;
}

function fieldOf(schema: JsonObject, insideSecret: boolean): Leaf | Section {
  const { properties, additionalProperties } = schema;
  if (isObject(properties) && !isObject(additionalProperties) && !schema['$defs']) {
    const secret = insideSecret || schema['writeOnly'] === true;
    return new Section(mapValues(properties, (inner) => fieldOf(inner as JsonObject, secret)) as Fields, 'a setting');
  }
  const secret = insideSecret || JSON.stringify(schema).includes('"writeOnly":true');
  return {
    type: {
      schema: secret ? withoutValues(schema) : schema,
      parse: (value) => convert(value, inlined(schema)),
      takesEmpty: accepts(inlined(schema), 'string') || accepts(inlined(schema), 'array'),
    },
    setting: { secret },
  };
}

/** The JSON Schema gets published, so a secret's default stays out of it. */
function withoutValues(schema: JsonObject): JsonObject {
  return JSON.parse(
    JSON.stringify(schema, (key, value: unknown) => (key === 'default' ? undefined : value)),
  ) as JsonObject;
}

/** zod moves a schema that has an id under `$defs`. This follows the reference to it. */
function inlined(schema: JsonObject): JsonObject {
  const { $ref, $defs } = schema;
  const target = typeof $ref === 'string' && isObject($defs) ? own($defs, $ref.replace('#/$defs/', '')) : undefined;
  return isObject(target) ? target : schema;
}

function alternatives(schema: unknown): JsonObject[] {
  if (!isObject(schema)) return [];
  const options = schema['anyOf'] ?? schema['oneOf'];
  return Array.isArray(options) ? options.flatMap(alternatives) : [schema];
}

function accepts(schema: unknown, type: string): boolean {
  return alternativeFor(schema, type) !== undefined;
}

function alternativeFor(schema: unknown, type: string): JsonObject | undefined {
  return alternatives(schema).find((option) => [option['type']].flat().includes(type));
}

/** Gives a value the type that the schema wants, where it can. What it cannot convert is left for zod to refuse. */
function convert(value: unknown, schema: unknown): unknown {
  if (Array.isArray(value)) {
    const { items, prefixItems } = alternativeFor(schema, 'array') ?? {};
    return value.map((item, index) => convert(item, (Array.isArray(prefixItems) && prefixItems[index]) || items));
  }
  if (isMap(value)) {
    const maps = alternatives(schema);
    return mapValues(value, (inner, key) => {
      const anyOf = maps.map((map) => own(map['properties'] as JsonObject, key) ?? map['additionalProperties']);
      return convert(inner, { anyOf });
    });
  }
  if (value instanceof Scalar) {
    const fits = accepts(schema, typeof value.value) || (Number.isInteger(value.value) && accepts(schema, 'integer'));
    const isTyped = alternatives(schema).some((option) => 'type' in option);
    return fits || !isTyped ? value.value : convert(value.text, schema);
  }
  return typeof value === 'string' ? convertText(value, schema) : value;
}

function convertText(text: string, schema: unknown): unknown {
  const isFreeText = alternatives(schema).some(
    (option) => option['type'] === 'string' && !option['enum'] && !option['const'],
  );
  if (isFreeText) return text;
  const number = accepts(schema, 'number') || accepts(schema, 'integer') ? numberFrom(text) : undefined;
  const scalar = number ?? (accepts(schema, 'boolean') ? booleanFrom(text) : undefined);
  if (scalar !== undefined) return scalar;
  if (!accepts(schema, 'array') && !accepts(schema, 'object')) return text;
  const json = /^\s*[[{]/.test(text) ? parseJson(text) : undefined;
  if (json !== undefined) return convert(json, schema);
  return accepts(schema, 'array') ? convert(listFrom(text), schema) : text;
}
