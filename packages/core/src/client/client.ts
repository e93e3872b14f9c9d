import type { LabelSelector } from '../resource/label-selector.js';
import type { Desired, KubernetesObject, ObjectKey, Patch, StatusOf } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';

/** What every request of the client takes. */
export interface RequestOptions {
  readonly signal?: AbortSignal | undefined;
}

/** What `client.list` takes. */
export interface ListOptions extends RequestOptions {
  /** All namespaces unless given. */
  readonly namespace?: string | undefined;
  readonly labelSelector?: LabelSelector | undefined;
  readonly fieldSelector?: string | undefined;
}

/** What `create`, `apply` and `patchStatus` take. */
export interface WriteRequestOptions extends RequestOptions {
  /** The operator's name unless given. */
  readonly fieldManager?: string | undefined;
  /** The server checks the write and stores nothing. */
  readonly dryRun?: boolean | undefined;
}

/** What `client.patch` takes. */
export interface PatchOptions extends WriteRequestOptions {
  /** Such as `scale`. */
  readonly subresource?: string | undefined;
}

/** What `client.delete` takes. */
export interface DeleteOptions extends RequestOptions {
  /** `Background` unless given. */
  readonly propagation?: 'Background' | 'Foreground' | 'Orphan' | undefined;
  /** The deletion is refused with 409 unless these still hold. */
  readonly preconditions?: { readonly uid?: string; readonly resourceVersion?: string } | undefined;
}

/** An object to send. With `uid` or `resourceVersion`, the write is refused with 409 unless they still hold. */
export type Manifest<R extends KubernetesObject> = Desired<R> & {
  metadata: Partial<Omit<R['metadata'], 'managedFields'>>;
};

/**
 * Typed requests to the API server. Inject it, or use `context.client`. Reads go to the server;
 * writes show in the operator's caches at once. Failures are ApiError or ConnectionError.
 */
export abstract class Client {
  /** The object, or nothing if the server says that it, or its kind, does not exist. Any other 404 is an error. */
  abstract get<R extends KubernetesObject>(
    type: ResourceType<R>,
    key: ObjectKey,
    options?: RequestOptions,
  ): Promise<R | undefined>;

  /** All matching objects, fetched in pages. */
  abstract list<R extends KubernetesObject>(type: ResourceType<R>, options?: ListOptions): Promise<R[]>;

  /** Creates an object, or fails with 409 if it exists. */
  abstract create<R extends KubernetesObject>(
    type: ResourceType<R>,
    object: NoInfer<Manifest<R>>,
    options?: WriteRequestOptions,
  ): Promise<R>;

  /** Creates or updates an object by forced server-side apply. */
  abstract apply<R extends KubernetesObject>(
    type: ResourceType<R>,
    object: NoInfer<Manifest<R>>,
    options?: WriteRequestOptions,
  ): Promise<R>;

  /** Sends a JSON merge patch. */
  abstract patch<R extends KubernetesObject>(
    type: ResourceType<R>,
    key: ObjectKey,
    patch: NoInfer<Patch<R>>,
    options?: PatchOptions,
  ): Promise<R>;

  /** Sends a JSON merge patch of the status. */
  abstract patchStatus<R extends KubernetesObject>(
    type: ResourceType<R>,
    key: ObjectKey,
    status: NoInfer<Patch<StatusOf<R>>>,
    options?: WriteRequestOptions,
  ): Promise<R>;

  /** Asks for an object's deletion. False if it did not exist. */
  abstract delete(type: ResourceType, key: ObjectKey, options?: DeleteOptions): Promise<boolean>;
}
