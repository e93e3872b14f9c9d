import { type Document, type ErrorCode, isMap, isScalar, LineCounter, parseAllDocuments, visit } from 'yaml';
import { unlessThrown } from '../support/errors.js';
import { isObject } from '../support/json.js';
import { Scalar } from './fields.js';
import type { Layer, Path } from './layers.js';
import { pasteMistake } from './pasted-text.js';

const QUOTE = 'Put the value in single quotes.';
const INDENTATION = 'Check the indentation, the colons, and that quotes and brackets are closed.';

// These replace the parser's messages, which quote the file and so may show secrets.
const MISTAKES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'a tab indents this line. Use spaces.',
  BAD_INDENT: 'this line is indented differently from its neighbours, or a bracket above it is not closed.',
  BAD_DQ_ESCAPE: `a backslash in double quotes starts an escape. ${QUOTE}`,
  BAD_SCALAR_START: `a value starts with a character that YAML reserves. ${QUOTE}`,
  TAG_RESOLVE_FAILED: `a value that starts with "!" is a YAML tag. ${QUOTE}`,
  BLOCK_AS_IMPLICIT_KEY: `a value contains ": ", or the next line is indented too far. ${QUOTE}`,
  MULTILINE_IMPLICIT_KEY: 'a key lacks its colon, or the space after it.',
  MISSING_CHAR: 'a closing quote, a bracket, a comma or a colon is missing.',
};

export function describeYamlMistake(code: ErrorCode): string {
  return MISTAKES[code] ?? `this is not valid YAML. ${INDENTATION}`;
}

const MOST_ALIASES = 100;
const MOST_VALUES = 1_000_000;
const MOST_MISTAKES = 10;

/** The file's values, or nothing if it is empty or its problems leave them in doubt. */
export function yamlLayer(file: string, text: string, problems: string[]): Layer[] {
  const lineCounter = new LineCounter();
  const at = (offset = 0): string => `${file}:${lineCounter.linePos(offset).line}`;
  // The parser's check for repeated keys takes quadratic time.
  const documents = parseAllDocuments(text, { lineCounter, merge: true, uniqueKeys: false, prettyErrors: false });
  const pasted = pasteMistake(text, documents);
  if (pasted) {
    problems.push(`${at(pasted.offset)}: ${pasted.why}`);
    return [];
  }
  const mistakes = documents
    .flatMap(({ errors, warnings }) => [...errors, ...warnings])
    .map(({ code, pos }) => `${at(pos[0])}: ${describeYamlMistake(code)}`);
  const [document, second] = documents.filter(({ contents }) => !isScalar(contents) || contents.value !== null);
  if (second) mistakes.push(`${at(second.range[0])}: a second document starts here. Remove the "---" and merge them.`);
  if (document && mistakes.length === 0) mistakes.push(...checkNodes(document, at));
  problems.push(...[...new Set(mistakes)].slice(0, MOST_MISTAKES));
  if (!document || mistakes.length > 0) return [];

  const data = unlessThrown(() => plainData(document));
  if (data === undefined) {
    problems.push(`${file}: its aliases expand too far, or a "<<" merges what is no map. Write the values out.`);
  } else if (isObject(data) && 'apiVersion' in data && 'kind' in data) {
    problems.push(`${file}: this is a Kubernetes manifest. Move it, or name the configuration in OPERATOR_CONFIG.`);
  } else return [{ data, isCode: false, source: (path) => at(offsetOf(document, path)) }];
  return [];
}

/** Keeps the spelling of numbers and booleans, and finds repeated keys and aliases of nothing. */
function checkNodes(document: Document, at: (offset?: number) => string): string[] {
  const mistakes: string[] = [];
  const anchors = new Set<string | undefined>();
  let aliases = 0;
  visit(document, {
    Alias(_, { source, range }) {
      if (!anchors.has(source)) mistakes.push(`${at(range?.[0])}: a value that starts with "*" is an alias. ${QUOTE}`);
      if (++aliases === MOST_ALIASES + 1) mistakes.push(`${at(range?.[0])}: more than ${MOST_ALIASES} aliases.`);
    },
    Seq: (_, { anchor }) => void anchors.add(anchor),
    Map(_, { anchor, items }) {
      anchors.add(anchor);
      const first = new Map<unknown, number | undefined>();
      for (const { key } of items) {
        if (!isScalar(key)) mistakes.push(`${at(offsetOfNode(key))}: a key must be plain text. ${QUOTE}`);
        else if (!first.has(key.value)) first.set(key.value, key.range?.[0]);
        else mistakes.push(`${at(key.range?.[0])}: this key repeats that at ${at(first.get(key.value))}. Merge them.`);
      }
    },
    Scalar(position, node) {
      anchors.add(node.anchor);
      const isTyped = typeof node.value === 'number' || typeof node.value === 'boolean';
      if (position === 'key' && isTyped) node.value = node.source;
      else if (isTyped) node.value = new Scalar(node.source ?? '', node.value);
    },
  });
  return mistakes;
}

function offsetOfNode(node: unknown): number | undefined {
  return isObject(node) && Array.isArray(node['range']) ? (node['range'][0] as number) : undefined;
}

/** The plain data. If aliases make it circular or enormous, it gives nothing or throws. */
function plainData(document: Document): unknown {
  const data: unknown = document.toJS({ maxAliasCount: MOST_ALIASES * 10 });
  const pending = [data];
  for (const value of pending) {
    if (pending.length > MOST_VALUES) return undefined;
    if (typeof value === 'object' && value !== null) for (const inner of Object.values(value)) pending.push(inner);
  }
  return data;
}

/** Where the key is written or, if it came through an alias, the nearest key above it. */
function offsetOf(document: Document, path: Path): number | undefined {
  let node: unknown = document.contents;
  let offset = offsetOfNode(node);
  for (const name of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === name) : undefined;
    if (!pair) break;
    offset = offsetOfNode(pair.key);
    node = pair.value;
  }
  return offset;
}
