import { Pod } from '../resource/built-in.js';
import { formatSelector, parseSelector } from '../resource/label-selector.js';
import type { KubernetesObject, ObjectKey, Patch, StatusOf } from '../resource/object.js';
import { isSecretType, qualifiedName, type ResourceType } from '../resource/resource-type.js';
import type { Redactor } from '../support/redactor.js';
import type { Awaitable } from '../support/types.js';
import { CLIENT_SPAN, serverAttributes, traced } from '../telemetry/tracing.js';
import { APPLY_TYPE, applyBody } from './apply-body.js';
import {
  Client,
  type DeleteOptions,
  type EvictOptions,
  type ExecOptions,
  type ExecResult,
  type JsonPatch,
  type ListOptions,
  type LogsOptions,
  type Manifest,
  type PatchOptions,
  type RequestOptions,
  type SubresourceOptions,
  type WriteRequestOptions,
} from './client.js';
import { isKindGone } from './discovery.js';
import { runCommand } from './exec.js';
import { readLog } from './logs.js';
import { requireSendable } from './subresources.js';
import { ApiError, hasCode, isAbsent } from '../transport/errors.js';
import { collectionPath, objectPath, query } from './paths.js';
import { SeenSecrets, withoutSecretValues } from './secret-values.js';
import type { ApiRequest, Transport } from '../transport/transport.js';
import type { PreviewedWrite, WriteObserver, WriteOutcome } from './write-observer.js';

export interface ServerClientOptions {
  /** A function, so that an operator can be wired before it connects. */
  readonly transport: () => Awaitable<Transport>;
  readonly fieldManager: string;
  readonly observer?: WriteObserver | undefined;
  /** Throws if this writer may send no write. It is asked at the last moment before each attempt. */
  readonly guard?: ((writerId: string | undefined) => void) | undefined;
  /** Turns every write into a dry run, and is told of it. */
  readonly preview?: ((write: PreviewedWrite) => void) | undefined;
  readonly onReply?: ((reply: unknown) => void) | undefined;
  /** Knows the secret values that the client has not seen itself, to keep them out of a failed exec's message. */
  readonly redactor?: (() => Redactor) | undefined;
}

/** Names the SDK's own conditional write, so that its echo does not trigger the one who wrote it. */
interface Attributed {
  readonly writerId?: string | undefined;
}

export interface Page<R> {
  readonly items: R[];
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
}

export interface PageOptions extends ListOptions {
  readonly accept?: string | undefined;
  readonly limit?: number;
}

type Write = Pick<ApiRequest, 'method' | 'path' | 'contentType'> & { readonly content: object };

export const PAGE_SIZE = 500;

/** The Client, on a Transport. */
export class ServerClient extends Client {
  readonly #secrets = new SeenSecrets();

  constructor(private readonly options: ServerClientOptions) {
    super();
  }

  get isPreview(): boolean {
    return this.options.preview !== undefined;
  }

  assertMayWrite(writerId: string | undefined): void {
    this.options.guard?.(writerId);
  }

  transport(): Awaitable<Transport> {
    return this.options.transport();
  }

  /** A redactor that also knows the Secrets that were last read or written by hand through this client. */
  withSeenSecrets(parent: Redactor | undefined): Redactor {
    return this.#secrets.redactor(parent);
  }

  async get<R extends KubernetesObject>(type: ResourceType<R>, key: ObjectKey, options?: RequestOptions) {
    const path = objectPath(type, key.namespace, key.name);
    try {
      return this.#secrets.note(type, (await this.#send(type, { method: 'GET', path, signal: options?.signal })) as R);
    } catch (error) {
      await this.#throwUnlessAbsent(error, type, key, options?.signal);
      return undefined;
    }
  }

