import { INT_OR_STRING, isObject, type Schema } from '../../../../core/src/internal.js';
import type { Dice } from '../../dice.js';

const TEXTS = ['', 'a', 'b', 'Two words', '0', '15', '10Gi', '90s', 'a:b', 'a/b', 'a,b', '0 3 * * *', 'é😀'];
const NUMBERS = [0, 1, 2, 7, 59, 60, 90, 1024, 100_000, -1];
const FORMATS: Readonly<Record<string, readonly string[]>> = {
  'date-time': ['2030-01-02T03:04:05Z', '1999-12-31T23:59:59+01:00'],
  date: ['2030-01-02'],
  uri: ['https://example.com/a?b=c'],
};
const MOST_ITEMS = 3;

/** `full` has every field, `valid` at least the required ones, and `partial` may lack any, as an apply may. */
export type Completeness = 'full' | 'valid' | 'partial';

/** A value of a CRD schema's types, within its lists of values and its numeric bounds. Patterns and rules are ignored. */
export function sampleValue(schema: Schema, dice: Dice, completeness: Completeness): unknown {
  const below = (child: unknown) => sampleValue(isObject(child) ? child : {}, dice, completeness);
  const count = () => (completeness === 'full' ? 1 : 0) + dice.below(MOST_ITEMS);
  if (schema['nullable'] && completeness !== 'full' && dice.below(4) === 0) return null;
  const choices = (schema.enum ?? schema.allOf?.[0]?.enum)?.filter((choice) => choice !== null);
  if (choices?.length) return dice.pick(choices);
  if (schema[INT_OR_STRING]) return dice.pick([0, 8080, '25%', 'http']);
  switch (schema.type) {
    case 'object': {
      const isPresent = (name: string) =>
        completeness === 'full' || (completeness === 'valid' && schema.required?.includes(name)) || dice.below(3) > 0;
      const fields = Object.entries(schema.properties ?? {}).filter(([name]) => isPresent(name));
      const keys = schema.additionalProperties ? dice.names('key', MOST_ITEMS) : [];
      return Object.fromEntries([
        ...fields.map(([name, field]) => [name, below(field)]),
        ...keys.map((key) => [key, below(schema.additionalProperties)]),
      ]);
    }
    case 'array':
      return Array.from({ length: count() }, () => below(schema.items));
    case 'boolean':
      return dice.below(2) === 0;
    case 'integer':
    case 'number':
      return sampleNumber(schema, dice);
    case 'string':
      return dice.pick(FORMATS[String(schema['format'])] ?? TEXTS);
    default:
      return dice.pick<unknown>(['a', 1, true, { a: [1] }]);
  }
}

function sampleNumber(schema: Schema, dice: Dice): number {
  const { minimum = -Infinity, maximum = Infinity } = schema as { minimum?: number; maximum?: number };
  const candidates = [...NUMBERS, ...(schema.type === 'number' ? [0.5, (minimum + maximum) / 2] : [])];
  const allowed = [...candidates, minimum, minimum + 1, maximum - 1, maximum].filter(
    (value) =>
      Math.abs(value) < 2 ** 32 &&
      (schema.type === 'number' || Number.isInteger(value)) &&
      (schema['exclusiveMinimum'] ? value > minimum : value >= minimum) &&
      (schema['exclusiveMaximum'] ? value < maximum : value <= maximum),
  );
  return allowed.length > 0 ? dice.pick(allowed) : Math.ceil(Number.isFinite(minimum) ? minimum : maximum);
}
