// Random zod schemas, each with its source text and candidate values. zod decides which of those are valid.
import fc from 'fast-check';
import { z } from 'zod';

export interface Case {
  readonly text: string;
  readonly schema: z.ZodType;
  readonly values: readonly unknown[];
}

const NUMBERS = [0, 1, -1, 2, -2, 3, 6, 0.5, -0.5, 1.5, -1.5, 0.3, 1e-7, 2 ** 31];
/** zod's `multipleOf` allows for rounding, and so takes any of these for a multiple. */
const HUGE = [2 ** 53 - 1, 1e21];
const TEXTS = ['', 'a', 'A', ' a ', 'ab', 'aaaa', '5', '10Gi', 'a b', 'a\u00a0b', 'a\vb', 'é', '😀', 'a\nb', 'true'];
const ANY = [null, true, 1, 1.5, '5', 'a', [], [null], {}, { a: null }, { a: 'a', b: 1 }];

const NUMBER_TYPES = ['z.number()', 'z.int()', 'z.float64()', 'z.float32()', 'z.int32()', 'z.coerce.number()'];
const STRING_CHECKS = String.raw`.min(1) .max(2) .length(1) .trim() .toLowerCase() .normalize() .lowercase()
  .startsWith('a') .endsWith('b') .includes('a') .regex(/^a+$/) .regex(/^a+$/i) .regex(/^\d+Gi$/) .regex(/^a\sb$/)
  .regex(/^[a-z\s]+$/) .regex(/^\S*$/) .regex(/^[^\S]*/) .regex(/^(a{1,40}){1,40}$/) .regex(/^(?!b)/) .regex(/^\p{L}+$/u)
  .regex(/^[\w-.]*$/) .regex(/^\a/) .regex(/^a.b$/s) .regex(/^(?<x>a)/) .refine((s)=>s!=='ab')`.split(/\s+/);
const FORMATS = {
  'z.email()': ['a@example.com', "o'neil+x@a.example.com"],
  'z.url()': ['https://example.com', ' https://example.com/é '],
  'z.uuid()': ['00000000-0000-0000-0000-000000000000', '6BA7B810-9DAD-11D1-80B4-00C04FD430C8'],
  'z.guid()': ['ffffffff-0fff-0fff-0fff-ffffffffffff'],
  'z.ipv4()': ['0.0.0.0', '10.0.0.1'],
  'z.ipv6()': ['::', '::ffff:1.2.3.4', 'FE80::1'],
  'z.cidrv4()': ['10.0.0.0/8'],
  'z.cidrv6()': ['::/0', '::ffff:1.2.3.4/128'],
  'z.base64()': ['', 'YQ==', 'YWJj'],
  'z.base64url()': ['', 'YQ', 'YQ=='],
  'z.hostname()': ['example.com', 'a.'],
  'z.emoji()': ['😀'],
  'z.iso.date()': ['2024-02-29', '0000-01-01'],
  'z.iso.time()': ['10:00', '10:00:00.5'],
  'z.iso.duration()': ['P1D', 'PT0,5S'],
  'z.iso.datetime()': ['2020-01-01T00:00Z', '2020-01-01T00:00:00.1234567891Z'],
  'z.iso.datetime({ offset: true, local: true })': ['2020-01-01T00:00:00+02:00', '2020-01-01T00:00'],
  "z.templateLiteral([z.int(), 'Gi'])": ['10Gi'],
  'z.stringbool()': ['yes', 'TRUE'],
};
const PLAIN = [
  'z.boolean()',
  'z.coerce.boolean()',
  'z.unknown()',
  'z.null()',
  "z.enum(['a', '5'])",
  'z.literal([1, 1.5])',
  "z.literal(['a', 1])",
  "z.literal(['a', null])",
  'z.literal(true)',
];

function caseOf(text: string, values: readonly unknown[]): Case {
  // oxlint-disable-next-line typescript/no-implied-eval -- A failure then shows the schema as a user would write it.
  const schema = new Function('z', `return ${text}`)(z);
  return { text, schema, values };
}