  async list<R extends KubernetesObject>(type: ResourceType<R>, options: ListOptions = {}): Promise<R[]> {
    const gather = async (limit: number): Promise<R[]> => {
      const pages: R[][] = [];
      for await (const { items } of this.pages(type, { ...options, limit })) pages.push(items);
      return pages.flat().map((object) => this.#secrets.note(type, object));
    };
    // A snapshot can expire between two pages. One reply cannot.
    return gather(PAGE_SIZE).catch((error: unknown) => (hasCode(error, 410) ? gather(0) : Promise.reject(error)));
  }

  /** One consistent snapshot, a page at a time. */
  async *pages<R extends KubernetesObject>(type: ResourceType<R>, options: PageOptions): AsyncGenerator<Page<R>> {
    const { namespace, fieldSelector, accept, signal, limit = PAGE_SIZE } = options;
    const labelSelector = options.labelSelector ? formatSelector(parseSelector(options.labelSelector)) : undefined;
    let token: string | undefined;
    do {
      const path = collectionPath(type, namespace) + query({ labelSelector, fieldSelector, limit, continue: token });
      const page = (await this.#send(type, { method: 'GET', path, accept, signal })) as Page<R>;
      const items = page.items ?? [];
      // The items of built-in lists carry no kind.
      for (const item of items) Object.assign(item, { apiVersion: type.apiVersion, kind: type.kind });
      token = page.metadata.continue;
      yield { items, metadata: page.metadata };
    } while (token);
  }

  async create<R extends KubernetesObject>(
    type: ResourceType<R>,
    object: NoInfer<Manifest<R>>,
    options: WriteRequestOptions = {},
  ): Promise<R> {
    const { name = '', namespace } = object.metadata;
    if (type.scope === 'Namespaced' && !namespace) throw new Error(`${type.kind} ${name} needs a namespace.`);
    const path = collectionPath(type, namespace) + this.#writeQuery(options);
    const content = { apiVersion: type.apiVersion, kind: type.kind, ...object };
    return this.#store(type, { name, namespace }, { method: 'POST', path, content }, options);
  }

  async apply<R extends KubernetesObject>(
    type: ResourceType<R>,
    object: NoInfer<Manifest<R>>,
    options: WriteRequestOptions & Attributed = {},
  ): Promise<R> {
    const { name = '', namespace } = object.metadata;
    const path = `${objectPath(type, namespace, name)}${this.#writeQuery(options)}&force=true`;
    const content = { apiVersion: type.apiVersion, kind: type.kind, ...object };
    return this.#store(type, { name, namespace }, { method: 'PATCH', path, contentType: APPLY_TYPE, content }, options);
  }

  async patch<R extends KubernetesObject>(
    type: ResourceType<R>,
    key: ObjectKey,
    patch: NoInfer<Patch<R>> | JsonPatch,
    options: PatchOptions & Attributed = {},
  ): Promise<R> {
    // What stands behind a proxy knows nothing of dry runs.
    if (options.subresource === 'proxy')
      requireSendable(type, key, 'proxy', { method: 'PATCH', body: patch, dryRun: this.isPreview });
    const path = objectPath(type, key.namespace, key.name, options.subresource) + this.#writeQuery(options);
    const contentType = Array.isArray(patch) ? 'application/json-patch+json' : 'application/merge-patch+json';
    return this.#store(type, key, { method: 'PATCH', path, contentType, content: patch }, options);
  }

  override async jsonPatch<R extends KubernetesObject>(
    type: ResourceType<R>,
    key: ObjectKey,
    operations: JsonPatch,
    options?: PatchOptions,
  ): Promise<R> {
    if (!Array.isArray(operations)) throw new Error('A JSON patch is a list of operations. For an object, use patch.');
    return this.patch(type, key, operations, options);
  }

  override async subresource<T>(
    type: ResourceType,
    key: ObjectKey,
    subresource: string,
    { method = 'GET', body, ...options }: SubresourceOptions = {},
  ): Promise<T> {
    requireSendable(type, key, subresource, { method, body, dryRun: this.isPreview || options.dryRun });
    const path = objectPath(type, key.namespace, key.name, subresource);
    if (!body) return (await this.#send(type, { method, path, signal: options.signal })) as T;
    if (method === 'PATCH') return (await this.patch(type, key, body, { ...options, subresource })) as T;
    const write = { method, path: path + this.#writeQuery(options), content: body };
    return (await this.#store(type, key, write, { ...options, subresource })) as T;
  }

  override logs(pod: ObjectKey, options: LogsOptions = {}): Promise<string> {
    const { signal } = options;
    return readLog(pod, options, (path) => this.#send(Pod, { method: 'GET', path, asText: true, signal }));
  }

  override async exec(pod: ObjectKey, command: readonly string[], options: ExecOptions = {}): Promise<ExecResult> {
    const path = objectPath(Pod, pod.namespace, pod.name, 'exec');
    let fence: unknown;
    const guard = (): void => {
      try {
        this.assertMayWrite(undefined);
      } catch (error) {
        throw (fence = error);
      }
    };
    return runCommand(pod, command, options, {
      send: async (request) => {
        if (this.isPreview) throw new Error('a plan runs no commands');
        return this.#traced(Pod, 'GET', path, (transport, onStatus) => transport.exec({ ...request, guard, onStatus }));
      },
      redactor: () => this.withSeenSecrets(this.options.redactor?.()),
      isFence: (error) => error === fence,
    });
  }

  patchStatus<R extends KubernetesObject>(
    type: ResourceType<R>,
    key: ObjectKey,
    status: NoInfer<Patch<StatusOf<R>>>,
    options?: WriteRequestOptions,
  ): Promise<R> {
    return this.patch(type, key, { status } as unknown as Patch<R>, { ...options, subresource: 'status' });
  }

  delete(type: ResourceType, key: ObjectKey, options: DeleteOptions & Attributed = {}): Promise<boolean> {
    const pathOf = () => objectPath(type, key.namespace, key.name);
    return this.#remove(type, key, options, (content) => ({ method: 'DELETE', path: pathOf(), content }));
  }

  override evict(pod: ObjectKey, { preconditions, signal }: EvictOptions = {}): Promise<boolean> {
    const { name, namespace } = pod;
    return this.#remove(Pod, pod, { preconditions, signal }, (deleteOptions) => ({
      method: 'POST',
      path: objectPath(Pod, namespace, name, 'eviction') + query({ dryRun: this.isPreview ? 'All' : undefined }),

      content: { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, deleteOptions },
    }));
  }

  async #remove(
    type: ResourceType,
    key: ObjectKey,
    options: DeleteOptions & Attributed,
    requestWith: (deleteOptions: object) => Write,
  ): Promise<boolean> {
    const { preview, observer } = this.options;
    const { preconditions, propagation: propagationPolicy = 'Background', signal, writerId } = options;
    const content = {
      kind: 'DeleteOptions',
      apiVersion: 'v1',
      propagationPolicy,
      preconditions,
      dryRun: preview && ['All'],
    };
    const write = requestWith(content);
    const end = preview ? undefined : observer?.beginWrite(type, key, writerId);
    let outcome: WriteOutcome | undefined;
    try {
      const reply = await this.#write(type, write, { signal, writerId });
      outcome = outcomeOfDeletion(reply as DeletionReply);
      preview?.({ type, key, subresource: undefined, after: undefined });
      return true;
    } catch (error) {
      await this.#throwUnlessAbsent(error, type, key, signal);
      if (preconditions?.uid) outcome = { removedUid: preconditions.uid };
      return false;
    } finally {
      end?.(outcome);
    }
  }

  async #throwUnlessAbsent(error: unknown, type: ResourceType, key: ObjectKey, signal?: AbortSignal): Promise<void> {
    if (isAbsent(error, key)) return;
    if (!hasCode(error, 404)) throw error;
    if (await isKindGone(await this.options.transport(), type, signal)) return;
    signal?.throwIfAborted();
    const message =
      `Cannot tell whether ${type.kind} ${key.name} exists: the answer was a 404 that does not name it. ` +
      `A gateway may have sent it, or the server does not serve ${type.apiVersion} (${error.message})`;
    throw new ApiError({ code: error.code, reason: error.reason, message });
  }

  #writeQuery({ fieldManager = this.options.fieldManager, dryRun }: WriteRequestOptions): string {
    return query({ fieldManager, fieldValidation: 'Strict', dryRun: dryRun || this.isPreview ? 'All' : undefined });
  }

