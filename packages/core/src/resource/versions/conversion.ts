import { unlessThrown } from '../../support/errors.js';
import { digest, isObject, type JsonObject } from '../../support/json.js';
import { customResourceDefinition } from '../crd.js';
import { type DefinedResource, isDefined } from '../define-resource.js';
import type { Schema } from '../json-schema.js';
import { keyOf, type ObjectMeta } from '../object.js';
import type { ResourceType } from '../resource-type.js';
import { type LostField, lostFields, withRestored } from './lost-fields.js';
import { olderVersionsOf, type VersionDeclaration } from './older-version.js';
import { isOfRecord, type LostFieldsRecord, readRecord, withRecord } from './record.js';
import { haveSameShape, pruned } from './shapes.js';

/** Its message names the object and quotes none of its values. Its `cause`, a converter's own error, may. */
export class ConversionError extends Error {
  override readonly name = 'ConversionError';
}

interface Version {
  readonly name: string;
  readonly apiVersion: string;
  readonly schema: Schema;
  /** Absent for the current version. */
  readonly older: VersionDeclaration | undefined;
}

/** A conversion between the current version and an older one, in either direction. */
interface Hop {
  readonly from: Version;
  readonly to: Version;
}

/** An object as the API server sends it for conversion. An apply may leave out any part. */
interface Convertible extends JsonObject {
  metadata?: Partial<ObjectMeta> | undefined;
}

/** Each try to restore calls the converters, so this bounds the time that a forged record can take. */
const MOST_TRIES = 64;

const versionsByType = new WeakMap<DefinedResource, readonly Version[]>();

/** Whether the API server must call the operator to convert objects of this kind. */
export function needsConversionWebhook(type: ResourceType): boolean {
  if (!isDefined(type) || olderVersionsOf(type).length === 0) return false;
  const versions = versionsOf(type);
  return versions.some(
    ({ older, schema }) => older?.up || older?.status || !haveSameShape(schema, versions[0]?.schema),
  );
}

/** The current version comes first. */
function versionsOf(type: DefinedResource): readonly Version[] {
  const versions =
    versionsByType.get(type) ??
    customResourceDefinition(type).spec.versions.map(({ name, schema }) => ({
      name,
      apiVersion: `${type.group}/${name}`,
      schema: schema?.openAPIV3Schema as Schema,
      older: olderVersionsOf(type).find((older) => older.type.version === name),
    }));
  versionsByType.set(type, versions);
  return versions;
}

/**
 * The object in another version of its kind. What that version cannot say goes into an annotation, from which a
 * later conversion restores it. The given object is not changed. Throws a `ConversionError`.
 */
export function convertObject(type: ResourceType, object: object, desiredApiVersion: string): object {
  const source = object as Convertible;
  const versions = isDefined(type) ? versionsOf(type) : [];
  const [from, to] = [source['apiVersion'], desiredApiVersion].map((wanted) =>
    versions.find(({ apiVersion }) => apiVersion === wanted),
  );
  try {
    const [current] = versions;
    if (!current || !from || !to) {
      const known = versions.map(({ name }) => name).join(', ');
      throw new ConversionError(`this build of the operator knows only the versions ${known}`);
    }
    if (from === to) return object;
    const middle = from === current ? source : convertOnce(source, { from, to: current }, versions);
    return to === current ? middle : convertOnce(middle, { from: current, to }, versions);
  } catch (error) {
    const { name, namespace } = source.metadata ?? {};
    const subject = name ? `${type.kind} ${keyOf({ name, namespace })}` : `A ${type.kind} with no name`;
    const isOurs = error instanceof ConversionError;
    const reason = isOurs ? error.message : 'its content cannot be read';
    throw new ConversionError(`${subject} cannot be converted to ${desiredApiVersion}: ${reason}.`, {
      cause: isOurs ? error.cause : error,
    });
  }
}

function convertOnce(object: Convertible, hop: Hop, versions: readonly Version[]): Convertible {
  const { from, to } = hop;
  const { spec: _spec, status: _status, ...rest } = object;
  const { body, managed } = split(object, hop);
  const record = readRecord(object.metadata?.annotations, versions);
  const kept = record.get(to.name) ?? [];
  if (typeof kept === 'string' && !to.older && kept === overflowMark(object, to)) {
    throw new ConversionError(
      `what ${from.name} cannot say of it is too large for an annotation, and would be lost. Write it as ${to.name}`,
    );
  }
  const { converted, lost } = convertBody(body, hop, typeof kept === 'string' ? [] : kept);
  record.delete(to.name);
  record.delete(from.name);
  if (managed) converted['status'] = { ...(converted['status'] as object | undefined), ...managed };
  if (lost.length > 0) record.set(from.name, lost);
  return annotated({ ...rest, apiVersion: to.apiVersion, ...converted }, record, from, versions);
}

