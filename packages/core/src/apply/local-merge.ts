// The server cannot rehearse an apply with other owners for some fields, so this works out what one would give.
import { fieldOwnersOf, type FieldSet } from '../cache/compact.js';
import type { KubernetesObject } from '../resource/object.js';
import { isObject, type JsonObject, own, setOwn } from '../support/json.js';
import { ourFields } from './drift.js';
import { type FieldPath, fieldsOfItem, findItem, formatPath, isLeaf, isSameItem, itemsOf } from './field-paths.js';

/** A field or list item that `desired` does not name and that an apply leaves: another manager's, or a default. */
export interface Leftover {
  readonly path: FieldPath;
  /** The same path as managedFields spells it. */
  readonly steps: readonly string[];
  readonly parts: Leftover[];
}

interface Place {
  readonly path: FieldPath;
  readonly steps: readonly string[];
  readonly ours: FieldSet | undefined;
  readonly theirs: readonly FieldSet[];
  /** Where the leftovers at this place are listed. */
  readonly leftovers: Leftover[];
}

/** What applying `desired` would give if the `removed` leftovers were ours, and the leftovers that remain. */
export function mergeLocally(
  live: KubernetesObject,
  desired: JsonObject,
  manager: string,
  removed: readonly Leftover[] = [],
): { merged: JsonObject; leftovers: Leftover[] } {
  const ours = ourFields(live, manager);
  const theirs = fieldOwnersOf(live)
    .filter((owner) => owner !== ours)
    .map(({ fields }) => fields);
  const root: Place = { path: [], steps: [], ours: ours?.fields, theirs, leftovers: [] };
  const merge = new Merge(new Set(removed.map(({ path }) => formatPath(path))));
  return { merged: merge.value(live, desired, root) as JsonObject, leftovers: root.leftovers };
}

class Merge {
  constructor(private readonly removed: ReadonlySet<string>) {}

  value(live: unknown, desired: unknown, place: Place): unknown {
    if (live === undefined) return desired;
    if (desired === undefined) return this.#leftover(live, place);
    if (isObject(live) && isObject(desired)) return this.#fields(live, desired, place);
    if (Array.isArray(live) && Array.isArray(desired)) return this.#items(live, desired, place) ?? desired;
    return desired;
  }

  #leftover(live: unknown, place: Place): unknown {
    const { path, steps, ours, theirs } = place;
    // Others keep a list item alive only by holding the item itself, and a field also by holding a part of it.
    const isHeld = theirs.some((fields) => typeof path.at(-1) === 'string' || isLeaf(fields) || fields['.']);
    if ((ours && !isHeld) || this.removed.has(formatPath(path))) return undefined;
    const parts: Leftover[] = [];
    place.leftovers.push({ path, steps, parts });
    const within = { ...place, leftovers: parts };
    if (isObject(live)) return this.#fields(live, {}, within);
    return Array.isArray(live) ? (this.#items(live, [], within) ?? live) : live;
  }

  #fields(live: JsonObject, desired: JsonObject, place: Place): JsonObject {
    const merged: JsonObject = {};
    for (const name of Object.keys({ ...live, ...desired })) {
      const step = `f:${name}`;
      const within = below(place, name, step, (fields) => fields[step]);
      const value = this.value(own(live, name), own(desired, name), within);
      if (value !== undefined) setOwn(merged, name, value);
    }
    return merged;
  }

  /** Gives nothing for a list that is replaced whole. */
  #items(live: unknown[], desired: unknown[], place: Place): unknown[] | undefined {
    const lists = [place.ours ?? {}, ...place.theirs];
    const [sample] = lists.flatMap(itemsOf);
    if (!sample) return undefined;
    if (!sample.isKeyed || !isObject(sample.identity)) return [...new Set([...live, ...desired])];
    const keys = Object.keys(sample.identity);
    const added = new Set(desired.filter(isObject));
    const items = live.filter(isObject).map((item, index) => {
      const isOurs = fieldsOfItem(place.ours ?? {}, item) !== undefined;
      const wanted = [...added].find((each) => isSameItem(each, item, keys, isOurs));
      if (wanted) added.delete(wanted);
      const step =
        lists.map((list) => findItem(list, item)).find(Boolean)?.step ??
        `k:${JSON.stringify(Object.fromEntries(keys.map((key) => [key, item[key]])))}`;
      return this.value(
        item,
        wanted,
        below(place, index, step, (list) => fieldsOfItem(list, item)),
      );
    });
    return [...items.filter((item) => item !== undefined), ...added];
  }
}

function below(
  { path, steps, ours, theirs, leftovers }: Place,
  name: string | number,
  step: string,
  select: (fields: FieldSet) => FieldSet | undefined,
): Place {
  return {
    path: [...path, name],
    steps: [...steps, step],
    ours: ours && select(ours),
    theirs: theirs.map(select).filter((fields) => fields !== undefined),
    leftovers,
  };
}
