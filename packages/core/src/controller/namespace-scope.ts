import type { Namespaces } from '../api/options.js';
import { CacheView } from '../cache/cache-view.js';
import type { Caches } from '../cache/caches.js';
import type { ControllerSpec } from '../spec/specs.js';
import { Namespace } from '../resource/built-in.js';

/** Says which namespaces a controller watches, now and whenever that changes: a list, or those that a selector picks. */
export class NamespaceScope {
  #selected: CacheView | undefined;
  #current: Namespaces;
  #isUpdateDue = false;

  constructor(
    caches: Caches,
    { namespaces, namespaceSelector }: ControllerSpec,
    private readonly apply: (namespaces: Namespaces) => void,
  ) {
    this.#current = namespaceSelector ? [] : namespaces;
    if (!namespaceSelector) return;
    const update = (): void => this.#updateSoon();
    this.#selected = new CacheView(
      caches,
      { type: Namespace, selector: namespaceSelector, detail: 'metadata' },
      { onChange: update },
    );
  }

  get current(): Namespaces {
    return this.#current;
  }

  async start(): Promise<void> {
    this.#selected?.watch('all');
    if (!this.#selected) return this.apply(this.#current);
    await this.#selected.settled();
    this.#update();
  }

  /** Replaces the list, or the selector. */
  set(namespaces: Namespaces): void {
    this.close();
    this.apply((this.#current = namespaces));
  }

  close(): void {
    const selected = this.#selected;
    this.#selected = undefined;
    selected?.close();
  }

  problems(): string[] {
    return this.#selected?.problems() ?? [];
  }

  /** Deferred, so that a whole page of namespaces causes one update. */
  #updateSoon(): void {
    if (this.#isUpdateDue) return;
    this.#isUpdateDue = true;
    void Promise.resolve().then(() => this.#update());
  }

  #update(): void {
    this.#isUpdateDue = false;
    if (this.#selected) this.apply((this.#current = [...this.#selected.entries()].map(([name]) => name)));
  }
}
