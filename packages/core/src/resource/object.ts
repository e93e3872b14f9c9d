import { type JsonObject, objectAt } from '../support/json.js';

/** An entry of `metadata.ownerReferences`. */
export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ManagedFieldsEntry {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: object;
}

/** The metadata of an object that the server has stored. */
export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  generateName?: string;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  /** Left out of cached objects. */
  managedFields?: ManagedFieldsEntry[];
}

export interface KubernetesObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason?: string;
  message?: string;
  observedGeneration?: number;
  lastTransitionTime?: string;
}

/** Names one object of a known kind. Cluster-scoped objects have no namespace. */
export interface ObjectKey {
  readonly name: string;
  readonly namespace?: string | undefined;
}

/** `namespace/name`, or `name` alone. Neither part can hold a slash. */
export function keyOf({ name, namespace }: ObjectKey): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function parseKey(key: string): ObjectKey {
  const slash = key.indexOf('/');
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

/** Such as `ConfigMap default/home-html`. */
export const describeObject = ({ kind, metadata }: KubernetesObject): string => `${kind} ${keyOf(metadata)}`;

// Another party's object may have any shape.
export const specOf = (object: object): JsonObject => objectAt(object, ['spec']) ?? {};
export const statusOf = (object: object): JsonObject => objectAt(object, ['status']) ?? {};

/** Carries a defined resource's spec as it may be written, before defaults. It exists only for the compiler. */
export interface WritableSpec<Spec> {
  readonly '~writableSpec'?: Spec;
}

export type DesiredMeta = Partial<Pick<ObjectMeta, 'name' | 'namespace' | 'labels' | 'annotations' | 'finalizers'>>;

type Body<R> = Omit<R, 'apiVersion' | 'kind' | 'metadata' | 'status' | '~writableSpec'>;
type WritableBody<R> = '~writableSpec' extends keyof R
  ? Omit<Body<R>, 'spec'> & { spec?: R['~writableSpec'] }
  : Body<R>;

/** An object as you want it: no status, and nothing that the server fills in. */
export type Desired<R extends KubernetesObject> = WritableBody<R> & {
  apiVersion?: R['apiVersion'];
  kind?: R['kind'];
  metadata?: DesiredMeta;
};

/** A JSON merge patch: what is left out stays, `null` removes, and a list replaces the whole list. */
export type Patch<T> = T extends readonly unknown[]
  ? T
  : T extends object
    ? { [K in keyof T]?: Patch<T[K]> | null }
    : T;

/** The type of a kind's status. */
export type StatusOf<R> = R extends { status?: infer Status } ? NonNullable<Status> : never;
