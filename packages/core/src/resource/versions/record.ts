// The annotation in which a converted object carries what its version cannot say. docs/stored-data.md has the format.
// Anyone who can write the object can write it, so whatever is malformed is ignored.
import { isObject, own, parseJson } from '../../support/json.js';
import type { LostField, Step } from './lost-fields.js';
import { MARK_PREFIX, marked, stillMarked, type VersionSchema } from './marks.js';

const LOST_FIELDS_ANNOTATION = 'kube-tender/lost-fields';

/** The API server's limit for the keys and values of all annotations of an object. */
const ANNOTATION_BYTES = 256 * 1024;
/** Far deeper than a real schema, and shallow enough that no walk of a kept value overflows the stack. */
const DEEPEST = 200;

type Annotations = Readonly<Record<string, string>>;

/** By version: its lost fields, or a text that says that they did not fit. */
export type LostFieldsRecord = Map<string, readonly LostField[] | string>;

export function readRecord(annotations: Annotations | undefined, versions: readonly VersionSchema[]): LostFieldsRecord {
  const record: LostFieldsRecord = new Map();
  const text = annotations?.[LOST_FIELDS_ANNOTATION];
  const parsed = typeof text === 'string' ? parseJson(text) : undefined;
  if (!isObject(parsed)) return record;
  for (const version of versions) {
    const part = own(parsed, version.name);
    if (typeof part === 'string') record.set(version.name, part);
    if (!Array.isArray(part) || !part.every(isLostField)) continue;
    const fields = stillMarked(part, version, (mark) => annotations?.[mark] !== undefined);
    if (fields.length > 0) record.set(version.name, fields);
  }
  return record;
}

function isLostField(entry: unknown): entry is LostField {
  if (!isObject(entry)) return false;
  const { path, value, instead } = entry;
  if (!Array.isArray(path) || path.length > DEEPEST) return false;
  if (!path.every(isStep) || (path[0] !== 'spec' && path[0] !== 'status')) return false;
  return (instead === undefined || typeof instead === 'string') && isPlain(value, DEEPEST);
}

function isStep(step: unknown): step is Step {
  if (!Array.isArray(step)) return typeof step === 'string';
  return step.length === 2 && typeof step[0] === 'string' && Number.isInteger(step[1]);
}

function isPlain(value: unknown, levels: number): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object' || value === null) return true;
  return levels > 0 && Object.values(value).every((part) => isPlain(part, levels - 1));
}

export function isOfRecord(annotation: string): boolean {
  return annotation === LOST_FIELDS_ANNOTATION || annotation.startsWith(MARK_PREFIX);
}

/** The annotations with this record in place of any other, or nothing if the server would refuse their size. */
export function withRecord(
  annotations: Annotations | undefined,
  record: LostFieldsRecord,
  versions: readonly VersionSchema[],
): Annotations | undefined {
  const all = Object.fromEntries(Object.entries(annotations ?? {}).filter(([key]) => !isOfRecord(key)));
  if (record.size === 0) return all;
  const parts: Record<string, unknown> = {};
  for (const version of versions.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const part = record.get(version.name);
    const { fields, marks } = typeof part === 'object' ? marked(part, version) : { fields: part, marks: [] };
    parts[version.name] = fields;
    for (const mark of marks) all[mark] = '';
  }
  all[LOST_FIELDS_ANNOTATION] = JSON.stringify(parts);
  const bytes = Object.entries(all).reduce((sum, [key, text]) => sum + Buffer.byteLength(key + text), 0);
  return bytes <= ANNOTATION_BYTES ? all : undefined;
}
