// Turns dry-run writes into changes that are fit to show.
import type { KubernetesObject } from '../../../core/src/index.js';
import {
  HASH_ANNOTATION,
  isObject,
  isSecretType,
  type JsonObject,
  MARK_PREFIX,
  own,
  type PreviewedWrite,
  REDACTED,
  type Redactor,
} from '../../../core/src/internal.js';
import { type FieldChange, fieldChanges } from './field-diff.js';

export interface Change {
  readonly action: 'create' | 'change' | 'delete';
  /** For an external dependent, its name. */
  readonly kind: string;
  /** Absent for an external dependent. */
  readonly apiVersion?: string | undefined;
  readonly namespace?: string | undefined;
  readonly name: string;
  readonly fields: readonly FieldChange[];
}

export interface ObservedWrite extends PreviewedWrite {
  /** As stored when the write was tried. */
  readonly before: KubernetesObject | undefined;
}

/** One change for each object. Every dry run starts from the stored object, so several of one object add up. */
export function changesIn(writes: readonly ObservedWrite[], redactor: Redactor): Change[] {
  const changes = new Map<string, Change>();
  for (const write of writes) {
    const { type, key, before, after } = write;
    const name = key.name || (after?.metadata.name ?? '');
    const namespace = type.scope === 'Namespaced' ? key.namespace : undefined;
    const id = `${type.kind} ${namespace ?? ''} ${name} ${type.group}`;
    const action = after ? (before ? 'change' : 'create') : 'delete';
    const earlier = changes.get(id);
    const all = [...(earlier?.fields ?? []), ...fieldsOf(write, redactor)];
    const fields = [...new Map(all.map((field) => [field.path, field])).values()];
    if (earlier?.action === 'delete' || (action === 'change' && fields.length === 0)) continue;
    changes.set(id, { action, kind: type.kind, apiVersion: type.apiVersion, namespace, name, fields });
  }
  return [...changes.keys()].sort().flatMap((id) => changes.get(id) ?? []);
}

function fieldsOf({ type, subresource, before, after }: ObservedWrite, redactor: Redactor): FieldChange[] {
  if (!after) return [];
  let [old, next] = [before ? comparable(before, subresource) : {}, comparable(after, subresource)];
  if (isSecretType(type)) [old, next] = [masked(old, next, 'before'), masked(next, old, 'after')];
  return fieldChanges(old, next).map(({ path, before, after }) => ({
    path: redactor.redact(path),
    before: redacted(before, redactor),
    after: redacted(after, redactor),
  }));
}

/** Without what the server and the SDK keep for themselves. */
function comparable(object: KubernetesObject, subresource: string | undefined): JsonObject {
  const { apiVersion: _version, kind: _kind, metadata, status, ...body } = object as KubernetesObject & JsonObject;
  if (subresource === 'status') return { status };
  const { labels, finalizers, ownerReferences, annotations: { [HASH_ANNOTATION]: _hash, ...rest } = {} } = metadata;
  const annotations = Object.keys(rest).length > 0 ? rest : undefined;
  return { metadata: { labels, annotations, finalizers, ownerReferences }, ...body };
}

/** Annotations too, since kubectl and others copy the whole object into one. */
function masked(secret: JsonObject, other: JsonObject, side: 'before' | 'after'): JsonObject {
  const mask = (values: unknown, others: unknown, isPublic = (_key: string) => false) => {
    if (!isObject(values)) return undefined;
    const entries = Object.entries(values).map(([key, value]) => {
      const counterpart = isObject(others) ? own(others, key) : undefined;
      const differs = counterpart !== undefined && counterpart !== value;
      return [key, isPublic(key) ? value : differs ? `${REDACTED} (${side})` : REDACTED];
    });
    return Object.fromEntries(entries) as JsonObject;
  };
  const [metadata, theirs] = [secret['metadata'], other['metadata']] as (JsonObject | undefined)[];
  const annotations = mask(metadata?.['annotations'], theirs?.['annotations'], (key) => key.startsWith(MARK_PREFIX));
  return { ...secret, metadata: metadata && { ...metadata, annotations }, data: mask(secret['data'], other['data']) };
}

/** A dependent may copy a secret into an object of any kind. */
function redacted(value: unknown, redactor: Redactor): unknown {
  if (typeof value === 'string') return redactor.redact(value);
  if (Array.isArray(value)) return value.map((item) => redacted(item, redactor));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [redactor.redact(key), redacted(field, redactor)]),
  );
}
