// zod's own JSON Schema omits some checks, and describes some inputs too narrowly. This marks both.
import { isDeepStrictEqual } from 'node:util';
import { clone, safeParse, toJSONSchema, type $ZodCheck, type $ZodType, type $ZodTypes } from 'zod/v4/core';
import { unlessThrown } from '../support/errors.js';
import type { Schema } from './json-schema.js';

export type Side = 'input' | 'output';

export const UNREPRESENTABLE = '~unrepresentable';
export const VARYING_DEFAULT = '~varying-default';
/** Holds the names of the checks that have no keyword. */
export const UNSTATED = '~unstated';
/** Holds a `Conversion`. */
export const CONVERSION = '~conversion';

/** zod changes the value before it checks it, so the keywords describe the result and not the input. */
export interface Conversion {
  /** As the user wrote it, such as `z.coerce`. */
  readonly by: string;
  readonly takesAnyType: boolean;
  /** The checks that hold for the input too. */
  readonly checks: Schema;
}

const STATED_CHECKS = /^(greater_than|less_than|multiple_of|(number|string)_format|(min|max)_length|length_equals)$/;
const NOT_CHECKS = /^(overwrite|describe|meta)$/;
/** zod checks these formats with code, which accepts more than the pattern that it publishes. */
const NARROW_PATTERNS = new Set(['ipv6', 'cidrv6']);
/** A sample for telling trimming from other conversions: only trimming leaves its middle as it is. */
const TRIM_PROBE = ' aA \u00c5e\u0301\ufb01 ';

export function markedJsonSchema(schema: $ZodType, io: Side): Schema {
  return toJSONSchema(schema, {
    io,
    unrepresentable: ({ message }) => ({ [UNREPRESENTABLE]: message }),
    override({ zodSchema, jsonSchema }) {
      const json = jsonSchema as Schema;
      markDefault(zodSchema, json, io);
      markUnstated(zodSchema, json, io);
      if (io === 'output') return;
      const conversion = conversionOf(zodSchema);
      if (conversion) json[CONVERSION] = conversion;
      const { def } = zodSchema._zod;
      if (def.type === 'object' && json.required)
        json.required = json.required.filter((name) => def.shape[name]?._zod.optin === undefined);
    },
  }) as Schema;
}

function markDefault({ _zod: { def } }: $ZodTypes, json: Schema, io: Side): void {
  // Each read calls the function that gives the default. One result in the CRD would go to every object.
  if ('defaultValue' in def && !isDeepStrictEqual(def.defaultValue, def.defaultValue)) json[VARYING_DEFAULT] = true;
  if (def.type !== 'default' && def.type !== 'prefault' && def.type !== 'catch') return;
  // zod does not check a default, but the server does. Left out of the CRD, it is filled in when the spec is parsed.
  const isComparable = io === 'input' || def.innerType._zod.def.type !== 'pipe';
  if ('default' in json && isComparable && refuses(def.innerType, json.default)) delete json.default;
}

function refuses(schema: $ZodType, value: unknown): boolean {
  // A refinement that throws or is asynchronous says nothing about the value.
  return unlessThrown(() => safeParse(schema, value).success) === false;
}

function markUnstated(schema: $ZodTypes, json: Schema, io: Side): void {
  const { def } = schema._zod;
  const unstated: string[] = [];
  for (const { _zod } of checksOf(schema)) {
    const { check, pattern, format } = _zod.def as { check: string; pattern?: RegExp; format?: string };
    if (!STATED_CHECKS.test(check) && !NOT_CHECKS.test(check)) unstated.push('its refinement');
    // JSON Schema loses a pattern's flags, and without them it would refuse valid text.
    const hasFlags = pattern && /[imsv]/.test(pattern.flags);
    if (hasFlags) unstated.push(`the pattern ${String(pattern)}`);
    if (hasFlags || NARROW_PATTERNS.has(format ?? '')) delete json.pattern;
  }
  if (def.type === 'pipe' && io === 'input' && !isTransform(def.in) && !isTransform(def.out))
    unstated.push('the schema that it is piped into');
  if (unstated.length > 0) json[UNSTATED] = [json[UNSTATED] ?? [], unstated].flat();
}

/** A format such as `z.email()` is its own first check. */
function checksOf(schema: $ZodType): $ZodCheck[] {
  const itself = schema._zod.traits.has('$ZodCheck') ? [schema as unknown as $ZodCheck] : [];
  return [...itself, ...((schema._zod.def.checks ?? []) as $ZodCheck[])];
}

function isTransform(schema: $ZodType): boolean {
  return schema._zod.def.type === 'transform';
}

function conversionOf(schema: $ZodTypes): Conversion | undefined {
  const { def } = schema._zod;
  if (def.type === 'catch') return { by: '.catch()', takesAnyType: true, checks: {} };
  if (def.type === 'pipe' && isTransform(def.in)) return { by: 'z.preprocess()', takesAnyType: true, checks: {} };
  if (def.type !== 'string' && def.type !== 'number' && def.type !== 'boolean') return undefined;

  const all = (def.checks ?? []) as $ZodCheck[];
  const onInput = checksOnInput(all);
  const isCoerced = Boolean(def.coerce);
  if (!isCoerced && all.every((check) => onInput.includes(check) || NOT_CHECKS.test(check._zod.def.check)))
    return undefined;
  const plain = clone(schema as $ZodType, { ...def, coerce: false, checks: onInput } as typeof def);
  const by = isCoerced ? 'z.coerce' : 'a change such as .trim()';
  return { by, takesAnyType: isCoerced, checks: markedJsonSchema(plain, 'output') };
}

/** The checks that also hold for the input: those before any conversion, and a minimum length after trimming. */
function checksOnInput(checks: readonly $ZodCheck[]): $ZodCheck[] {
  const changes: ((text: string) => unknown)[] = [];
  return checks.filter(({ _zod: { def } }) => {
    if (def.check !== 'overwrite')
      return changes.length === 0 || (def.check === 'min_length' && changes.every(isTrimming));
    changes.push((def as unknown as { tx: (text: string) => unknown }).tx);
    return false;
  });
}

function isTrimming(change: (text: string) => unknown): boolean {
  return unlessThrown(() => change(TRIM_PROBE)) === TRIM_PROBE.trim();
}
