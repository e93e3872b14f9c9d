import { type KubernetesObject, keyOf } from '../resource/object.js';

export interface Change {
  readonly key: string;
  readonly previous: KubernetesObject | undefined;
  /** Absent when the object was deleted, or no longer matches the selector. */
  readonly current: KubernetesObject | undefined;
  /** Set when the change is exactly one conditional write of ours. */
  readonly writerId: string | undefined;
}

export type WatchEventType = 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';

/** What the watch or a list says of one key. No object means that it was gone at that version. */
interface Update {
  readonly version: string;
  readonly object: KubernetesObject | undefined;
  /** A fresh list outranks what is stored even with a lower version, as after a restore of etcd. */
  readonly overrides: boolean;
}

const DECIMAL = /^\d*$/;

/** Versions of one kind are decimal numbers that only grow. An extension server's may be any text, and have no order. */
export function hasOrder(version: string): boolean {
  return DECIMAL.test(version);
}

export function isNewer(version: string, than: string): boolean {
  const isGreater = version.length === than.length ? version > than : version.length > than.length;
  return isGreater && hasOrder(version) && hasOrder(than);
}

/**
 * The objects of one list and watch, plus what our own requests have shown since.
 * An object never goes back to an older version, and each step forward is reported once.
 */
export class Store {
  readonly #objects = new Map<string, KubernetesObject>();
  /** Objects that we know to be gone, until the watch agrees. */
  readonly #removed = new Map<string, { readonly uid: string; readonly version: string }>();
  readonly #held = new Map<string, { writes: number; updates: Update[] }>();
  #listing: { readonly seen: Set<string>; readonly observed: Set<string> } | undefined;
  /** The lists of added parts that the watch has yet to reach. */
  #partLists: { readonly version: string; readonly covers: (object: KubernetesObject) => boolean }[] = [];
  #position = '';

  constructor(
    private readonly report: (change: Change) => void,
    /** Turns an object into its cached form. Stale ones never get here. */
    private readonly prepare: (object: KubernetesObject, previous: KubernetesObject | undefined) => KubernetesObject,
  ) {}

  /** The version up to which the list and the watch have told everything. */
  get position(): string {
    return this.#position;
  }

  get objects(): ReadonlyMap<string, KubernetesObject> {
    return this.#objects;
  }

