import { ApiError, type FailureStatus, hasCode } from '../client/errors.js';
import { collectionPath, query } from '../client/paths.js';
import type { ServerClient } from '../client/server-client.js';
import { formatSelector, type Requirement } from '../resource/label-selector.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import { qualifiedName, type ResourceType } from '../resource/resource-type.js';
import { backoffDelay } from '../support/backoff.js';
import { pause, systemClock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import type { Logger } from '../telemetry/logger.js';
import { compact } from './compact.js';
import { type Change, isNewer, Store } from './store.js';

/** `managed` also remembers who owns each field, for the matcher. A function picks what to keep beside metadata. */
export type Detail = 'managed' | 'full' | 'metadata' | ((object: KubernetesObject) => Partial<KubernetesObject>);

export interface Selection {
  readonly type: ResourceType;
  /** Absent for all namespaces, and for cluster-scoped kinds. */
  readonly namespace: string | undefined;
  readonly selector: readonly Requirement[];
  readonly detail: Detail;
}

/** `failed` has never been filled. A `synced` cache may have a problem too, and is then stale. */
export type CacheState = 'loading' | 'synced' | 'failed' | 'absent';

export interface InformerListener {
  onChange(change: Change, informer: Informer): void;
  onState(): void;
}

export interface InformerServices {
  readonly client: ServerClient;
  readonly log: Logger;
  readonly onFailure: (type: ResourceType) => void;
}

type WatchEvent =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: KubernetesObject }
  | { type: 'ERROR'; object: FailureStatus };

const RECONNECT = { initialInterval: 200, maxInterval: 15_000, multiplier: 2 };
/** A watch that ends sooner than this does not count as a recovery, so a server that drops each one is not hammered. */
const STABLE_WATCH = 2000;
const metadataAs = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;

/** Keeps a Store equal to the server: list, watch from there, resume after a break, and list again when it must. */
export class Informer {
  readonly store = new Store(
    (change) => this.listeners.forEach((listener) => listener.onChange(change, this)),
    (object) => this.#prepare(object),
  );
  readonly listeners = new Set<InformerListener>();
  state: CacheState = 'loading';
  /** What is wrong, with the mend where there is one. */
  problem: string | undefined;
  readonly #abort = new AbortController();
  readonly #labelSelector: string;
  #watchedSince = Infinity;

  constructor(
    readonly selection: Selection,
    private readonly services: InformerServices,
  ) {
    this.#labelSelector = formatSelector(selection.selector);
  }

  stop(): void {
    this.#abort.abort();
  }

