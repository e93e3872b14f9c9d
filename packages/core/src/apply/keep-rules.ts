import type { KeepRule } from '../api/keep.js';
import { fieldOwnersOf } from '../cache/compact.js';
import type { KubernetesObject } from '../resource/object.js';
import { canonical, contains, isObject, jsonEqual, type JsonObject, own, setOwn } from '../support/json.js';
import { ourFields } from './drift.js';
import { type FieldPath, holdOf } from './field-paths.js';
import { locate } from './locate.js';

type Rule = KeepRule<KubernetesObject>;

interface NestedRule {
  readonly select: Rule['select'];
  readonly key: (parent: never) => unknown;
  readonly items: (parent: never) => unknown;
  readonly isTheirs: (item: never) => boolean;
}

const keepNull = (): boolean => true;

/** The desired state less its kept fields, for the hash: a new random value in one of them is no change. */
export function withoutKeptFields(desired: JsonObject, rules: readonly Rule[]): JsonObject {
  if (!rules.some(({ kind }) => kind === 'field')) return desired;
  const copy = canonical(desired, keepNull) as JsonObject;
  for (const place of rules.map((rule) => rule.kind === 'field' && locate(copy, rule.select))) {
    if (place) delete place.parent[place.name];
  }
  return copy;
}

/** Changes `desired` in place, so that applying it leaves alone what the rules protect. Gives those live paths. */
export function applyKeepRules(
  desired: JsonObject,
  live: KubernetesObject,
  rules: readonly Rule[],
  manager: string,
): FieldPath[] {
  const kept: FieldPath[] = [];
  for (const rule of rules) {
    if (rule.kind === 'items' && rule.nested) {
      kept.push(...keepNestedItems(desired, live, { ...rule, ...rule.nested }, manager));
      continue;
    }
    const ours = locate(desired, rule.select);
    const theirs = locate(live, rule.select);
    if (theirs && rule.kind === 'field') kept.push(theirs.path);
    if (!ours || !theirs) continue;
    if (rule.kind === 'items') {
      const isTheirs = rule.isTheirs as (item: unknown) => boolean;
      if (!Array.isArray(ours.value) || !Array.isArray(theirs.value)) continue;
      kept.push(...theirs.value.flatMap((item, at) => (isTheirs(item) ? [[...theirs.path, at]] : [])));
      // In a keyed list the server keeps their item. A copy would make it ours too, and outlast their removal.
      const exposed = theirs.value.filter(
        (item, at) => !isTheirs(item) || !othersHoldItem(live, [...theirs.path, at], manager),
      );
      keepItems(ours.value, exposed, isTheirs);
    } else if (isOnlyTheirs(live, theirs.path, manager)) delete ours.parent[ours.name];
    // Leaving out a field that we own, or one inside an atomic list, would reset it.
    else setOwn(ours.parent, ours.name, canonical(theirs.value, keepNull));
  }
  return kept;
}

/** Copies their items to our parent of the same key. A parent that we lack is copied with their items alone. */
function keepNestedItems(desired: JsonObject, live: KubernetesObject, rule: NestedRule, manager: string): FieldPath[] {
  const { select, key, items } = rule;
  const isTheirs = rule.isTheirs as (item: unknown) => boolean;
  const parents = locate(live, select);
  if (!parents || !Array.isArray(parents.value)) return [];
  const ourParents = locate(desired, select)?.value;
  const unpaired = Array.isArray(ourParents) ? ourParents.filter(isObject) : [];
  const kept: FieldPath[] = [];
  const added = new Set<unknown>();
  const merged = parents.value.filter(isObject).map((parent, position) => {
    const index = unpaired.findIndex((each) => jsonEqual(key(each as never), key(parent as never)));
    const [ours] = index < 0 ? [] : unpaired.splice(index, 1);
    const list = locate(parent, items);
    if (!list || !Array.isArray(list.value)) return ours ?? parent;
    const pathOf = (at: number): FieldPath => [...parents.path, position, ...list.path, at];
    kept.push(...list.value.flatMap((item, at) => (isTheirs(item) ? [pathOf(at)] : [])));
    const exposed = list.value.filter((item, at) => !isTheirs(item) || !othersHoldItem(live, pathOf(at), manager));
    if (!exposed.some(isTheirs)) return ours ?? parent;
    if (ours) {
      keepItems(listIn(ours, items, list.path), exposed, isTheirs);
      return ours;
    }
    if (othersHoldItem(live, [...parents.path, position], manager)) return parent;
    const copy = canonical(parent, keepNull) as JsonObject;
    listIn(copy, items, list.path).splice(0, Infinity, ...exposed.filter(isTheirs));
    added.add(copy);
    return copy;
  });
  if (added.size > 0) keepItems(listIn(desired, select, parents.path), merged, (each) => added.has(each), Object.is);
  return kept;
}

/** The list that a selector gives. If there is none, an empty one is made at the path that the live one has. */
function listIn(root: JsonObject, select: (object: never) => unknown, path: FieldPath): unknown[] {
  const found = locate(root, select)?.value;
  if (Array.isArray(found)) return found;
  const list: unknown[] = [];
  // A position means nothing in another object, so no list is made below one.
  if (!path.every((step) => typeof step === 'string')) return list;
  let parent = root;
  for (const [depth, name] of path.entries()) {
    if (!isObject(own(parent, name))) setOwn(parent, name, depth === path.length - 1 ? list : {});
    parent = parent[name] as JsonObject;
  }
  return list;
}

/** Puts each kept item of another manager after the item of ours that it follows in the live list. */
function keepItems(
  desired: unknown[],
  live: readonly unknown[],
  isTheirs: (item: unknown) => boolean,
  isSame: (live: unknown, ours: unknown) => boolean = contains,
): void {
  const ours: unknown[] = [...desired];
  const changed = new Set(ours.keys());
  /** The live items between those of ours that are unchanged, and where each stretch starts in our list. */
  const stretches = [{ start: 0, items: [] as unknown[] }];
  for (const item of live) {
    const index = ours.findIndex((each, at) => changed.has(at) && isSame(item, each));
    if (changed.delete(index)) stretches.push({ start: index + 1, items: [] });
    else stretches.at(-1)?.items.push(item);
  }
  let position = 0;
  let inserted = 0;
  for (const { start, items } of stretches) {
    // A live item that no rule keeps counts as a position only if one of ours replaces it. In doubt, kept items go first.
    let places = 0;
    while (changed.has(start + places)) places++;
    let foreign = items.filter((item) => !isTheirs(item)).length - places;
    position = Math.max(position, start);
    for (const item of items) {
      if (isTheirs(item)) desired.splice(position + inserted++, 0, canonical(item, keepNull));
      else if (foreign-- <= 0) position++;
    }
  }
}

function othersHoldItem(live: KubernetesObject, path: FieldPath, manager: string): boolean {
  const ours = ourFields(live, manager);
  return fieldOwnersOf(live).some((owner) => {
    const hold = owner === ours ? undefined : holdOf(owner, live, path);
    return hold === 'leaf' || hold === 'children';
  });
}

function isOnlyTheirs(live: KubernetesObject, path: FieldPath, manager: string): boolean {
  const ours = ourFields(live, manager);
  if (ours && holdOf(ours, live, path)) return false;
  return fieldOwnersOf(live).some((owner) => holdOf(owner, live, path) === 'leaf');
}
