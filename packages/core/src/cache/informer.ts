import { isKindGone } from '../client/discovery.js';
import { ApiError, ConnectionError, hasCode } from '../transport/errors.js';
import { PAGE_SIZE, type ServerClient } from '../client/server-client.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import { backoffDelay } from '../support/backoff.js';
import { pause, systemClock } from '../support/clock.js';
import { isPastNestingLimit } from '../support/nesting.js';
import type { Logger } from '../telemetry/logger.js';
import { compact } from './compact.js';
import { GainedParts } from './gained-parts.js';
import {
  type AddedPart,
  describeProblem,
  describeScope,
  type ListRest,
  type Selection,
  type ShareListener,
} from './selection.js';
import { SelectionReader } from './selection-reader.js';
import { type Change, hasOrder, isNewer, Store, type WatchEventType } from './store.js';

/** `loaded` is part of a cache's first filling or of a gained share, and `dropped` is no longer watched: neither is a change on the server. */
export type Origin = 'event' | 'loaded' | 'dropped';

/** `failed` has never been filled, or lacks a part of its share. A `synced` cache may have a problem too, and is then stale. */
export type CacheState = 'loading' | 'synced' | 'failed' | 'absent';

export interface InformerListener {
  onChange(change: Change, origin: Origin): void;
  onState(): void;
}

export interface InformerServices {
  readonly client: ServerClient;
  readonly log: Logger;
  readonly onFailure: (type: ResourceType) => void;
}

const RECONNECT = { initialInterval: 200, maxInterval: 15_000, multiplier: 2 };
/** A watch that ends sooner than this does not count as a recovery, so a server that drops each one is not hammered. */
const STABLE_WATCH = 2000;
const SMALLEST_PAGE = 10;

