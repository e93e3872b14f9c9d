import { EXTERNAL_IDS_ANNOTATION } from '../apply/marks.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import { canonical, isObject, own } from '../support/json.js';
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

export function recordedIds({ metadata }: KubernetesObject, mark: string): Ids {
  return own(parse(metadata.annotations?.[EXTERNAL_IDS_ANNOTATION], keyOf(metadata)), mark) ?? {};
}

/** Records one item's id on the primary, or with no id removes it. */
export function recordId(run: Run, mark: string, name: string, id: string | undefined): Promise<void> {
  return run.annotate(EXTERNAL_IDS_ANNOTATION, (text) => {
    const all = parse(text, run.key);
    const ours = canonical({ ...own(all, mark), [name]: id }) as Ids;
    const ids = canonical({ ...all, [mark]: Object.keys(ours).length > 0 ? ours : undefined }) as Recorded['ids'];
    return Object.keys(ids).length > 0 ? JSON.stringify({ primary: run.key, ids } satisfies Recorded) : undefined;
  });
}