const chain = (start: fc.Arbitrary<string>, check: fc.Arbitrary<string>, values: unknown[]) =>
  fc
    .tuple(start, fc.array(check, { maxLength: 2 }))
    .map(([type, checks]) => caseOf(type + checks.join(''), [...values, null]));

const bound = fc
  .tuple(fc.constantFrom('min', 'max', 'gt', 'lt'), fc.constantFrom(0, 1, 0.5, -0.5, 1.5, -1.5, 1e19, -1e19))
  .map(([method, limit]) => `.${method}(${limit})`);
const factor = fc.constantFrom(0.5, 0.1, 1.5, 3).map((each) => `.multipleOf(${each})`);

const leaf = fc.oneof(
  chain(fc.constantFrom(...NUMBER_TYPES), bound, [...NUMBERS, ...HUGE, '1']),
  chain(fc.constantFrom(...NUMBER_TYPES), fc.oneof(bound, factor), NUMBERS),
  chain(fc.constantFrom('z.string()', 'z.string()', 'z.coerce.string()'), fc.constantFrom(...STRING_CHECKS), [
    ...TEXTS,
    5,
  ]),
  fc.constantFrom(...Object.entries(FORMATS)).map(([text, values]) => caseOf(text, values)),
  fc.constantFrom(...PLAIN).map((text) => caseOf(text, ANY)),
);

export const validValues = ({ schema, values }: Case) => values.filter((value) => schema.safeParse(value).success);
const under = (name: string, { values }: Case, more = {}) => values.map((value) => ({ [name]: value, ...more }));
const sample = ({ values }: Case, index: number) => JSON.stringify(values[index % values.length] ?? null);

const COMBINATIONS: ((a: Case, b: Case, index: number) => Case)[] = [
  (a) => caseOf(`${a.text}.nullable()`, [...a.values, null]),
  (a) => caseOf(`${a.text}.optional()`, [...a.values, undefined]),
  (a, _, index) => caseOf(`${a.text}.default(${sample(a, index)})`, [...a.values, undefined]),
  (a, _, index) =>
    caseOf(`${a.text}.prefault(${sample({ ...a, values: validValues(a) }, index)})`, [...a.values, undefined]),
  (a, _, index) => caseOf(`${a.text}.catch(${sample(a, index)})`, [...a.values, ...ANY, undefined]),
  (a) => caseOf(`${a.text}.transform((value) => [value])`, a.values),
  (a, _, index) => caseOf(`z.preprocess(() => (${sample(a, index)}), ${a.text})`, ANY),
  (a) => caseOf(`z.array(${a.text})`, [[], ...a.values.map((value) => [value ?? null])]),
  (a) => caseOf(`z.record(z.string(), ${a.text})`, under('key', a)),
  (a) => caseOf(`z.object({ a: ${a.text} })`, under('a', a)),
  (a) => caseOf(`z.looseObject({ a: ${a.text} })`, under('a', a, { b: [null] })),
  (a, b) => caseOf(`z.union([${a.text}, ${b.text}])`, [...a.values, ...b.values]),
  (a, b) => caseOf(`z.union([z.int().min(1), ${a.text}, ${b.text}])`, [1, ...a.values, ...b.values]),
  (a, b) =>
    caseOf(
      `z.tuple([${a.text}, ${b.text}])`,
      a.values.map((value) => [value ?? null, validValues(b)[0] ?? null]),
    ),
  (a, b) =>
    caseOf(
      `z.discriminatedUnion('type', [z.object({ type: z.literal('x'), a: ${a.text} }), z.object({ type: z.literal('y'), a: ${b.text} })])`,
      [...under('a', a, { type: 'x' }), ...under('a', b, { type: 'y' })],
    ),
  (a, b) =>
    caseOf(
      `z.intersection(z.object({ a: ${a.text} }), z.object({ b: ${b.text} }))`,
      under('a', a, { b: validValues(b)[0] }),
    ),
];

const combined = (inner: fc.Arbitrary<Case>) =>
  fc
    .tuple(fc.constantFrom(...COMBINATIONS), inner, inner, fc.nat(30))
    .map(([combine, a, b, index]) => combine(a, b, index));

export const zodCase = fc.oneof(leaf, combined(leaf), combined(fc.oneof(leaf, combined(leaf))));
