import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AdminClient } from '../admin-client.js';

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  blockOwnerDeletion?: boolean;
}

export interface Metadata {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  deletionTimestamp?: string;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
}

/** A kind that can be watched and deleted, in the version that its server prefers. */
export interface Kind {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

/** An object, as far as collecting garbage needs to know it. */
export interface Entry extends Metadata {
  type: Kind;
}

type Listed = { metadata: { resourceVersion: string }; items: { metadata: Metadata }[] | null };
type Discovered = { name: string; kind: string; namespaced: boolean; verbs: string[] };

const metadataOnly = (as: string) => ({ accept: `application/json;as=${as};g=meta.k8s.io;v=v1` });
const rootOf = (apiVersion: string) => (apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`);
const groupOf = (apiVersion: string) => apiVersion.slice(0, apiVersion.indexOf('/') + 1);

/** The path of a collection, or of one object in it. */
export function pathOf(type: Kind, namespace?: string, name?: string): string {
  const scope = type.namespaced && namespace ? `/namespaces/${namespace}` : '';
  return `${rootOf(type.apiVersion)}${scope}/${type.plural}${name ? `/${encodeURIComponent(name)}` : ''}`;
}

/** The metadata of every object on the server, kept current by a watch on each kind. */
export class Inventory {
  readonly #followed = new Map<string, { type: Kind; entries: Map<string, Entry> }>();
  #stopped = false;

  constructor(
    private readonly client: AdminClient,
    private readonly onChange: (type: Kind) => void,
  ) {}

  get kinds(): Kind[] {
    return [...this.#followed.values()].map(({ type }) => type);
  }

  get entries(): Entry[] {
    return [...this.#followed.values()].flatMap(({ entries }) => [...entries.values()]);
  }

  kindOf({ apiVersion, kind }: Pick<Kind, 'apiVersion' | 'kind'>): Kind | undefined {
    return this.#followed.get(groupOf(apiVersion) + kind)?.type;
  }

  /** Starts to follow the kinds that are new. */
  async discover(): Promise<void> {
    type Group = { preferredVersion: { groupVersion: string }; versions: { groupVersion: string }[] };
    const { groups } = await this.client.send<{ groups: Group[] }>('GET', '/apis');
    const versions = groups.flatMap((group) => [group.preferredVersion, ...group.versions]);
    for (const apiVersion of new Set(['v1', ...versions.map(({ groupVersion }) => groupVersion)])) {
      // One group that is going away, or whose server is down, must not hide the others.
      const { resources } = await this.client
        .send<{ resources: Discovered[] }>('GET', rootOf(apiVersion))
        .catch(() => ({ resources: [] }));
      for (const { name: plural, kind, namespaced, verbs } of resources) {
        const collectable = ['list', 'watch', 'delete'].every((verb) => verbs.includes(verb));
        const type = { apiVersion, kind, plural, namespaced };
        if (collectable && !this.kindOf(type)) void this.#follow(type);
      }
    }
  }

  stop(): void {
    this.#stopped = true;
  }

  async #follow(type: Kind): Promise<void> {
    const key = groupOf(type.apiVersion) + type.kind;
    const entries = new Map<string, Entry>();
    this.#followed.set(key, { type, entries });
    while (!this.#stopped) {
      try {
        await this.#listAndWatch(type, entries);
      } catch (error) {
        if ((error as { status?: number }).status === 404) break;
      }
      await sleep(250, undefined, { ref: false });
    }
    this.#followed.delete(key);
  }

  async #listAndWatch(type: Kind, entries: Map<string, Entry>): Promise<void> {
    const remember = (metadata: Metadata) => {
      const { name, namespace, uid, resourceVersion, deletionTimestamp, finalizers, ownerReferences } = metadata;
      entries.set(uid, { type, name, namespace, uid, resourceVersion, deletionTimestamp, finalizers, ownerReferences });
    };
    const path = pathOf(type);
    const list = await this.client.send<Listed>('GET', path, undefined, metadataOnly('PartialObjectMetadataList'));
    entries.clear();
    for (const { metadata } of list.items ?? []) remember(metadata);
    this.onChange(type);
    if (this.#stopped) return;

    const watch = `${path}?watch=true&resourceVersion=${list.metadata.resourceVersion}`;
    const input = await this.client.open('GET', watch, undefined, metadataOnly('PartialObjectMetadata'));
    for await (const line of createInterface({ input })) {
      const event = JSON.parse(line) as { type: string; object: { metadata: Metadata } };
      if (event.type === 'ERROR') continue;
      if (event.type === 'DELETED') entries.delete(event.object.metadata.uid);
      else remember(event.object.metadata);
      this.onChange(type);
    }
  }
}