/** Keeps a Store equal to the server: list, watch from there, resume after a break, and list again when it must. */
export class Informer implements ShareListener {
  readonly store = new Store(
    (change) => this.#tell(change, this.#origin),
    (object, previous) => (this.latest = this.#prepare(object, previous ?? this.latest)),
  );
  readonly listeners = new Set<InformerListener>();
  state: CacheState = 'loading';
  /** What is wrong and, where that is known, how to fix it. */
  problem: string | undefined;
  /** The object cached last, with which the next shares what they have in common. */
  latest: KubernetesObject | undefined;
  readonly #abort = new AbortController();
  /** Ends the present watch, or the wait before the next. */
  #interruption = new AbortController();
  /** Each waits for a list that starts after it was added. */
  readonly #awaitingList: { readonly added: AddedPart | undefined; readonly resolve: () => void }[] = [];
  readonly #awaitingSuccess: (() => void)[] = [];
  readonly #reader: SelectionReader;
  readonly #gained: GainedParts | undefined;
  #origin: Origin = 'loaded';
  #watchedSince = Infinity;
  /** Zero asks for all in one reply. */
  #pageSize = PAGE_SIZE;
  /** Where the server last ended a watch with an error. */
  #refusedAt: string | undefined;

  constructor(
    readonly selection: Selection,
    private readonly services: InformerServices,
  ) {
    this.#reader = new SelectionReader(selection, services.client, this.#abort.signal);
    if (!selection.share || selection.share.requirements) return;
    this.#gained = new GainedParts(this.store, {
      currentVersion: () => this.#reader.currentVersion(),
      get: (key) => this.#reader.get(key),
      pages: () => this.#reader.pages(PAGE_SIZE),
      load: (object) => this.#load(object),
      listAgain: () => this.listAgain(),
    });
  }

  stop(): void {
    this.#abort.abort();
    this.#interruption.abort();
    this.selection.share?.listeners.delete(this);
    for (const { resolve } of this.#awaitingList.splice(0)) resolve();
    for (const resolve of this.#awaitingSuccess.splice(0)) resolve();
  }

  /** Lists an absent kind again without waiting for the next retry, since its CRD has just been written. */
  lookForKind(): void {
    if (this.state === 'absent') this.#interruption.abort();
  }

  /** Resolves when a list that starts from now on has succeeded, or the informer has stopped. */
  async listUntilSuccess(): Promise<void> {
    await this.listAgain();
    if (this.state === 'synced' || this.#abort.signal.aborted) return;
    await new Promise<void>((resolve) => this.#awaitingSuccess.push(resolve));
  }

  /** Lists the added part, or else all. Resolves when that has ended, or the cache has been marked as failed. */
  listAgain(added?: AddedPart): Promise<void> {
    if (this.#abort.signal.aborted) return Promise.resolve();
    this.#interruption.abort();
    return new Promise((resolve) => this.#awaitingList.push({ added, resolve }));
  }

  async onKeysGained(covers: (key: string) => boolean): Promise<ListRest | undefined> {
    // A write that was in flight when its key left may have put the object back.
    this.#drop(({ metadata }) => covers(keyOf(metadata)));
    return this.#gained?.open(covers);
  }

  /** Whether its share takes this object from a reply. */
  acceptsReply(object: KubernetesObject): boolean {
    return this.#admits(object) && !this.#gained?.mayBeStale(object);
  }

  onShareShrunk(): void {
    this.#drop((object) => !this.#admits(object));
    if (this.selection.share?.requirements?.().length) this.#interruption.abort();
  }

  async run(): Promise<void> {
    const { signal } = this.#abort;
    let next: 'list' | 'watch' | 'resume' = 'list';
    let setbacks = 0;
    this.selection.share?.listeners.add(this);
    while (!signal.aborted) {
      const interruption = (this.#interruption = new AbortController()).signal;
      let verb = 'list';
      this.#watchedSince = Infinity;
      let retryAfter = 0;
      try {
        if (this.#awaitingList.length > 0 && !(next === 'watch' && (await this.#listAddedParts()))) next = 'list';
        if (next === 'list' || (next === 'resume' && (await this.#serverWentBack()))) {
          next = 'list';
          await this.#list();
        }
        next = verb = 'watch';
        if (!interruption.aborted) await this.#watch(interruption);
      } catch (error) {
        if (signal.aborted) return;
        if (interruption.aborted && next === 'watch') continue;
        next = next === 'list' || this.#needsList(error) ? 'list' : 'resume';
        if (error instanceof ApiError) retryAfter = (error.retryAfterSeconds ?? 0) * 1000;
        if (!hasCode(error, 410)) await this.#fail(verb, error);
      }
      if (interruption.aborted) continue;
      if (systemClock.now() - this.#watchedSince > STABLE_WATCH) setbacks = 0;
      const delay = setbacks++ > 0 || this.problem ? backoffDelay(RECONNECT, setbacks) : 0;
      await pause(Math.max(delay, retryAfter), interruption);
    }
  }

  #admits(object: KubernetesObject): boolean {
    return this.selection.share?.admits(object) ?? true;
  }

  #drop(isUnwanted: (object: KubernetesObject) => boolean): void {
    for (const change of this.store.drop(isUnwanted)) this.#tell(change, 'dropped');
  }

  #load(object: KubernetesObject): void {
    this.#origin = 'loaded';
    this.store.listedInPart(object);
    this.#origin = 'event';
  }

  async #list(): Promise<void> {
    let version = '';
    const awaiting = this.#awaitingList.splice(0);
    this.#gained?.suspend();
    this.store.beginList();
    try {
      for await (const { items, metadata } of this.#reader.pages(this.#pageSize)) {
        for (const item of items) {
          if (this.#admits(item)) this.store.listed(item);
          else this.#gained?.passOver(item);
        }
        version = metadata.resourceVersion;
      }
    } catch (error) {
      // The snapshot expired between two pages, or a page was too much for one reply.
      if (hasCode(error, 410)) this.#pageSize = 0;
      else if (error instanceof ConnectionError)
        this.#pageSize = Math.max((this.#pageSize || PAGE_SIZE) >> 1, SMALLEST_PAGE);
      // An object that the cache has yet to learn of must not pass for one that does not exist.
      if (awaiting.length > 0 && this.state === 'synced') this.#enter('failed');
      for (const { resolve } of awaiting) resolve();
      throw error;
    }
    this.#pageSize = PAGE_SIZE;
    this.store.endList(version);
    this.#gained?.resume();
    this.#origin = 'event';
    if (this.state !== 'synced') this.#enter('synced');
    for (const { resolve } of awaiting) resolve();
    for (const resolve of this.#awaitingSuccess.splice(0)) resolve();
  }

  /** Lists only what the share has gained. False if that cannot be done, so that all must be listed. */
  async #listAddedParts(): Promise<boolean> {
    for (let first; (first = this.#awaitingList[0]); this.#awaitingList.shift()?.resolve()) {
      const { added } = first;
      if (!added || !hasOrder(this.store.position)) return false;
      let version = '';
      this.store.beginList();
      try {
        for await (const { items, metadata } of this.#reader.pages(PAGE_SIZE, added.requirements)) {
          for (const item of items) if (this.#admits(item)) this.store.listedInPart(item);
          version = metadata.resourceVersion;
        }
      } catch {
        // The whole list meets the same failure, and reports it.
        return false;
      }
      if (isNewer(this.store.position, version)) return false;
      this.store.endPartList(version, added.covers);
    }
    return true;
  }

  /** After etcd is restored from a backup, a watch from our version would just stay silent. */
  async #serverWentBack(): Promise<boolean> {
    const version = await this.#reader.currentVersion();
    return isNewer(this.store.position, version);
  }

  #watch(signal: AbortSignal): Promise<void> {
    const onEvent = (type: WatchEventType, object: KubernetesObject): boolean => {
      const isWanted = type === 'BOOKMARK' || this.#admits(object);
      this.store.watched(this.#gained?.screen(type, object, isWanted) ?? (isWanted ? type : 'DELETED'), object);
      return isWanted;
    };
    return this.#reader.watch(this.store.position, { signal, onOpen: () => this.#recover(), onEvent });
  }

  /** The version is too old, is one that the server has not reached, is refused again, or its kind is gone. */
  #needsList(error: unknown): boolean {
    if (!(error instanceof ApiError) || error.code === 429) return false;
    if (error.code === 410 || error.code === 404) return true;
    if (error.causes.some(({ reason }) => reason === 'ResourceVersionTooLarge')) return true;
    if (this.#watchedSince === Infinity) return false;
    const isRepeated = this.#refusedAt === this.store.position;
    this.#refusedAt = isRepeated ? undefined : this.store.position;
    return isRepeated;
  }

  /** Every listener must be called even if one throws, since the store reports a change only once. */
  #tell(change: Change, origin: Origin): void {
    for (const listener of this.listeners) {
      try {
        listener.onChange(change, origin);
      } catch (error) {
        this.services.log.error(`A change to ${this.selection.type.kind} ${change.key} was not handled.`, { error });
      }
    }
  }

  #prepare(object: KubernetesObject, peer: KubernetesObject | undefined): KubernetesObject {
    const { type, detail } = this.selection;
    if (detail === 'managed' || detail === 'full') return compact(object, detail === 'managed', peer);
    const identity = { apiVersion: type.apiVersion, kind: type.kind, metadata: compact(object, false, peer).metadata };
    if (detail === 'metadata') return compact(identity, false);
    if (isPastNestingLimit(object)) return object;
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

  async #fail(verb: string, error: unknown): Promise<void> {
    const { signal } = this.#abort;
    const { client } = this.services;
    const isGone = hasCode(error, 404) && (await isKindGone(await client.transport(), this.selection.type, signal));
    if (signal.aborted) return;
    const problem = describeProblem(this.selection, verb, error);
    if (problem !== this.problem) this.services.log.warn(problem);
    this.problem = problem;
    this.services.onFailure(this.selection.type);
    if (isGone) {
      if (this.state === 'absent') return;
      this.#gained?.suspend();
      this.store.beginList();
      this.store.endList('');
      this.#origin = 'loaded';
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
