import { type KubernetesObject, keyOf, type ObjectKey, parseKey } from '../resource/object.js';
import { isObserved } from '../resource/observed.js';
import { RecentMap } from '../support/recent-map.js';
import { Semaphore } from '../support/semaphore.js';
import type { ListRest } from './selection.js';
import { hasOrder, isNewer, type Store, type WatchEventType } from './store.js';

/** The informer's requests. Each read is consistent, so it shows all that a former holder has seen. */
export interface PartSource {
  currentVersion(): Promise<string>;
  /** Gives nothing if the object is absent, or may be outside the selection. */
  get(key: ObjectKey): Promise<KubernetesObject | undefined>;
  pages(): AsyncIterable<{ readonly items: readonly KubernetesObject[] }>;
  load(object: KubernetesObject): void;
  /** Stops the watch, and lists everything. It also reports a failure, which is why none is reported here. */
  listAgain(): Promise<void>;
}

/** Keys that were gained together. It is open until it has been listed and the watch has passed `since`. */
interface Part {
  readonly covers: (key: string) => boolean;
  /** The server's version just after the gain. */
  since?: string;
  /** The version at which the watch last saw each key deleted, which a read may predate. */
  readonly deletions: Map<string, string>;
  /** The keys that have been asked for ahead of the list. One read since the gain is enough. */
  readonly requested: Set<string>;
  isListed: boolean;
}

/** Older ones only wait for the list. */
const MOST_REMEMBERED = 500;
const READS_AT_ONCE = 16;

/**
 * Loads the primaries that a replica gains beside their watch, which carries all primaries and so need not stop.
 * Those that await a run are read first, so work on them need not wait for a list that grows with the cluster.
 */
export class GainedParts {
  /** Keys that are not cached, and were last seen with a generation that nobody had reconciled. */
  readonly #awaitingRun = new RecentMap<true>(MOST_REMEMBERED);
  readonly #open = new Set<Part>();
  readonly #reads = new Semaphore(READS_AT_ONCE);
  #isSuspended = true;
  #lastList: Promise<unknown> = Promise.resolve();
  /** Parts that are gained during a list share the next. */
  #nextList: { readonly parts: Part[]; readonly done: Promise<unknown> } | undefined;

  constructor(
    private readonly store: Store,
    private readonly source: PartSource,
  ) {}

  /** The store's whole content is being replaced, which must not be mixed with reads that may be older. */
  suspend(): void {
    this.#isSuspended = true;
    this.#open.clear();
  }

  resume(): void {
    this.#isSuspended = false;
  }

  /** A late event or reply may show a version that the former holder saw replaced. A run on it would undo later work. */
  mayBeStale({ metadata }: KubernetesObject): boolean {
    if (this.#open.size === 0) return false;
    const key = keyOf(metadata);
    const isBeforeGain = (part: Part) => part.covers(key) && !isSinceGain(part, metadata.resourceVersion);
    return !this.store.objects.has(key) && [...this.#open].some(isBeforeGain);
  }

  /** Notes an event of the watch, and gives the type under which the store is to take it. */
  screen(type: WatchEventType, object: KubernetesObject, isAdmitted: boolean): WatchEventType {
    const key = keyOf(object.metadata);
    const version = object.metadata.resourceVersion;
    for (const part of this.#open) {
      if (part.isListed && isSinceGain(part, version)) this.#open.delete(part);
      else if (type === 'DELETED' && part.covers(key)) part.deletions.set(key, version);
    }
    if (type === 'BOOKMARK') return type;
    const isLeftOut = type !== 'DELETED' && (!isAdmitted || this.mayBeStale(object));
    if (isLeftOut && isObserved(object) !== true) this.#noteAwaitingRun(key);
    else this.#awaitingRun.delete(key);
    if (!isAdmitted) return 'DELETED';
    return isLeftOut ? 'BOOKMARK' : type;
  }

  /** Notes another replica's object in a list. Unlike an event, that is no sign of a change. */
  passOver(object: KubernetesObject): void {
    if (isObserved(object) === false) this.#awaitingRun.set(keyOf(object.metadata), true);
    else this.#awaitingRun.delete(keyOf(object.metadata));
  }

  /** Resolves when the store may be acted on for these keys, though it may still lack most of them. */
  async open(covers: (key: string) => boolean): Promise<ListRest | undefined> {
    const part: Part = { covers, deletions: new Map(), requested: new Set(), isListed: false };
    if (!this.#isSuspended) {
      this.#open.add(part);
      const isRead = await this.#readAwaitingRun(part).catch(() => false);
      if (isRead && this.#open.has(part)) return () => this.#listRest(part);
    }
    await this.source.listAgain();
    return undefined;
  }

  #noteAwaitingRun(key: string): void {
    this.#awaitingRun.set(key, true);
    for (const part of this.#open) {
      const hasMissedReads = part.since !== undefined && part.covers(key) && part.requested.size < MOST_REMEMBERED;
      // If the read fails, the list still brings the object.
      if (hasMissedReads) this.#read(part, key).catch(() => {});
    }
  }

  async #readAwaitingRun(part: Part): Promise<boolean> {
    const { position } = this.store;
    const since = await this.source.currentVersion();
    // The versions have no order, or etcd has been restored.
    if (!hasOrder(since) || isNewer(position, since)) return false;
    part.since = since;
    await Promise.all([...this.#awaitingRun.keys()].filter(part.covers).map((key) => this.#read(part, key)));
    return true;
  }

  async #read(part: Part, key: string): Promise<void> {
    if (part.requested.has(key)) return;
    part.requested.add(key);
    await this.#reads.run(async () => {
      const isNeeded = this.#open.has(part) && !part.isListed && !this.store.objects.has(key);
      const object = isNeeded && (await this.source.get(parseKey(key)));
      if (object) this.#take(part, object);
    });
  }

  async #listRest(part: Part): Promise<void> {
    if (!this.#nextList) {
      const parts: Part[] = [];
      this.#lastList = this.#lastList.then(() => this.#list(parts)).catch(() => {});
      this.#nextList = { parts, done: this.#lastList };
    }
    this.#nextList.parts.push(part);
    await this.#nextList.done;
    if (!part.isListed) await this.source.listAgain();
  }

  async #list(parts: readonly Part[]): Promise<void> {
    this.#nextList = undefined;
    for await (const { items } of this.source.pages()) {
      if (!parts.some((part) => this.#open.has(part))) return;
      for (const item of items) for (const part of parts) this.#take(part, item);
    }
    for (const part of parts) part.isListed = this.#open.has(part);
  }

  #take(part: Part, object: KubernetesObject): void {
    const key = keyOf(object.metadata);
    // The watch keeps a cached object current.
    if (!part.covers(key) || this.store.objects.has(key) || !this.#open.has(part)) return;
    this.#awaitingRun.delete(key);
    if (isNewer(object.metadata.resourceVersion, part.deletions.get(key) ?? '')) this.source.load(object);
  }
}

function isSinceGain({ since }: Part, version: string): boolean {
  return since !== undefined && isNewer(version, since);
}
