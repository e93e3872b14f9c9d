import type { ServerClient } from '../client/server-client.js';
import type { EndWrite, WriteObserver } from '../client/write-observer.js';
import { formatFieldSelector, matchesFields } from '../resource/field-selector.js';
import { formatSelector, matchesSelector } from '../resource/label-selector.js';
import { type KubernetesObject, keyOf, type ObjectKey } from '../resource/object.js';
import { qualifiedName, type ResourceType } from '../resource/resource-type.js';
import { type JsonObject, setOwn } from '../support/json.js';
import type { Logger } from '../telemetry/logger.js';
import type { Metrics } from '../telemetry/metrics.js';
import { compact } from './compact.js';
import { Informer, type InformerListener } from './informer.js';
import type { Selection } from './selection.js';

const ALL_NAMESPACES = '';
const kindId = ({ apiVersion, kind }: ResourceType): string => `${apiVersion}/${kind}`;

/** One operator's informers: one per kind, namespace, selector and detail, however many read it. */
export class Caches implements WriteObserver {
  readonly #informers = new Map<string, Map<string, Informer[]>>();

  constructor(
    private readonly client: ServerClient,
    private readonly log: Logger,
    private readonly metrics: Metrics,
  ) {
    metrics.onScrape(() => this.#measure());
  }

  get informers(): Informer[] {
    return [...this.#informers.values()].flatMap((byNamespace) => [...byNamespace.values()].flat());
  }

  acquire(selection: Selection, listener: InformerListener): Informer {
    const byNamespace = this.#informers.get(kindId(selection.type)) ?? new Map<string, Informer[]>();
    const namespace = selection.namespace ?? ALL_NAMESPACES;
    const siblings = byNamespace.get(namespace) ?? [];
    let informer = siblings.find((other) => selectsTheSame(other.selection, selection));
    if (!informer) {
      const onFailure = (type: ResourceType) => this.metrics.watchFailures.inc({ resource: qualifiedName(type) });
      informer = new Informer(selection, { client: this.client, log: this.log, onFailure });
      this.#informers.set(kindId(selection.type), byNamespace.set(namespace, [...siblings, informer]));
      void informer.run();
    }
    informer.listeners.add(listener);
    return informer;
  }

  release(informer: Informer, listener: InformerListener): void {
    informer.listeners.delete(listener);
    if (informer.listeners.size > 0) return;
    informer.stop();
    const { type, namespace = ALL_NAMESPACES } = informer.selection;
    const byNamespace = this.#informers.get(kindId(type));
    const rest = byNamespace?.get(namespace)?.filter((other) => other !== informer) ?? [];
    if (rest.length > 0) byNamespace?.set(namespace, rest);
    else byNamespace?.delete(namespace);
  }

  beginWrite(type: ResourceType, target: ObjectKey, writerId: string | undefined): EndWrite {
    const namespace = type.scope === 'Namespaced' ? target.namespace : undefined;
    const key = keyOf({ name: target.name, namespace });
    const informers = this.#covering(type, namespace);
    for (const { store } of informers) store.hold(key);
    return (outcome) => {
      if (outcome?.stored && informers.length > 0) {
        this.observe(type, writerId === undefined ? copyOf(outcome.stored) : outcome.stored, writerId);
      }
      for (const { store } of informers) {
        if (outcome?.removedUid) store.observeRemoval(key, outcome.removedUid, writerId);
        store.release(key);
      }
    };
  }

  /** Takes in an object that was just read or written, ahead of the watches. It is frozen in place. */
  observe(type: ResourceType, object: KubernetesObject, writerId?: string): void {
    const informers = this.#covering(type, object.metadata.namespace);
    const peer = informers[0]?.store.objects.get(keyOf(object.metadata)) ?? informers[0]?.latest;
    compact(object, writerId === undefined || informers.some(({ selection }) => selection.detail === 'managed'), peer);
    for (const informer of informers) if (isSelected(informer, object)) informer.store.observe(object, writerId);
  }

  /** Reads an object from the server, and brings the caches up to it. */
  async refresh(type: ResourceType, target: ObjectKey, signal?: AbortSignal): Promise<KubernetesObject | undefined> {
    const key = keyOf(target);
    const before = this.#covering(type, target.namespace).map(({ store }) => ({
      store,
      cached: store.objects.get(key),
    }));
    const object = await this.client.get(type, target, { signal });
    if (object) this.observe(type, object);
    else for (const { store, cached } of before) if (cached) store.observeRemoval(key, cached.metadata.uid);
    return object;
  }

  #covering(type: ResourceType, namespace: string | undefined): readonly Informer[] {
    const byNamespace = this.#informers.get(kindId(type));
    const everywhere = byNamespace?.get(ALL_NAMESPACES) ?? [];
    const there = namespace ? byNamespace?.get(namespace) : undefined;
    return there ? [...everywhere, ...there] : everywhere;
  }

  #measure(): void {
    const { cachedObjects, watchHealthy, watchFailures } = this.metrics;
    cachedObjects.reset();
    watchHealthy.reset();
    for (const byNamespace of this.#informers.values()) {
      const informers = [...byNamespace.values()].flat();
      if (!informers[0]) continue;
      const labels = { resource: qualifiedName(informers[0].selection.type) };
      for (const { store } of informers) cachedObjects.inc(labels, store.objects.size);
      watchHealthy.set(labels, Number(informers.every(({ state, problem }) => state === 'synced' && !problem)));
      watchFailures.inc(labels, 0);
    }
  }
}

/** A copy for the caches. Unlike `structuredClone`, it needs no stack, since the object may be nested to any depth. */
function copyOf(object: KubernetesObject): KubernetesObject {
  const copy = { ...object };
  const pending: JsonObject[] = [copy];
  for (let parent = pending.pop(); parent; parent = pending.pop()) {
    for (const [name, part] of Object.entries(parent)) {
      if (typeof part !== 'object' || part === null) continue;
      const partCopy = Array.isArray(part) ? [...(part as unknown[])] : { ...part };
      setOwn(parent, name, partCopy);
      pending.push(partCopy as JsonObject);
    }
  }
  return copy;
}

/** Where only the server can tell, a cached object is taken to stay and any other to stay out, until the watch says. */
function isSelected(informer: Informer, object: KubernetesObject): boolean {
  const { selector, fields } = informer.selection;
  const { labels, uid } = object.metadata;
  if (!matchesSelector(selector, labels) || !informer.acceptsReply(object)) return false;
  if (!fields?.length) return true;
  return matchesFields(fields, object) ?? informer.store.objects.get(keyOf(object.metadata))?.metadata.uid === uid;
}

function selectsTheSame(a: Selection, b: Selection): boolean {
  return (
    a.detail === b.detail &&
    a.share === b.share &&
    formatSelector(a.selector) === formatSelector(b.selector) &&
    formatFieldSelector(a.fields) === formatFieldSelector(b.fields)
  );
}