/** Parts what the converters see from the status fields that both versions share. */
function split(
  { spec, status }: Convertible,
  { from, to }: Hop,
): { body: JsonObject; managed?: JsonObject | undefined } {
  if (!isObject(status)) return { body: { spec: spec ?? undefined } };
  const isShared = [from, to].every(({ schema }) => schema.properties?.['status']);
  if (!isShared) return { body: { spec: spec ?? undefined, status } };
  const { conditions, observedGeneration, ...fields } = status;
  const managed = {
    ...(conditions !== undefined && { conditions }),
    ...(observedGeneration !== undefined && { observedGeneration }),
  };
  return { body: { spec: spec ?? undefined, status: fields }, managed };
}

interface Outcome {
  readonly converted: JsonObject;
  /** What converting back would not give. */
  readonly lost: readonly LostField[];
}

function convertBody(body: JsonObject, { from, to }: Hop, kept: readonly LostField[]): Outcome {
  const outcomeOf = (converted: JsonObject): Outcome => {
    return { converted, lost: lostFields(body, runConverters(converted, { from: to, to: from }), from.schema) };
  };
  const plain = outcomeOf(runConverters(body, { from, to }));
  if (kept.length === 0) return plain;

  // A kept value is out of date if, with it, the object no longer converts back to what the user has written.
  const lostAnyway = new Set(plain.lost.map(({ path }) => JSON.stringify(path)));
  const restoring = (fields: readonly LostField[]): Outcome | undefined => {
    const outcome = unlessThrown(() => outcomeOf(withRestored(plain.converted, fields, to.schema)));
    return outcome?.lost.every(({ path }) => lostAnyway.has(JSON.stringify(path))) ? outcome : undefined;
  };
  return restoring(kept) ?? restoreMost(kept, restoring) ?? plain;
}

/** Halves the list until the fields that are out of date stand alone, and restores the others. */
function restoreMost(
  kept: readonly LostField[],
  restoring: (fields: readonly LostField[]) => Outcome | undefined,
): Outcome | undefined {
  let best: Outcome | undefined;
  let accepted: readonly LostField[] = [];
  const groups = halves(kept);
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const group = groups.shift();
    if (!group) break;
    const outcome = restoring([...accepted, ...group]);
    if (outcome) [best, accepted] = [outcome, [...accepted, ...group]];
    else groups.push(...halves(group));
  }
  return best;
}

function halves<T>(items: readonly T[]): (readonly T[])[] {
  const middle = items.length >> 1;
  return middle === 0 ? [] : [items.slice(0, middle), items.slice(middle)];
}

/** The spec and the status as the user's functions give them, less what the API server would prune. */
function runConverters(body: JsonObject, { from, to }: Hop): JsonObject {
  const older = from.older ?? to.older;
  const direction = from.older ? 'up' : 'down';
  const result: JsonObject = {};
  for (const part of ['spec', 'status'] as const) {
    if (body[part] === undefined) continue;
    const converters = part === 'spec' ? older : older?.status;
    const label = `${part === 'spec' ? '' : 'status.'}${direction}() of ${older?.type.version}`;
    // A converter gets a copy, which it may change.
    const given = (pruned(body[part], from.schema.properties?.[part]) ?? {}) as object;
    let output: unknown;
    try {
      output = converters?.[direction] ? converters[direction](given) : given;
    } catch (cause) {
      throw new ConversionError(`${label} threw an error. Any field may be missing from what it is given`, { cause });
    }
    if (!isObject(output) || typeof output['then'] === 'function') {
      throw new ConversionError(`${label} must return an object, and cannot be async`);
    }
    const value = pruned(output, to.schema.properties?.[part]);
    if (value !== undefined) result[part] = value;
  }
  return result;
}

/** A record that is too large gives way to a mark, so that reading works and writing back is refused. */
function annotated(
  object: Convertible,
  record: LostFieldsRecord,
  from: Version,
  versions: readonly Version[],
): Convertible {
  const { annotations: before, ...metadata } = object.metadata ?? {};
  if (record.size === 0 && !Object.keys(before ?? {}).some(isOfRecord)) return object;
  const lost = record.get(from.name);
  const only = (part: typeof lost): LostFieldsRecord => new Map(part === undefined ? [] : [[from.name, part]]);
  const annotations =
    withRecord(before, record, versions) ??
    withRecord(before, only(lost), versions) ??
    withRecord(before, only(overflowMark(object, from)), versions) ??
    withRecord(before, only(undefined), versions);
  return { ...object, metadata: Object.keys(annotations ?? {}).length > 0 ? { ...metadata, annotations } : metadata };
}

/**
 * An object that is stored in an older version must not carry this, or it would fail every list. It was stored
 * before the current schema was installed, so the mark is made from that schema.
 */
function overflowMark({ metadata }: Convertible, { schema }: Version): string {
  return `too large ${digest(JSON.stringify([metadata?.uid, schema]))}`;
}
