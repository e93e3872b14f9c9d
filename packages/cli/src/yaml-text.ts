import { type ScalarTag, stringify } from 'yaml';

/** An expression that Helm evaluates. Any other value is written so that it stays data. */
export class HelmExpression {
  constructor(readonly source: string) {}
}

/** What Helm would evaluate or remove, and what Go's YAML parser reads as a line break or refuses. */
const UNSAFE = /\{(?=\{)|<(?=no value>)|[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** What the library would leave bare, though some reader takes it for other data. */
const NEEDS_QUOTES = [
  // YAML 1.1's merge and value keys.
  /^(<<|=)$/,
  // All that could be a number or a time. Readers differ: Go's takes 0O17, +_1 and 0X_f for numbers.
  /^[-+._]*\d[\da-fxotz \t_.,:+-]*$/i,
  // Space at either end, which a block of text can lose. One line break at the end is safe.
  /^\s|\s\n$|[^\S\n]$/,
];

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

const unsafeText: ScalarTag = {
  tag: '!text',
  default: true,
  identify: (value) => typeof value === 'string' && [UNSAFE, ...NEEDS_QUOTES].some((form) => value.search(form) >= 0),
  resolve: (text) => text,
  stringify: ({ value }) => JSON.stringify(value).replace(UNSAFE, escaped),
  // Never used for reading. Of several tags that fit a value, the library prefers those with a test.
  test: /$^/,
};

const expression: ScalarTag = {
  tag: '!helm',
  default: true,
  identify: (value) => value instanceof HelmExpression,
  resolve: (text) => text,
  stringify: ({ value }) => `{{ ${(value as HelmExpression).source} }}`,
};

/** YAML that reads back as the same data under YAML 1.1, where `on` is a boolean, under 1.2, and in Go, which mixes them. */
export function yamlText(...documents: readonly unknown[]): string {
  const write = (document: unknown): string =>
    stringify(document, {
      version: '1.1',
      lineWidth: 0,
      aliasDuplicateObjects: false,
      customTags: (tags) => [unsafeText, expression, ...tags],
    });
  return documents.map(write).join('---\n');
}

/** What `-o json` and `-o yaml` print. */
export function dataText(data: unknown, format: 'json' | 'yaml'): string {
  const json = JSON.stringify(data, undefined, 2);
  return format === 'json' ? json : yamlText(JSON.parse(json));
}
