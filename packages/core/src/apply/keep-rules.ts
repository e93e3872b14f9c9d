import type { KeepRule } from '../api/keep.js';
import { fieldOwnersOf } from '../cache/compact.js';
import type { KubernetesObject } from '../resource/object.js';
import { TerminalError } from '../support/errors.js';
import { canonical, contains, type JsonObject, setOwn } from '../support/json.js';
import { ourFields } from './drift.js';
import { type FieldPath, holdOf } from './field-paths.js';

type Rule = KeepRule<KubernetesObject>;

const keepNull = (): boolean => true;

interface Place {
  readonly parent: JsonObject;
  readonly name: string;
  readonly path: FieldPath;
  readonly value: unknown;
}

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

/** Puts each kept item of another manager after the item of ours that it follows in the live list. */
function keepItems(desired: unknown[], live: readonly unknown[], isTheirs: (item: unknown) => boolean): void {
  const ours: unknown[] = [...desired];
  const changed = new Set(ours.keys());
  /** The live items between those of ours that are unchanged, and where each stretch starts in our list. */
  const stretches = [{ start: 0, items: [] as unknown[] }];
  for (const item of live) {
    const index = ours.findIndex((own, at) => changed.has(at) && contains(item, own));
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

/** Finds where a selector's result lives by watching it read, so that selectors may use `find` and the like. */
function locate(root: object, select: (object: KubernetesObject) => unknown): Place | undefined {
  const isSecret = 'kind' in root && root.kind === 'Secret';
  const places = new Map<unknown, Place>();
  let lastRead: Place | undefined;

  function track(target: object, path: FieldPath): object {
    const parent = target as JsonObject;
    // A stand-in target, since a proxy may not wrap the fields of a frozen one.
    return new Proxy(Array.isArray(target) ? [] : {}, {
      has: (_, name) => name in target,
      get(_, property) {
        if (typeof property === 'symbol') return Reflect.get(target, property) as unknown;
        const name = isSecret && target === root && property === 'stringData' ? 'data' : property;
        const value = parent[name];
        lastRead = { parent, name, value, path: [...path, Array.isArray(target) ? Number(name) : name] };
        if (typeof value !== 'object' || value === null) return value;
        const tracked = track(value, lastRead.path);
        places.set(tracked, lastRead);
        return tracked;
      },
    });
  }

  const selected = select(track(root, []) as KubernetesObject);
  if (selected === undefined || selected === null) return undefined;
  const place = places.get(selected) ?? (lastRead?.value === selected ? lastRead : undefined);
  if (place) return place;
  const code = String(select).replace(/\s+/g, ' ');
  throw new TerminalError(`A keep rule must select a field of the object itself, but ${code} computes a value.`);
}
