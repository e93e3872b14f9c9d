// Lets a server-side apply remove a field that another manager's version cannot say. The server learns what an apply
// removes by comparing the object with and without it in each manager's version, where it sees which keys exist and
// no values. So each part of a kept value has an annotation of its own, its mark, and goes when that does.
import { digest, isObject } from '../../support/json.js';
import type { Schema } from '../json-schema.js';
import { DIGEST_LENGTH, itemSteps, type LostField, type Step } from './lost-fields.js';
import { fieldSchema, itemSchema } from './shapes.js';

export const MARK_PREFIX = 'kube-tender/lost-field-';

/** For one version of one object. Beyond it nothing is marked, so that marks cannot crowd out kept values. */
const MOST_MARKS = 100;

export interface VersionSchema {
  readonly name: string;
  readonly schema: Schema;
}

/** As the record holds it. */
export interface MarkedField extends LostField {
  /** A digest of its marks. If a changed schema gives other marks, their absence means nothing. */
  readonly marks?: string | undefined;
}

/** The fields as the record holds them, and the annotation keys that must go with it. */
export function marked(
  lost: readonly LostField[],
  version: VersionSchema,
): { fields: readonly MarkedField[]; marks: string[] } {
  const marks = marksOf(lost, version);
  const fields = lost.map((field, index) => ({ ...field, marks: digestOf(marks?.[index]) }));
  return { fields, marks: marks?.flat() ?? [] };
}

/** The fields, less each part whose mark has gone. */
export function stillMarked(
  fields: readonly MarkedField[],
  version: VersionSchema,
  hasMark: (mark: string) => boolean,
): LostField[] {
  const expected = marksOf(fields, version);
  return fields.flatMap(({ marks, ...field }, index) => {
    const own = expected?.[index];
    if (!own || marks !== digestOf(own) || own.every(hasMark)) return [field];
    const value = filtered(field, version, (path) => hasMark(markAt(path, version)));
    return value === undefined ? [] : [{ ...field, value }];
  });
}

/** For each field, or nothing if they are too many. */
function marksOf(lost: readonly LostField[], version: VersionSchema): string[][] | undefined {
  let count = 0;
  const marks = lost.map((field) => {
    const own: string[] = [];
    filtered(field, version, (path) => ++count <= MOST_MARKS && own.push(markAt(path, version)) > 0);
    return own;
  });
  return count <= MOST_MARKS ? marks : undefined;
}

function markAt(path: readonly Step[], { name }: VersionSchema): string {
  return MARK_PREFIX + digest(JSON.stringify([name, path]), DIGEST_LENGTH);
}

function digestOf(marks: readonly string[] | undefined): string | undefined {
  return marks?.length ? digest(marks.toSorted().join(), DIGEST_LENGTH) : undefined;
}

/** A copy of the value with the parts that are wanted or hold one that is. A part is what an apply can remove. */
function filtered(field: LostField, version: VersionSchema, isWanted: (path: readonly Step[]) => boolean): unknown {
  const visit = (value: unknown, schema: Schema, path: readonly Step[]): unknown => {
    const wanted = isWanted(path);
    if (isObject(value)) {
      const entries = Object.entries(value)
        .map(([name, part]) => [name, visit(part, schemaAfter(schema, name), [...path, name])])
        .filter(([, part]) => part !== undefined);
      return wanted || entries.length > 0 ? Object.fromEntries(entries) : undefined;
    }
    if (Array.isArray(value) && ['map', 'set'].includes(String(schema['x-kubernetes-list-type']))) {
      const items = itemSteps(value, schema)
        .map((step, index) => visit(value[index], itemSchema(schema), [...path, step]))
        .filter((item) => item !== undefined);
      return wanted || items.length > 0 ? items : undefined;
    }
    return wanted ? value : undefined;
  };
  const { path, value } = field;
  return value === undefined ? undefined : visit(value, path.reduce(schemaAfter, version.schema), path);
}

function schemaAfter(schema: Schema, step: Step): Schema {
  return typeof step === 'string' ? (fieldSchema(schema, step) ?? {}) : itemSchema(schema);
}
