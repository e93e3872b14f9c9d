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

/** What `client.evict` takes. */
export interface EvictOptions extends RequestOptions, Pick<DeleteOptions, 'preconditions'> {}

/** What `client.subresource` takes. */
export interface SubresourceOptions extends WriteRequestOptions {
  /** `GET` unless given. A `PATCH` is a JSON merge patch, or a JSON patch if its body is a list. */
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | undefined;
  readonly body?: object | undefined;
}

/** What `client.exec` and `client.logs` both take. */
export interface ContainerOptions extends RequestOptions {
  /** Needed if the Pod has several. */
  readonly container?: string | undefined;
  /** More output than this is an error. 4 MiB unless given. */
  readonly maxBytes?: number | undefined;
}

/** What `client.exec` takes. */
export interface ExecOptions extends ContainerOptions {
  /** The place for a password: the server may keep a command's arguments in its audit log. */
  readonly stdin?: string | Uint8Array | undefined;
  /** Milliseconds. `client.requestTimeout` unless given. */
  readonly timeout?: number | undefined;
}

/** What a command printed. */
export interface ExecResult {
  readonly stdout: string;
  readonly stderr: string;
}

/** What `client.logs` takes. */
export interface LogsOptions extends ContainerOptions {
  /** Only this many of the last lines. */
  readonly tailLines?: number | undefined;
  /** Only the lines that are younger than this. */
  readonly sinceSeconds?: number | undefined;
  /** The log from before the container's last restart. */
  readonly previous?: boolean | undefined;
}

/** The operations of RFC 6902. Unlike a merge patch, they can change one item of a list, and store null. */
export type JsonPatch = (
  | { readonly op: 'add' | 'replace' | 'test'; readonly path: string; readonly value: unknown }
  | { readonly op: 'remove'; readonly path: string }
  | { readonly op: 'move' | 'copy'; readonly path: string; readonly from: string }
)[];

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

  /** Sends a JSON patch. If one operation fails, none is applied. */
  jsonPatch<R extends KubernetesObject>(
    _type: ResourceType<R>,
    _key: ObjectKey,
    _operations: JsonPatch,
    _options?: PatchOptions,
  ): Promise<R> {
    return notImplemented(this, 'jsonPatch');
  }

  /** Sets the replicas of any kind that has the scale subresource. */
  async scale(type: ResourceType, key: ObjectKey, replicas: number, options?: WriteRequestOptions): Promise<void> {
    // JSON would turn NaN into null, which scales to zero.
    if (!Number.isSafeInteger(replicas) || replicas < 0)
      throw new Error(`Cannot scale ${type.kind} ${key.name} to ${String(replicas)}: give a whole number from 0.`);
    const scalable = type as ResourceType<KubernetesObject & { spec: { replicas: number } }>;
    await this.patch(scalable, key, { spec: { replicas } }, { ...options, subresource: 'scale' });
  }

  /** Asks for a Pod's deletion, which a disruption budget may refuse with 429. False if it did not exist. */
  evict(_pod: ObjectKey, _options?: EvictOptions): Promise<boolean> {
    return notImplemented(this, 'evict');
  }

  /** Runs a program in a Pod, with no shell. Throws ExecError unless it exits with 0. */
  exec(_pod: ObjectKey, _command: readonly string[], _options?: ExecOptions): Promise<ExecResult> {
    return notImplemented(this, 'exec');
  }

  /** A container's log so far. */
  logs(_pod: ObjectKey, _options?: LogsOptions): Promise<string> {
    return notImplemented(this, 'logs');
  }

  /** Reads or writes any subresource, such as a ServiceAccount's `token`. The reply is not checked against `T`. */
  subresource<T = unknown>(
    _type: ResourceType,
    _key: ObjectKey,
    _subresource: string,
    _options?: SubresourceOptions,
  ): Promise<T> {
    return notImplemented(this, 'subresource');
  }
}

/** A user's own Client need not have every method. */
function notImplemented(client: Client, method: string): Promise<never> {
  return Promise.reject(new Error(`${client.constructor.name} replaces Client, and does not implement ${method}().`));
}
