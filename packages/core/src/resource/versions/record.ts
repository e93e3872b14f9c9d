// The annotation in which a converted object carries what its version cannot say. docs/stored-data.md has the format.
// Anyone who can write the object can write it, so whatever is malformed is ignored.
import { isObject, own, parseJson } from '../../support/json.js';
import type { LostField, Step } from './lost-fields.js';

export const LOST_FIELDS_ANNOTATION = 'kube-tender/lost-fields';

/** The API server's limit for the keys and values of all annotations of an object. */
const ANNOTATION_BYTES = 256 * 1024;
/** Far deeper than a real schema, and shallow enough that no walk of a kept value overflows the stack. */
const DEEPEST = 200;

type Annotations = Readonly<Record<string, string>>;

/** By version: its lost fields, or a text that says that they did not fit. */
export type LostFieldsRecord = Map<string, readonly LostField[] | string>;

export function readRecord(annotations: Annotations | undefined, versions: readonly string[]): LostFieldsRecord {
  const record: LostFieldsRecord = new Map();
  const text = annotations?.[LOST_FIELDS_ANNOTATION];
  const parsed = typeof text === 'string' ? parseJson(text) : undefined;
  if (!isObject(parsed)) return record;
  for (const version of versions) {
    const part = own(parsed, version);
    if (typeof part === 'string' || (Array.isArray(part) && part.every(isLostField))) record.set(version, part);
  }
  return record;
}

function isLostField(entry: unknown): entry is LostField {
  if (!isObject(entry)) return false;
  const { path, value, instead } = entry;
  if (!Array.isArray(path) || !path.every(isStep) || (path[0] !== 'spec' && path[0] !== 'status')) return false;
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

/** The annotations with this record in place of any other, or nothing if the server would refuse their size. */
export function withRecord(annotations: Annotations | undefined, record: LostFieldsRecord): Annotations | undefined {
  const { [LOST_FIELDS_ANNOTATION]: _, ...others } = annotations ?? {};
  if (record.size === 0) return others;
  const sorted = [...record].sort(([a], [b]) => (a < b ? -1 : 1));
  const all = { ...others, [LOST_FIELDS_ANNOTATION]: JSON.stringify(Object.fromEntries(sorted)) };
  const bytes = Object.entries(all).reduce((sum, [key, text]) => sum + Buffer.byteLength(key + text), 0);
  return bytes <= ANNOTATION_BYTES ? all : undefined;
}
