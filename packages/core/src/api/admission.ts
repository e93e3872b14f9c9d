import 'reflect-metadata';
import type { Client } from '../client/client.js';
import type { LabelSelector } from '../resource/label-selector.js';
import type { KubernetesObject, ObjectMeta } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { Duration } from '../support/duration.js';
import type { Awaitable, Class } from '../support/types.js';
import type { Logger } from '../telemetry/logger.js';
import type { Namespaces, Permission } from './options.js';

export type AdmissionOperation = 'create' | 'update' | 'delete';

/** An object on its way into the cluster, to be changed in place. A new one has no uid, and may have no name yet. */
export type Draft<R extends KubernetesObject> = { metadata: Partial<ObjectMeta> } & ('~writableSpec' extends keyof R
  ? Omit<R, 'metadata' | 'spec' | '~writableSpec'> & { spec: NonNullable<R['~writableSpec']> }
  : Omit<R, 'metadata'>);

/** One write that the API server asks about. */
export interface AdmissionRequest<R extends KubernetesObject> {
  readonly operation: AdmissionOperation;
  /** The stored object. Absent on a create. */
  readonly old: R | undefined;
  /** Who sent the write. */
  readonly user: { readonly username: string; readonly groups: readonly string[] };
  /** Nothing will be stored, so do nothing that lasts. */
  readonly dryRun: boolean;
  /** Works on every replica, leader or not. In a dry run its writes are dry runs too. */
  readonly client: Client;
  readonly log: Logger;
  /** Aborts at the deadline. */
  readonly signal: AbortSignal;
  /** Shows the sender a warning, and lets the write pass. */
  warn(message: string): void;
  /** Refuses the write, for a field such as `spec.claim`. The method runs on, so that it can give every reason. */
  refuse(message: string, field?: string): void;
}

/** Changes or checks objects before the API server stores them. It needs at least one of the methods. */
export interface Admission<R extends KubernetesObject> {
  /** Changes the draft in place. It runs before the server checks the schema, so a required field may be missing. */
  mutate?(draft: Draft<R>, request: AdmissionRequest<R>): Awaitable<void>;
  /** Sees the object after all mutations. On a delete it sees the stored one. */
  validate?(object: R, request: AdmissionRequest<R>): Awaitable<void>;
}

/** What can be set for an admission class, by its decorator and by the overrider. */
export interface AdmissionOptions {
  /** False switches it off. */
  readonly enabled?: boolean;
  /** `create` and `update` unless given. */
  readonly operations?: readonly AdmissionOperation[];
  /** All unless given. */
  readonly namespaces?: Namespaces;
  /** Narrows the namespaces to those whose labels match. */
  readonly namespaceSelector?: LabelSelector;
  /** Selects the objects. */
  readonly labelSelector?: LabelSelector;
  /** What happens to a write when the class throws, hangs or cannot be reached. `fail` unless given. */
  readonly failurePolicy?: 'fail' | 'ignore';
  /** Whole seconds, at most 30. 10 seconds unless given. */
  readonly timeout?: Duration;
  /** Refuses a spec that the kind's zod schema refuses, refinements included. */
  readonly checkSchema?: boolean;
  /** Also sees updates that change only labels or annotations. */
  readonly metadataChanges?: boolean;
  /** Also covers kube-system and the operator's own Pods. With `fail`, an outage can then keep itself going. */
  readonly includeSystem?: boolean;
}

/** What `@AdmissionConfiguration` takes. */
export interface AdmissionDeclaration<R extends KubernetesObject> extends AdmissionOptions {
  readonly resource: ResourceType<R>;
  /** The key in configuration, logs and metrics. Unless given: the class's name in kebab case. */
  readonly name?: string;
  /** What the generated role must allow for the requests that the class makes. */
  readonly permissions?: readonly Permission[];
}

const DECLARATIONS = Symbol.for('kube-tender.admission');

/** What `@AdmissionConfiguration` recorded on exactly this class, unchecked. */
export function admissionDeclarationsOf(target: unknown): readonly unknown[] {
  return typeof target === 'function' ? ((Reflect.getOwnMetadata(DECLARATIONS, target) as unknown[]) ?? []) : [];
}

/** Makes a class an admission webhook for a kind. Register it as you would a reconciler. */
export function AdmissionConfiguration<R extends KubernetesObject>(declaration: AdmissionDeclaration<R>) {
  // `object` lets a class with neither method pass, which `checkSchema` alone needs.
  return (target: Class<Admission<R> & object>, _context?: unknown): void => {
    Reflect.defineMetadata(DECLARATIONS, [...admissionDeclarationsOf(target), declaration], target);
  };
}
