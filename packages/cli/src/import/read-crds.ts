import { createReadStream, statSync } from 'node:fs';
import { type Document, LineCounter, parseAllDocuments } from 'yaml';
import { isObject, type JsonObject, messageOf, pasteMistake } from '../../../core/src/internal.js';
import { inert, tell } from '../terminal.js';

const LARGEST_FILE = 16 * 1024 * 1024;
const DEEPEST = 200;
const HELM_LINE = /^\s*\{\{/m;

export interface FoundCrd {
  readonly manifest: JsonObject;
  /** The file and line, for messages. */
  readonly origin: string;
}

/** The CRDs in files, or in standard input for `-`. Other manifests are skipped, and lists are opened. */
export async function readCrds(paths: readonly string[]): Promise<FoundCrd[]> {
  const found: FoundCrd[] = [];
  const without: string[] = [];
  for (const path of paths) {
    const name = path === '-' ? 'standard input' : path;
    const crds = crdsIn(await readText(path, name), name);
    if (crds.length === 0) without.push(name);
    found.push(...crds);
  }
  const lack = `${without.join(', ')} ${without.length > 1 ? 'hold' : 'holds'} no CustomResourceDefinition.`;
  if (found.length === 0) throw new Error(lack);
  // A folder of CRDs often has a kustomization.yaml too.
  if (without.length > 0) tell(`warning: ${inert(lack)}`);
  return found;
}

async function readText(path: string, name: string): Promise<string> {
  if (path !== '-') {
    if (/^https?:/.test(path)) throw new Error(`${path} is a URL. Download it first: curl -L <url> | tender import -`);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) throw new Error(`There is no file ${path}. To import a CRD of that name, add --from-cluster.`);
    if (stats.isDirectory()) throw new Error(`${path} is a folder. Name the files in it.`);
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > LARGEST_FILE) throw new Error(`${name} is larger than 16 MiB. Split it.`);
    chunks.push(chunk);
  }
  const text = new TextDecoder().decode(Buffer.concat(chunks));
  const foreign = text.search(/[\0\uFFFD]/);
  if (foreign >= 0)
    throw new Error(`${name}:${lineAt(text, foreign)}: this is not UTF-8 text. Save the file as UTF-8.`);
  return text.replaceAll(/\r\n?/g, '\n');
}

function crdsIn(text: string, name: string): FoundCrd[] {
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false, logLevel: 'error' });
  const [mistake] = documents.flatMap(({ errors }) => errors);
  const pasted = pasteMistake(text, documents);
  if (pasted) throw new Error(`${name}:${lineAt(text, pasted.offset)}: ${pasted.why}`);
  if (mistake) {
    const hint = HELM_LINE.test(text)
      ? ' If this is a Helm template, run: helm template <chart> | tender import -'
      : '';
    throw new Error(`${name}:${lineCounter.linePos(mistake.pos[0]).line}: not valid YAML: ${mistake.message}.${hint}`);
  }
  return documents.flatMap((document) => {
    const origin = `${name}:${lineCounter.linePos(document.contents?.range[0] ?? 0).line}`;
    return manifestsIn(dataOf(document, origin))
      .filter((manifest) => manifest['kind'] === 'CustomResourceDefinition')
      .map((manifest) => ({ manifest, origin }));
  });
}

function dataOf(document: Document, origin: string): unknown {
  try {
    const data: unknown = document.toJS();
    checkDepth(data, 0);
    return data;
  } catch (cause) {
    throw new Error(`${origin}: ${messageOf(cause)}`, { cause });
  }
}

/** An alias can make the data circular. */
function checkDepth(value: unknown, depth: number): void {
  if (depth > DEEPEST) throw new Error(`it is nested more than ${DEEPEST} levels deep.`);
  if (typeof value === 'object' && value !== null)
    for (const inner of Object.values(value)) checkDepth(inner, depth + 1);
}

function manifestsIn(data: unknown): JsonObject[] {
  if (Array.isArray(data)) return data.flatMap(manifestsIn);
  if (!isObject(data)) return [];
  if (!Array.isArray(data['items'])) return [data];
  // The items of the server's own list carry no kind.
  const isTyped = data['kind'] === 'CustomResourceDefinitionList';
  const type = isTyped && { apiVersion: data['apiVersion'], kind: 'CustomResourceDefinition' };
  return manifestsIn(data['items']).map((item) => ({ ...type, ...item }));
}

function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}
