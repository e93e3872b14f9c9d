import {
  type Document,
  type ErrorCode,
  isScalar,
  LineCounter,
  parseAllDocuments,
  type ScalarTag,
  isAlias,
  isNode,
  visit,
} from 'yaml';
import type { BundleObject } from '../api/bundle.js';
import { pasteMistake } from '../config/pasted-text.js';
import { describeYamlMistake } from '../config/yaml-layer.js';
import { unlessThrown } from '../support/errors.js';
import { isObject } from '../support/json.js';

export const LARGEST_TEXT = 16 * 1024 * 1024;

/** Kubernetes reads these as YAML 1.1 does. The parser's own 1.1 schema would also make dates and numbers of `12:30`. */
const OLDER_SCALARS: ScalarTag[] = [
  scalar('bool', /^(y|Y|yes|Yes|YES|on|On|ON)$/, () => true),
  scalar('bool', /^(n|N|no|No|NO|off|Off|OFF)$/, () => false),
  scalar('int', /^[-+]?0[0-7_]+$/, (text) => parseInt(text.replaceAll('_', ''), 8)),
  scalar('int', /^([-+]?[1-9][\d_]*|0b[01]+)$/, (text) => Number(text.replaceAll('_', ''))),
];

function scalar(name: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag {
  return { tag: `tag:yaml.org,2002:${name}`, default: true, test, resolve };
}

/** The objects in YAML or JSON text, read as kubectl would. `source` names the text in errors, which quote none of it. */
export function parseManifests(text: string, source = 'the manifests'): BundleObject[] {
  if (text.length > LARGEST_TEXT)
    throw new Error(`${source}: the text is longer than 16 MiB, the limit for manifests.`);
  return objectsIn(text, source, true);
}

/** Helm takes the last of a repeated key, and charts rely on it. In a file, one mostly comes from a missing `---`. */
export function objectsIn(given: string, source: string, uniqueKeys: boolean): BundleObject[] {
  const text = given.replaceAll(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const refuse = (offset: number, why: string): never => {
    throw new Error(`${source}:${lineCounter.linePos(offset).line}: ${why}`);
  };
  const documents = parseAllDocuments(text, {
    lineCounter,
    uniqueKeys,
    merge: true,
    prettyErrors: false,
    logLevel: 'error',
    customTags: (tags) => [...OLDER_SCALARS, ...tags],
  });
  const pasted = pasteMistake(text, documents);
  if (pasted) refuse(pasted.offset, pasted.why);
  return documents.flatMap((document) => {
    const { contents, errors, warnings } = document;
    const [mistake] = [...errors, ...warnings];
    if (mistake) refuse(mistake.pos[0], describe(mistake.code));
    if (!contents || (isScalar(contents) && contents.value === null)) return [];
    // An unrendered `{{ value }}` is valid YAML: a map whose key is a map.
    visit(document, {
      Pair(_, { key }) {
        if (isNode(key) && !isScalar(key) && !isAlias(key))
          refuse(key.range?.[0] ?? 0, 'a key must be plain text. If this is a template, render it first.');
      },
    });
    const start = contents.range[0];
    const data = dataOf(document) ?? refuse(start, 'an alias in this document has no anchor, or expands too far.');
    return itemsOf(data).map((item) =>
      isManifest(item)
        ? item
        : refuse(start, 'an object needs an apiVersion, a kind and a metadata.name, all as text.'),
    );
  });
}

function describe(code: ErrorCode): string {
  return code === 'DUPLICATE_KEY'
    ? 'this key is repeated. If a new object starts here, put a line with "---" before it.'
    : describeYamlMistake(code);
}

/** Through JSON, so that no two places share one value, and a change to one leaves the other. */
function dataOf(document: Document): unknown {
  return unlessThrown((): unknown => JSON.parse(JSON.stringify(document.toJS())));
}

/** `kubectl get -o yaml` wraps its objects in a List. */
function itemsOf(data: unknown): unknown[] {
  const isList = isObject(data) && String(data['kind']).endsWith('List') && Array.isArray(data['items']);
  return isList ? (data['items'] as unknown[]) : [data];
}

function isManifest(item: unknown): item is BundleObject {
  if (!isObject(item) || !isObject(item['metadata'])) return false;
  return [item['apiVersion'], item['kind'], item['metadata']['name']].every((part) => part && typeof part === 'string');
}
