import type { CacheView } from '../../cache/cache-view.js';
import type { Change } from '../../cache/store.js';
import { matchesSelector, type Requirement } from '../../resource/label-selector.js';
import type { KubernetesObject } from '../../resource/object.js';
import { own } from '../../support/json.js';
import { MultiMap, Relation } from '../../support/multi-map.js';

export interface Query {
  /** Absent for every namespace. */
  readonly namespace: string | undefined;
  readonly selector: readonly Requirement[];
}

const ANY = '*';

/**
 * Joins primaries and objects by label selector, in both directions, with no scan. Each query is filed under
 * one label that its matches must have. Only a query that demands no label looks at its whole namespace.
 */
export class SelectorIndex {
  readonly #queries = new Map<string, readonly Query[]>();
  readonly #primaries = new Relation();
  readonly #objects = new MultiMap();
  /** Objects are filed only under the label keys and scopes that some query has used. */
  readonly #filings = new Map<string, { readonly label: string | undefined; readonly everywhere: boolean }>();

  constructor(private readonly view: CacheView) {}

  /** Replaces a primary's queries. */
  set(primary: string, queries: readonly Query[]): void {
    if (queries.length > 0) this.#queries.set(primary, queries);
    else if (!this.#queries.delete(primary)) return;
    this.#primaries.set(
      primary,
      queries.flatMap((query) => this.#bucketsOf(query)),
    );
  }

  objectsOf(primary: string): string[] {
    const candidates = this.#primaries.rightOf(primary).flatMap((bucket) => this.#objects.get(bucket));
    return candidates.filter((key) => this.#selects(primary, this.view.get(key)));
  }

  /** Files the change, and gives the primaries that selected the object before it or do now. */
  update({ key, previous, current }: Change): string[] {
    const affected: string[] = [];
    for (const [object, operation] of [
      [previous, 'delete'],
      [current, 'add'],
    ] as const) {
      if (!object) continue;
      for (const filing of this.#filings.values()) {
        for (const bucket of bucketsOfObject(object, filing)) {
          this.#objects[operation](bucket, key);
          for (const primary of this.#primaries.leftOf(bucket))
            if (this.#selects(primary, object)) affected.push(primary);
        }
      }
    }
    return affected;
  }

  #selects(primary: string, object: KubernetesObject | undefined): boolean {
    if (!object) return false;
    const { namespace, labels } = object.metadata;
    const queries = this.#queries.get(primary) ?? [];
    return queries.some(
      (query) => (query.namespace ?? namespace) === namespace && matchesSelector(query.selector, labels),
    );
  }

  #bucketsOf({ namespace, selector }: Query): string[] {
    const demanded = selector.filter(({ operator }) => operator !== 'NotIn' && operator !== 'DoesNotExist');
    // The last, since selectors tend to go from the general label to the particular one.
    const anchor = demanded.findLast(({ operator }) => operator === 'In') ?? demanded[0];
    this.#file({ label: anchor?.key, everywhere: namespace === undefined });
    const place = `${namespace ?? ANY} ${anchor?.key ?? ''}`;
    return anchor?.operator === 'In' ? anchor.values.map((value) => `${place}=${value}`) : [place];
  }

  #file(filing: { label: string | undefined; everywhere: boolean }): void {
    const id = `${filing.everywhere} ${filing.label ?? ''}`;
    if (this.#filings.has(id)) return;
    this.#filings.set(id, filing);
    for (const [key, object] of this.view.entries()) {
      for (const bucket of bucketsOfObject(object, filing)) this.#objects.add(bucket, key);
    }
  }
}

function bucketsOfObject(
  { metadata }: KubernetesObject,
  filing: { label: string | undefined; everywhere: boolean },
): string[] {
  const place = `${filing.everywhere ? ANY : metadata.namespace} ${filing.label ?? ''}`;
  if (filing.label === undefined) return [place];
  const value = own(metadata.labels, filing.label);
  return value === undefined ? [] : [place, `${place}=${value}`];
}
