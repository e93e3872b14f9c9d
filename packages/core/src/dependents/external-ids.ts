import { EXTERNAL_IDS_ANNOTATION } from '../apply/marks.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import { canonical, isObject, own } from '../support/json.js';
import { RecentMap } from '../support/recent-map.js';
import type { Run } from './runner.js';

type Ids = Readonly<Record<string, string>>;

/**
 * The annotation's format. It names its primary, so that a copy of the manifest under another name
 * does not take over, and later delete, the original's objects. A restore from backup keeps the name.
 */
interface Recorded {
  readonly primary: string;
  /** By `<controller>/<dependent>`, then by item name, which is empty for a single dependent. */
  readonly ids: Readonly<Record<string, Ids>>;
}

function parse(text: string | undefined, primary: string): Recorded['ids'] {
  if (text === undefined) return {};
  let recorded: unknown;
  try {
    recorded = JSON.parse(text);
  } catch {
    recorded = undefined;
  }
  if (!isObject(recorded) || !isObject(recorded['ids'])) {
    throw new Error(
      `the annotation ${EXTERNAL_IDS_ANNOTATION} is damaged. Restore it, or remove it to have the objects looked up by key.`,
    );
  }
  return recorded['primary'] === primary ? (recorded['ids'] as Recorded['ids']) : {};
}

const MOST_UNRECORDED = 1000;

/** The ids that an outside system generated for one dependent's objects. */
export class ExternalIds {
  /** By the primary's uid. While the server refuses the record, each retry would make another object without them. */
  readonly #unrecorded = new RecentMap<Ids>(MOST_UNRECORDED);

  constructor(private readonly mark: string) {}

  of({ metadata }: KubernetesObject): Ids {
    const all = parse(metadata.annotations?.[EXTERNAL_IDS_ANNOTATION], keyOf(metadata));
    return { ...own(all, this.mark), ...this.#unrecorded.get(metadata.uid) };
  }

  isUnrecorded({ primary }: Run, name: string): boolean {
    return own(this.#unrecorded.get(primary.metadata.uid), name) !== undefined;
  }

  /** Records one item's id on the primary, or with no id removes it. */
  async record(run: Run, name: string, id: string | undefined): Promise<void> {
    this.#remember(run, name, id);
    await run.annotate(EXTERNAL_IDS_ANNOTATION, (text) => {
      const all = parse(text, run.key);
      const ids = withEntry(all, this.mark, withEntry(own(all, this.mark), name, id));
      return ids && JSON.stringify({ primary: run.key, ids } satisfies Recorded);
    });
    this.#remember(run, name, undefined);
  }

  #remember({ primary: { metadata } }: Run, name: string, id: string | undefined): void {
    const ids = withEntry(this.#unrecorded.get(metadata.uid), name, id);
    if (ids) this.#unrecorded.set(metadata.uid, ids);
    else this.#unrecorded.delete(metadata.uid);
  }
}

/** A sorted copy with one entry set or removed, or nothing if that leaves it empty. */
function withEntry<T>(entries: Readonly<Record<string, T>> | undefined, name: string, value: T | undefined) {
  const copy = canonical({ ...entries, [name]: value }) as Record<string, T>;
  return Object.keys(copy).length > 0 ? copy : undefined;
}
