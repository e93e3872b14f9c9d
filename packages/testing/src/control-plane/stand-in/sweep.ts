import type { AdminClient } from '../admin-client.js';
import { pathOf, type Entry, type Inventory, type Metadata, type OwnerReference } from './inventory.js';

const FOREGROUND = 'foregroundDeletion';
const ORPHAN = 'orphan';

const awaits = (finalizer: string, { deletionTimestamp, finalizers }: Metadata): boolean =>
  deletionTimestamp !== undefined && finalizers?.includes(finalizer) === true;

/** One pass over all objects, doing what the real garbage collector and namespace controller would do next. */
export class Sweep {
  readonly #byUid = new Map<string, Entry>();
  readonly #dependents = new Map<string, Entry[]>();

  constructor(
    private readonly client: AdminClient,
    private readonly inventory: Inventory,
  ) {
    for (const entry of inventory.entries) {
      this.#byUid.set(entry.uid, entry);
      for (const { uid } of entry.ownerReferences ?? []) {
        if (!this.#dependents.get(uid)?.push(entry)) this.#dependents.set(uid, [entry]);
      }
    }
  }

  /** Returns whether every step worked. */
  async run(): Promise<boolean> {
    let complete = true;
    for (const entry of this.#byUid.values()) {
      if (!entry.deletionTimestamp && !entry.ownerReferences) continue;
      await this.#visit(entry).catch(() => (complete = false));
    }
    return complete;
  }

  async #visit(entry: Entry): Promise<void> {
    if (!entry.deletionTimestamp) return this.#collectIfOwnerless(entry);
    if (awaits(ORPHAN, entry)) return this.#orphanDependents(entry);
    if (awaits(FOREGROUND, entry)) return this.#finishForeground(entry);
    if (entry.type.apiVersion === 'v1' && entry.type.kind === 'Namespace') return this.#emptyNamespace(entry);
  }

  async #collectIfOwnerless(entry: Entry): Promise<void> {
    const references = entry.ownerReferences ?? [];
    const owners = await Promise.all(references.map((reference) => this.#owner(entry, reference)));
    const solid = references.filter((_, index) => owners[index] && !awaits(FOREGROUND, owners[index]));
    if (solid.length === references.length) return;
    if (solid.length > 0) return this.#patch(entry, { ownerReferences: solid });
    const cascades = owners.some(Boolean) && this.#dependents.has(entry.uid);
    await this.client.send('DELETE', pathOf(entry.type, entry.namespace, entry.name), {
      preconditions: { uid: entry.uid, resourceVersion: entry.resourceVersion },
      propagationPolicy: cascades ? 'Foreground' : entry.finalizers?.includes(ORPHAN) ? 'Orphan' : 'Background',
    });
  }

  /** The owner, or undefined if the server says that it is gone. Our watches may lag, so they cannot say so. */
  async #owner(dependent: Entry, reference: OwnerReference): Promise<Metadata | undefined> {
    const known = this.#byUid.get(reference.uid);
    if (known && (!known.namespace || known.namespace === dependent.namespace)) return known;
    const type = this.inventory.kindOf(reference);
    if (!type || (type.namespaced && !dependent.namespace)) throw new Error('The owner cannot be looked up.');
    try {
      const path = pathOf(type, dependent.namespace, reference.name);
      const { metadata } = await this.client.send<{ metadata: Metadata }>('GET', path);
      return metadata.uid === reference.uid ? metadata : undefined;
    } catch (error) {
      if ((error as { status?: number }).status === 404) return undefined;
      throw error;
    }
  }

  async #orphanDependents(owner: Entry): Promise<void> {
    for (const dependent of this.#dependents.get(owner.uid) ?? []) {
      const ownerReferences = dependent.ownerReferences?.filter(({ uid }) => uid !== owner.uid);
      await this.#patch(dependent, { ownerReferences });
    }
    await this.#removeFinalizer(owner, ORPHAN);
  }

  async #finishForeground(owner: Entry): Promise<void> {
    const blocks = ({ uid, blockOwnerDeletion }: OwnerReference) => uid === owner.uid && blockOwnerDeletion;
    if (this.#dependents.get(owner.uid)?.some(({ ownerReferences }) => ownerReferences?.some(blocks))) return;
    await this.#removeFinalizer(owner, FOREGROUND);
  }

  async #emptyNamespace({ name, uid }: Entry): Promise<void> {
    const contents = [...this.#byUid.values()].filter(({ namespace }) => namespace === name);
    for (const entry of contents.filter(({ deletionTimestamp }) => !deletionTimestamp)) {
      await this.client.send('DELETE', pathOf(entry.type, name, entry.name), { propagationPolicy: 'Background' });
    }
    if (contents.length > 0) return;
    for (const type of this.inventory.kinds.filter(({ namespaced }) => namespaced)) {
      const { items } = await this.client.send<{ items: unknown[] }>('GET', `${pathOf(type, name)}?limit=1`);
      if (items.length > 0) return;
    }
    const path = `/api/v1/namespaces/${name}`;
    const live = await this.client.send<{ metadata: Metadata; spec: { finalizers?: string[] } }>('GET', path);
    if (live.metadata.uid !== uid || !live.spec.finalizers?.includes('kubernetes')) return;
    const finalizers = live.spec.finalizers.filter((finalizer) => finalizer !== 'kubernetes');
    await this.client.send('PUT', `${path}/finalize`, { ...live, spec: { finalizers } });
  }

  #removeFinalizer(entry: Entry, finalizer: string): Promise<void> {
    return this.#patch(entry, { finalizers: entry.finalizers?.filter((other) => other !== finalizer) });
  }

  async #patch({ type, namespace, name, resourceVersion }: Entry, change: Partial<Metadata>): Promise<void> {
    await this.client.send('PATCH', pathOf(type, namespace, name), { metadata: { ...change, resourceVersion } });
  }
}
