import type { Namespaces } from '../api/options.js';
import type { KubernetesObject } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { Caches } from './caches.js';
import type { Informer, InformerListener, Origin } from './informer.js';
import { describeScope, type Selection } from './selection.js';
import type { Change } from './store.js';

export type { Origin };

export interface ViewListener {
  onChange(change: Change, origin: Origin): void;
  /** A cache was filled, failed to fill, or lost its CRD. */
  onState?(): void;
}

const EVERYWHERE = '';

/** One reader's window on a kind, over a set of namespaces that can change. */
export class CacheView {
  readonly #informers = new Map<string, Informer>();
  #waiters: (() => void)[] = [];
  readonly #subscription: InformerListener = {
    onChange: (change, origin) => this.listener.onChange(change, origin),
    onState: () => {
      this.#wake();
      this.listener.onState?.();
    },
  };

  constructor(
    private readonly caches: Caches,
    private readonly selection: Omit<Selection, 'namespace'>,
    private readonly listener: ViewListener,
  ) {}

  get type(): ResourceType {
    return this.selection.type;
  }

  /** Opens and closes watches to fit. A cluster-scoped kind is watched whatever the list. */
  watch(namespaces: Namespaces): void {
    this.#keep(namespaces === 'all' || this.type.scope === 'Cluster' ? [EVERYWHERE] : namespaces);
  }

  close(): void {
    this.#keep([]);
  }

  get(key: string): KubernetesObject | undefined {
    const informer = this.#informers.get(EVERYWHERE) ?? this.#informers.get(key.slice(0, key.indexOf('/')));
    return informer?.store.objects.get(key);
  }

  /** The cached objects among these keys, in the order of their keys. */
  getAll(keys: readonly string[]): KubernetesObject[] {
    const objects: KubernetesObject[] = [];
    for (const key of keys.length > 1 ? keys.toSorted() : keys) {
      const object = this.get(key);
      if (object) objects.push(object);
    }
    return objects;
  }

  *entries(): Iterable<[string, KubernetesObject]> {
    for (const { store } of this.#informers.values()) yield* store.objects;
  }

  get size(): number {
    return this.informers().reduce((sum, { store }) => sum + store.objects.size, 0);
  }

  /** Those that cover the namespace, or all. */
  informers(namespace?: string): Informer[] {
    if (!namespace) return [...this.#informers.values()];
    const informer = this.#informers.get(EVERYWHERE) ?? this.#informers.get(namespace);
    return informer ? [informer] : [];
  }

  /** Whether the server does not serve the kind. */
  get isAbsent(): boolean {
    const informers = this.informers();
    return informers.length > 0 && informers.every(({ state }) => state === 'absent');
  }

  isLoading(namespace?: string): boolean {
    return this.informers(namespace).some(({ state }) => state === 'loading');
  }

  /** Resolves when each cache has been filled or has failed once. */
  async settled(namespace?: string): Promise<void> {
    while (this.isLoading(namespace)) await new Promise<void>((resolve) => this.#waiters.push(resolve));
  }

  /** What keeps this view from being current. */
  problems({ mayBeAbsent = false } = {}): string[] {
    return this.informers().flatMap(({ state, problem, selection }) => {
      if (state === 'absent' && mayBeAbsent) return [];
      return problem ?? (state === 'synced' ? [] : `Still listing ${describeScope(selection)}.`);
    });
  }

  #keep(wanted: readonly string[]): void {
    const kept = new Set(wanted);
    for (const [namespace, informer] of this.#informers) {
      if (kept.has(namespace)) continue;
      this.#informers.delete(namespace);
      this.caches.release(informer, this.#subscription);
      for (const [key, previous] of informer.store.objects) {
        this.listener.onChange({ key, previous, current: undefined, writerId: undefined }, 'dropped');
      }
    }
    for (const namespace of kept) {
      if (this.#informers.has(namespace)) continue;
      const informer = this.caches.acquire(
        { ...this.selection, namespace: namespace || undefined },
        this.#subscription,
      );
      this.#informers.set(namespace, informer);
      for (const [key, current] of informer.store.objects) {
        this.listener.onChange({ key, previous: undefined, current, writerId: undefined }, 'loaded');
      }
      if (informer.state !== 'loading') this.listener.onState?.();
    }
    this.#wake();
  }

  #wake(): void {
    for (const wake of this.#waiters.splice(0)) wake();
  }
}