  async #store<R extends KubernetesObject>(
    type: ResourceType<R>,
    key: ObjectKey,
    write: Write,
    { dryRun, signal, writerId, subresource }: PatchOptions & Attributed,
  ): Promise<R> {
    const { preview, observer } = this.options;
    const end = dryRun || preview ? undefined : observer?.beginWrite(type, key, writerId);
    let stored: R | undefined;
    try {
      stored = (await this.#write(type, write, { signal, writerId })) as R;
      if (!dryRun) preview?.({ type, key, subresource, after: stored });
      return writerId === undefined ? this.#secrets.note(type, stored) : stored;
    } finally {
      // A subresource such as scale answers with another kind.
      end?.(stored?.kind === type.kind ? outcomeOfUpdate(stored) : undefined);
    }
  }

  #write(
    type: ResourceType,
    { method, path, contentType, content }: Write,
    { signal, writerId }: RequestOptions & Attributed,
  ) {
    const body = contentType === APPLY_TYPE ? applyBody(content) : JSON.stringify(content);
    const guard = () => this.assertMayWrite(writerId);
    const reply = this.#send(type, { method, path, contentType, body, signal, guard });
    return isSecretType(type)
      ? reply.catch((error: unknown) => Promise.reject(withoutSecretValues(error, content)))
      : reply;
  }

  #send(type: ResourceType, request: ApiRequest): Promise<unknown> {
    return this.#traced(type, request.method, request.path, async (transport, onStatus) => {
      const reply = await transport.send(onStatus ? { ...request, onStatus } : request);
      this.options.onReply?.(reply);
      return reply;
    });
  }

  #traced<T>(
    type: ResourceType,
    method: string,
    path: string,
    exchange: (transport: Transport, onStatus: ApiRequest['onStatus']) => Promise<T>,
  ): Promise<T> {
    const attributes = () => ({
      'http.request.method': method,
      'url.path': path.split('?')[0],
      'k8s.resource': qualifiedName(type),
    });
    return traced(
      method,
      attributes,
      async (span) => {
        const transport = await this.options.transport();
        span?.setAttributes(serverAttributes(transport.server));
        const onStatus = span && ((code: number) => span.setAttribute('http.response.status_code', code));
        return exchange(transport, onStatus);
      },
      CLIENT_SPAN,
    );
  }
}

type DeletionReply = KubernetesObject & { details?: { uid?: string } };

/** The server answers with a Status, or with the object whether or not that is gone. */
function outcomeOfDeletion(reply: DeletionReply): WriteOutcome | undefined {
  if (reply.kind === 'Status') return reply.details?.uid ? { removedUid: reply.details.uid } : undefined;
  return reply.metadata.deletionTimestamp ? outcomeOfUpdate(reply) : { removedUid: reply.metadata.uid };
}

/** Removing the last finalizer deletes the object, and the reply does not say so. */
function outcomeOfUpdate(stored: KubernetesObject): WriteOutcome {
  const { deletionTimestamp, finalizers, deletionGracePeriodSeconds, uid } = stored.metadata;
  // A Namespace is held by the finalizers in its spec.
  const held = finalizers?.length || deletionGracePeriodSeconds || stored.kind === 'Namespace';
  return deletionTimestamp && !held ? { removedUid: uid } : { stored };
}
