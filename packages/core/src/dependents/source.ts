import { CacheView, type ViewListener } from '../cache/cache-view.js';
import type { Selection } from '../cache/selection.js';
import { qualifiedName } from '../resource/resource-type.js';
import type { ControllerHandle } from './controller-handle.js';

/** A dependent's cache. It remembers the primaries that found it unusable, and wakes them when that changes. */
export class Source {
  readonly view: CacheView;
  readonly #refused = new Set<string>();

  constructor(
    private readonly controller: ControllerHandle,
    selection: Omit<Selection, 'namespace'>,
    onChange: ViewListener['onChange'],
  ) {
    this.view = new CacheView(controller.cluster.caches, selection, { onChange, onState: () => this.#wakeRefused() });
  }

  /** Throws unless the cache is filled for the namespace, or for all: an empty one would pass for "there are none". */
  async require(primary: string, namespace: string | undefined): Promise<void> {
    if (this.view.isLoading(namespace)) await this.view.settled(namespace);
    const informers = this.view.informers(namespace);
    const unfilled = informers.find(({ state }) => state !== 'synced');
    if (!unfilled && (informers.length > 0 || !namespace)) return;
    this.#refused.add(primary);
    const kind = qualifiedName(this.view.type);
    throw new Error(
      unfilled?.problem ??
        `${kind} are not watched in namespace ${namespace}. Add it to this dependent's "namespaces".`,
    );
  }

  /** Why a namespace's cache is not filled, if one is not. The primary is then woken when that changes. */
  problem(primary: string): string | undefined {
    const unfilled = this.view.informers().find(({ state }) => state !== 'synced');
    if (!unfilled) return undefined;
    this.#refused.add(primary);
    return `${qualifiedName(this.view.type)} cannot be listed in every namespace`;
  }

  /** Whether the kind's CRD is missing. If so, the primary is woken when it arrives. */
  isAbsent(primary: string): boolean {
    const absent = this.view.isAbsent;
    if (absent) this.#refused.add(primary);
    return absent;
  }

  forget(primary: string): void {
    this.#refused.delete(primary);
  }

  #wakeRefused(): void {
    const reason = { watchChanged: qualifiedName(this.view.type) };
    for (const primary of this.#refused) this.controller.trigger(primary, reason);
    this.#refused.clear();
  }
}
