import { type Desired, type KubernetesObject, keyOf, type ObjectKey, type ObjectMeta } from '../resource/object.js';
import { isSecretType, type ResourceType } from '../resource/resource-type.js';
import { TerminalError } from '../support/errors.js';
import { canonical, isObject, type JsonObject, setOwn } from '../support/json.js';
import { NESTING_LIMIT } from '../support/nesting.js';
import { MARK_PREFIX } from './marks.js';
import { allowsNull } from './nulls.js';

type WrittenMetadata = 'labels' | 'annotations' | 'finalizers' | 'ownerReferences' | 'uid' | 'resourceVersion';

/** A private copy of what a dependent wants, in the form that is compared and sent. */
export interface DesiredState extends JsonObject {
  metadata: Pick<ObjectMeta, 'name'> & Partial<Pick<ObjectMeta, 'namespace' | WrittenMetadata>>;
}

/** Where the object goes: where it says, or else where `fallback` is. */
export function targetOf(
  type: ResourceType,
  desired: Desired<KubernetesObject>,
  fallback: Partial<ObjectKey>,
): ObjectKey {
  if (!isObject(desired)) throw new TerminalError(`it gave no ${type.kind}. To have none, use existsWhen.`);
  const name = desired.metadata?.name ?? fallback.name;
  if (!name) throw new TerminalError(`a ${type.kind} has no metadata.name.`);
  if (type.scope === 'Cluster') return { name };
  const namespace = desired.metadata?.namespace ?? fallback.namespace;
  if (!namespace)
    throw new TerminalError(`${type.kind} ${name} needs a metadata.namespace, since its primary has none.`);
  return { name, namespace };
}

/** Drops what is the server's or ours to set, so that `desired` may start from a copy of the live object. */
export function desiredState(type: ResourceType, desired: Desired<KubernetesObject>, target: ObjectKey): DesiredState {
  const { apiVersion, kind, metadata: given, status: _status, ...body } = desired as JsonObject;
  requireType(type, target, { apiVersion: apiVersion || type.apiVersion, kind: kind || type.kind });
  if (isDeeperThan(NESTING_LIMIT, body)) {
    throw new TerminalError(
      `the desired ${type.kind} ${keyOf(target)} is nested more than ${NESTING_LIMIT} levels deep, or contains itself.`,
    );
  }
  const { labels, annotations, finalizers } = (given ?? {}) as DesiredState['metadata'];
  const metadata: DesiredState['metadata'] = { name: target.name };
  if (target.namespace) metadata.namespace = target.namespace;
  if (finalizers?.length) metadata.finalizers = [...finalizers];
  metadata.labels = withoutMarks(labels);
  metadata.annotations = withoutMarks(annotations);
  const content = canonical(isSecretType(type) ? encodeSecret(body) : body, (path) =>
    allowsNull(type, path),
  ) as JsonObject;
  return { apiVersion: type.apiVersion, kind: type.kind, metadata, ...content };
}

/** Sent as the dependent's kind, a Secret's content would be stored in a ConfigMap. */
function requireType(type: ResourceType, target: ObjectKey, { apiVersion, kind }: JsonObject): void {
  if (apiVersion === type.apiVersion && kind === type.kind) return;
  throw new TerminalError(
    `${keyOf(target)} is given as ${String(apiVersion)} ${String(kind)}, but this dependent writes ` +
      `${type.apiVersion} ${type.kind}. Give each kind a dependent of its own.`,
  );
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  // What toJSON gives is sent in the value's place, and has no cycle that JSON.stringify would not report.
  if ('toJSON' in value && typeof value.toJSON === 'function') return false;
  for (const key in value) if (isDeeperThan(levels - 1, (value as JsonObject)[key])) return true;
  return false;
}

function withoutMarks(entries: Record<string, string> | undefined): Record<string, string> {
  const copy = entries ? (canonical(entries) as Record<string, string>) : {};
  for (const key in copy) if (key.startsWith(MARK_PREFIX) && key !== `${MARK_PREFIX}paused`) delete copy[key];
  return copy;
}

/** The server never returns `stringData`, and managedFields does not follow it. */
function encodeSecret({ stringData, data, ...rest }: JsonObject): JsonObject {
  const encoded: JsonObject = {};
  for (const [key, value] of Object.entries(isObject(data) ? data : {})) {
    setOwn(encoded, key, typeof value === 'string' ? value.replace(/[\r\n]/g, '') : value);
  }
  for (const [key, value] of Object.entries(isObject(stringData) ? stringData : {})) {
    if (value === undefined || value === null) continue;
    if (typeof value !== 'string') throw new TerminalError(`stringData.${key} must be a string.`);
    setOwn(encoded, key, Buffer.from(value).toString('base64'));
  }
  return Object.keys(encoded).length > 0 ? { ...rest, data: encoded } : rest;
}
