import { formatSelector, matchesSelector } from '../../resource/label-selector.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import type { ResourceType } from '../../resource/resource-type.js';
import type { Query } from './selector-index.js';

/** One primary's references. */
export interface Sought {
  /** As keys. */
  readonly names: readonly string[];
  /** Names that no object can have. */
  readonly impossibleNames: readonly string[];
  readonly queries: readonly Query[];
}

const MOST_NAMED = 10;

/** Names the references that found nothing. A dependent that has only a mapper needs one object. */
export function describeMissing(
  { kind }: ResourceType,
  sought: Sought | undefined,
  found: readonly KubernetesObject[],
): string | undefined {
  if (!sought) return found.length > 0 ? undefined : `no ${kind} belongs to this resource`;
  const keys = new Set(found.map(({ metadata }) => keyOf(metadata)));
  const isAnswered = ({ namespace, selector }: Query): boolean =>
    found.some(
      ({ metadata }) => (!namespace || namespace === metadata.namespace) && matchesSelector(selector, metadata.labels),
    );
  const describe = ({ namespace, selector }: Query): string =>
    `with labels "${formatSelector(selector)}"${namespace ? ` in ${namespace}` : ''}`;
  const missing = [
    ...new Set([
      ...sought.names.filter((key) => !keys.has(key)),
      ...sought.impossibleNames.map((name) => JSON.stringify(name)),
      ...sought.queries.filter((query) => !isAnswered(query)).map(describe),
    ]),
  ];
  if (missing.length === 0) return undefined;
  const named = missing.slice(0, MOST_NAMED).map((each) => `${kind} ${each}`);
  return `missing: ${named.join(', ')}${missing.length > MOST_NAMED ? ` and ${missing.length - MOST_NAMED} more` : ''}`;
}
