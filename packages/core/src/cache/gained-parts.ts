import { type KubernetesObject, keyOf, type ObjectKey, parseKey } from '../resource/object.js';
import { valueAt } from '../support/json.js';
import { RecentMap } from '../support/recent-map.js';
import { mapBounded } from '../support/semaphore.js';
import type { ListRest } from './selection.js';
import { hasOrder, isNewer, type Store, type WatchEventType } from './store.js';

/** The informer's requests. Each read is consistent, so it shows all that a former holder has seen. */
export interface PartSource {
  currentVersion(): Promise<string>;
  /** Gives nothing if the object is absent, or may be outside the selection. */
  get(key: ObjectKey): Promise<KubernetesObject | undefined>;
  pages(): AsyncIterable<{ readonly items: readonly KubernetesObject[] }>;
  load(object: KubernetesObject): void;
  /** Stops the watch, and lists everything. */
  listAgain(): Promise<void>;
}

interface Part {
  readonly covers: (key: string) => boolean;
  /** The server's version just after the part was gained. */
  since?: string;
  /** The version at which the watch last saw each key deleted, which a read may predate. */
  readonly deletions: Map<string, string>;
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
  /** Keys that are not cached, and whose last event showed a generation that nobody had reconciled. */
  readonly #awaitingRun = new RecentMap<true>(MOST_REMEMBERED);
  /** Absent while everything is being listed, which must not be mixed with reads that may be older. */
  #parts: Set<Part> | undefined;

  constructor(
    private readonly store: Store,
    private readonly source: PartSource,
  ) {}

  onListBegun(): void {
    this.#parts = undefined;
  }

  onListEnded(): void {
    this.#parts = new Set();
  }

  /** Notes an event of the watch, and gives the type under which the store is to take it. */
  screen(type: WatchEventType, object: KubernetesObject, isAdmitted: boolean): WatchEventType {
    const key = keyOf(object.metadata);
    const version = object.metadata.resourceVersion;
    let mayBeStale = false;
    for (const part of this.#parts ?? []) {
      const isSinceGain = part.since !== undefined && isNewer(version, part.since);
      if (isSinceGain && part.isListed) this.#parts?.delete(part);
      if (type === 'BOOKMARK' || !part.covers(key)) continue;
      if (type === 'DELETED') part.deletions.set(key, version);
      // The watch may lag, and a run on this version would undo what the former holder did for a later one.
      else mayBeStale ||= !isSinceGain && !this.store.objects.has(key);
    }
    if (type === 'BOOKMARK') return type;
    if (type !== 'DELETED' && (!isAdmitted || mayBeStale) && awaitsRun(object)) this.#awaitingRun.set(key, true);
    else this.#awaitingRun.delete(key);
    if (!isAdmitted) return 'DELETED';
    return mayBeStale ? 'BOOKMARK' : type;
  }

  /** Resolves when the store may be acted on for these keys, though it still lacks most of them. */
  async open(covers: (key: string) => boolean): Promise<ListRest> {
    const part: Part = { covers, deletions: new Map(), isListed: false };
    this.#parts?.add(part);
    if (await this.#succeeds(part, () => this.#readAwaitingRun(part))) {
      return async () => {
        if (!(await this.#succeeds(part, () => this.#list(part)))) await this.source.listAgain();
      };
    }
    await this.source.listAgain();
    return async () => {};
  }

  /** A failure is not reported here, since the list of everything meets it too. */
  async #succeeds(part: Part, step: () => Promise<boolean>): Promise<boolean> {
    return this.#isOpen(part) && (await step().catch(() => false)) && this.#isOpen(part);
  }

  async #readAwaitingRun(part: Part): Promise<boolean> {
    const { position } = this.store;
    const since = await this.source.currentVersion();
    // The versions have no order, or etcd has been restored.
    if (!hasOrder(since) || isNewer(position, since)) return false;
    part.since = since;
    await mapBounded([...this.#awaitingRun.keys()].filter(part.covers), READS_AT_ONCE, async (key) => {
      const object = await this.source.get(parseKey(key));
      if (object) this.#take(part, object);
    });
    return true;
  }

  async #list(part: Part): Promise<boolean> {
    for await (const { items } of this.source.pages()) {
      if (!this.#isOpen(part)) return false;
      for (const item of items) this.#take(part, item);
    }
    return (part.isListed = true);
  }

  #take(part: Part, object: KubernetesObject): void {
    const key = keyOf(object.metadata);
    // The watch keeps a cached object current.
    if (!part.covers(key) || this.store.objects.has(key) || !this.#isOpen(part)) return;
    this.#awaitingRun.delete(key);
    if (isNewer(object.metadata.resourceVersion, part.deletions.get(key) ?? '')) this.source.load(object);
  }

  #isOpen(part: Part): boolean {
    return part.isListed || (this.#parts?.has(part) ?? false);
  }
}

function awaitsRun(object: KubernetesObject): boolean {
  const { generation } = object.metadata;
  return generation === undefined || valueAt(object, ['status', 'observedGeneration']) !== generation;
}