  watched(type: WatchEventType, object: KubernetesObject): void {
    const version = object.metadata.resourceVersion;
    this.#position = version;
    if (type === 'BOOKMARK') return;
    const key = keyOf(object.metadata);
    if (type !== 'DELETED' && this.#partLists.length > 0 && this.#isGoneSince(key, object)) return;
    this.#receive(key, { version, object: type === 'DELETED' ? undefined : object, overrides: false });
    if (type !== 'DELETED' || this.#removed.get(key)?.uid !== object.metadata.uid) return;
    // A held update was sent before the deletion, so the marker must stay until that update has been compared with it.
    this.#flush(key);
    this.#removed.delete(key);
  }

  beginList(): void {
    this.#listing = { seen: new Set(), observed: new Set() };
  }

  listed(object: KubernetesObject): void {
    const key = keyOf(object.metadata);
    this.#listing?.seen.add(key);
    this.#receive(key, { version: object.metadata.resourceVersion, object, overrides: this.#predatesList(key) });
  }

  endList(version: string): void {
    const seen = this.#listing?.seen;
    for (const key of new Set([...this.#objects.keys(), ...this.#held.keys()])) {
      if (!seen?.has(key)) this.#receive(key, { version, object: undefined, overrides: this.#predatesList(key) });
    }
    for (const key of this.#removed.keys()) {
      if (!this.#predatesList(key)) continue;
      this.#flush(key);
      this.#removed.delete(key);
    }
    this.#listing = undefined;
    this.#partLists = [];
    this.#position = version;
  }

  /** An object from a list of a part that the watch has not covered so far. */
  listedInPart(object: KubernetesObject): void {
    const key = keyOf(object.metadata);
    this.#listing?.seen.add(key);
    this.#receive(key, { version: object.metadata.resourceVersion, object, overrides: false });
  }

  /** The position stays, so the widened watch tells of the part's past too, up to this version. */
  endPartList(version: string, covers: (object: KubernetesObject) => boolean): void {
    // What is left from an earlier time with this part has had no watch since.
    const held = [...this.#held.values()].flatMap(({ updates }) => updates.flatMap(({ object }) => object ?? []));
    for (const key of [...this.#objects.values(), ...held].filter(covers).map(({ metadata }) => keyOf(metadata))) {
      if (!this.#listing?.seen.has(key)) this.#receive(key, { version, object: undefined, overrides: false });
    }
    this.#listing = undefined;
    this.#partLists.push({ version, covers });
  }

  /** Holds back updates of the key while a write is in flight, since its watch event often arrives before its reply. */
  hold(key: string): void {
    const held = this.#held.get(key);
    if (held) held.writes++;
    else this.#held.set(key, { writes: 1, updates: [] });
  }

  release(key: string): void {
    this.#flush(key);
    const held = this.#held.get(key);
    if (held && --held.writes === 0) this.#held.delete(key);
  }

  /** An object from the reply to one of our own requests. */
  observe(object: KubernetesObject, writerId?: string): void {
    const key = keyOf(object.metadata);
    const version = object.metadata.resourceVersion;
    this.#flush(key, version, writerId);
    if (!isNewer(version, this.#position)) return;
    this.#listing?.observed.add(key);
    this.#accept(key, { version, object, overrides: false }, writerId);
  }

  /** One of our own requests has shown that this object is gone. */
  observeRemoval(key: string, uid: string, writerId?: string): void {
    this.#flush(key);
    const previous = this.#objects.get(key);
    if (previous?.metadata.uid !== uid) return;
    this.#listing?.observed.add(key);
    this.#removed.set(key, { uid, version: previous.metadata.resourceVersion });
    this.#objects.delete(key);
    this.report({ key, previous, current: undefined, writerId });
  }

  /** Lets go of objects that still exist. */
  drop(isUnwanted: (object: KubernetesObject) => boolean): Change[] {
    const unwanted = [...this.#objects].filter(([, object]) => isUnwanted(object));
    for (const [key] of unwanted) this.#objects.delete(key);
    return unwanted.map(([key, previous]) => ({ key, previous, current: undefined, writerId: undefined }));
  }

  /** Whether a later list of its part lacked the object of this event. */
  #isGoneSince(key: string, object: KubernetesObject): boolean {
    this.#partLists = this.#partLists.filter(({ version }) => !isNewer(object.metadata.resourceVersion, version));
    return !this.#objects.has(key) && this.#partLists.some(({ covers }) => covers(object));
  }

  #predatesList(key: string): boolean {
    return !this.#listing?.observed.has(key);
  }

  #receive(key: string, update: Update): void {
    const held = this.#held.get(key);
    if (held) held.updates.push(update);
    else this.#accept(key, update, undefined);
  }

  #flush(key: string, writtenVersion?: string, writerId?: string): void {
    const held = this.#held.get(key);
    if (!held?.updates.length) return;
    for (const update of held.updates.splice(0)) {
      this.#accept(key, update, update.object && update.version === writtenVersion ? writerId : undefined);
    }
  }

  #accept(key: string, { version, object, overrides }: Update, writerId: string | undefined): void {
    const previous = this.#objects.get(key);
    const known = previous?.metadata.resourceVersion;
    if (!object) {
      if (known === undefined || (!overrides && isNewer(known, version))) return;
      this.#objects.delete(key);
      return this.report({ key, previous, current: undefined, writerId });
    }
    if (known !== undefined && (version === known || (!overrides && isNewer(known, version)))) return;
    const removed = this.#removed.get(key);
    if (removed && !overrides && (removed.uid === object.metadata.uid || isNewer(removed.version, version))) return;
    const current = this.prepare(object, previous);
    this.#objects.set(key, current);
    this.report({ key, previous, current, writerId });
  }
}