  async run(): Promise<void> {
    const { signal } = this.#abort;
    let next: 'list' | 'watch' | 'resume' = 'list';
    let setbacks = 0;
    while (!signal.aborted) {
      let verb = 'list';
      this.#watchedSince = Infinity;
      let retryAfter = 0;
      try {
        if (next === 'list' || (next === 'resume' && (await this.#serverWentBack()))) {
          next = 'list';
          await this.#list();
        }
        next = verb = 'watch';
        await this.#watch();
      } catch (error) {
        if (signal.aborted) return;
        next = next === 'list' || needsList(error) ? 'list' : 'resume';
        if (error instanceof ApiError) retryAfter = (error.retryAfterSeconds ?? 0) * 1000;
        if (!hasCode(error, 410)) this.#fail(verb, error);
      }
      if (systemClock.now() - this.#watchedSince > STABLE_WATCH) setbacks = 0;
      const delay = setbacks++ > 0 || this.problem ? backoffDelay(RECONNECT, setbacks) : 0;
      await pause(Math.max(delay, retryAfter), signal);
    }
  }

  #pages(limit?: number) {
    const { type, namespace, detail } = this.selection;
    const accept = detail === 'metadata' ? metadataAs('PartialObjectMetadataList') : undefined;
    // A selector would make the server scan for its one item.
    const labelSelector = limit ? undefined : this.#labelSelector;
    return this.services.client.pages(type, { namespace, labelSelector, accept, limit, signal: this.#abort.signal });
  }

  async #list(): Promise<void> {
    let version = '';
    this.store.beginList();
    for await (const { items, metadata } of this.#pages()) {
      for (const item of items) this.store.listed(item);
      version = metadata.resourceVersion;
    }
    this.store.endList(version);
    if (this.state !== 'synced') this.#enter('synced');
  }

  /** After etcd is restored from a backup, a watch from our version would just stay silent. */
  async #serverWentBack(): Promise<boolean> {
    const { value: page } = await this.#pages(1).next();
    return isNewer(this.store.position, (page as { metadata: { resourceVersion: string } }).metadata.resourceVersion);
  }

  async #watch(): Promise<void> {
    const { type, namespace, detail } = this.selection;
    const parameters = {
      watch: 'true',
      allowWatchBookmarks: 'true',
      resourceVersion: this.store.position,
      labelSelector: this.#labelSelector,
    };
    const transport = await this.services.client.transport();
    await transport.watch({
      path: collectionPath(type, namespace) + query(parameters),
      accept: detail === 'metadata' ? metadataAs('PartialObjectMetadata') : undefined,
      signal: this.#abort.signal,
      onOpen: () => this.#recover(),
      onLine: (line) => {
        const event = parseEvent(line);
        if (event.type === 'ERROR') throw new ApiError(event.object);
        this.store.watched(event.type, event.object);
      },
    });
  }

  #prepare(object: KubernetesObject): KubernetesObject {
    const { type, detail } = this.selection;
    if (detail === 'managed' || detail === 'full') return compact(object, detail === 'managed');
    const identity = { apiVersion: type.apiVersion, kind: type.kind, metadata: compact(object, false).metadata };
    if (detail === 'metadata') return compact(identity, false);
    try {
      return compact({ ...detail(object), ...identity }, false);
    } catch (error) {
      this.services.log.warn(
        `The cache function threw on ${type.kind} ${keyOf(object.metadata)}, so it is cached whole.`,
        { error },
      );
      return object;
    }
  }

  #fail(verb: string, error: unknown): void {
    const problem = describeProblem(this.selection, verb, error);
    if (problem !== this.problem) this.services.log.warn(problem);
    this.problem = problem;
    this.services.onFailure(this.selection.type);
    if (hasCode(error, 404)) {
      if (this.state === 'absent') return;
      this.store.beginList();
      this.store.endList('');
      this.#enter('absent');
    } else if (this.state === 'loading') this.#enter('failed');
  }

  #recover(): void {
    this.#watchedSince = systemClock.now();
    if (this.problem) this.services.log.info(`Watching ${describeScope(this.selection)} works again.`);
    this.problem = undefined;
  }

  #enter(state: CacheState): void {
    this.state = state;
    for (const listener of this.listeners) listener.onState();
  }
}

/** JSON.parse quotes the text that it refuses, which may be a Secret's. */
function parseEvent(line: string): WatchEvent {
  try {
    return JSON.parse(line) as WatchEvent;
  } catch {
    throw new Error('the watch sent a line that is not JSON');
  }
}

/** The version is too old, is one that the server has not reached, or its kind is gone. */
function needsList(error: unknown): boolean {
  if (hasCode(error, 410, 404)) return true;
  return error instanceof ApiError && error.causes.some(({ reason }) => reason === 'ResourceVersionTooLarge');
}

export function describeScope({ type, namespace }: Selection): string {
  if (type.scope === 'Cluster') return qualifiedName(type);
  return `${qualifiedName(type)} in ${namespace ? `namespace ${namespace}` : 'all namespaces'}`;
}

function describeProblem(selection: Selection, verb: string, error: unknown): string {
  const { type, namespace } = selection;
  if (hasCode(error, 404)) {
    return `The server does not serve ${qualifiedName(type)} in version ${type.version}. Install its CRD; no restart is needed.`;
  }
  if (!hasCode(error, 403)) return `Cannot watch ${describeScope(selection)}: ${messageOf(error)}`;
  const role = namespace ? 'Role' : 'ClusterRole';
  return `Forbidden to ${verb} ${describeScope(selection)}. Grant list and watch on it in a ${role}; no restart is needed.`;
}
