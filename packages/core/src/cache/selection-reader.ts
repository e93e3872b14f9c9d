import { collectionPath, query } from '../client/paths.js';
import type { Page, PageOptions, ServerClient } from '../client/server-client.js';
import { formatFieldSelector, matchesFields } from '../resource/field-selector.js';
import { formatSelector, matchesSelector, type Requirement } from '../resource/label-selector.js';
import type { KubernetesObject, ObjectKey } from '../resource/object.js';
import { ApiError, type FailureStatus } from '../transport/errors.js';
import type { Selection } from './selection.js';
import type { WatchEventType } from './store.js';

type WatchEvent = { type: WatchEventType; object: KubernetesObject } | { type: 'ERROR'; object: FailureStatus };

interface Watcher {
  readonly signal: AbortSignal;
  readonly onOpen: () => void;
  /** False if the object is outside the share. */
  readonly onEvent: (type: WatchEventType, object: KubernetesObject) => boolean;
}

const metadataAs = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;

/** The requests with which an informer reads its selection. */
export class SelectionReader {
  constructor(
    private readonly selection: Selection,
    private readonly client: ServerClient,
    private readonly signal: AbortSignal,
  ) {}

  /** `part` stands in for the requirements of the share. */
  pages(limit: number, part?: readonly Requirement[]): AsyncGenerator<Page<KubernetesObject>> {
    return this.#pages({ limit, ...this.#selectors(part) });
  }

  async currentVersion(): Promise<string> {
    // With a selector, the server would scan for its one item.
    const { value: page } = await this.#pages({ limit: 1 }).next();
    return (page as Page<KubernetesObject>).metadata.resourceVersion;
  }

  /** Gives nothing if the object is absent, or may be outside the selection. */
  async get(key: ObjectKey): Promise<KubernetesObject | undefined> {
    const { type, selector, fields = [] } = this.selection;
    const object = await this.client.get(type, key, { signal: this.signal });
    const isSelected = object && matchesSelector(selector, object.metadata.labels) && matchesFields(fields, object);
    return isSelected ? object : undefined;
  }

  async watch(resourceVersion: string, { signal, onOpen, onEvent }: Watcher): Promise<void> {
    const { type, namespace, detail } = this.selection;
    const parameters = { watch: 'true', allowWatchBookmarks: 'true', resourceVersion, ...this.#selectors() };
    const transport = await this.client.transport();
    await transport.watch({
      path: collectionPath(type, namespace) + query(parameters),
      accept: detail === 'metadata' ? metadataAs('PartialObjectMetadata') : undefined,
      signal,
      onOpen,
      onLine: (line) => {
        const event = parseEvent(line);
        if (event.type === 'ERROR') throw new ApiError(event.object);
        return onEvent(event.type, event.object) ? undefined : 'unwanted';
      },
    });
  }

  #selectors(part = this.selection.share?.requirements?.() ?? []) {
    const { selector, fields } = this.selection;
    return { labelSelector: formatSelector([...selector, ...part]), fieldSelector: formatFieldSelector(fields) };
  }

  #pages(options: PageOptions): AsyncGenerator<Page<KubernetesObject>> {
    const { type, namespace, detail } = this.selection;
    const accept = detail === 'metadata' ? metadataAs('PartialObjectMetadataList') : undefined;
    return this.client.pages(type, { namespace, ...options, accept, signal: this.signal });
  }
}

/** JSON.parse quotes the text that it refuses, which may be a Secret's. */
function parseEvent(line: string): WatchEvent {
  try {
    return JSON.parse(line) as WatchEvent;
  } catch {
    throw new Error('the watch sent a line that is not JSON');
  }
}
