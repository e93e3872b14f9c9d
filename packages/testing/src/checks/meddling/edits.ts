import type { KubernetesObject } from '../../../../core/src/index.js';
import {
  type FieldPath,
  type FieldSet,
  fieldsOfItem,
  formatPath,
  isLeaf,
  isObject,
  itemsOf,
  jsonEqual,
  type JsonObject,
} from '../../../../core/src/internal.js';
import { isAmong } from '../state.js';
import { Backup, standsAlone } from './backup.js';
import { COLLEAGUE } from './colleague.js';
import type { Action, Step } from './step.js';
import type { Surveyed } from './survey.js';

/** A field or list item that the operator has applied. */
interface Place {
  readonly path: FieldPath;
  readonly value: unknown;
  /** Whether it tells an item of a list from the others, as a port's number does. */
  readonly isKey: boolean;
}

/** The server refuses many careless edits. */
const MOST_ATTEMPTS = 8;

export const editField = editing(({ value, isKey }) => !isKey && isEditable(value), 'changed');
export const editListKey = editing(({ value, isKey }) => isKey && isEditable(value), 'changed');
export const removeField = editing(({ isKey }) => !isKey, 'removed');

function editing(isSuitable: (place: Place) => boolean, verb: 'changed' | 'removed'): Action {
  return async (step) => {
    const { objects, dice, test, colleague } = step;
    const manager = test.runtime.assembly.spec.name;
    const choices = objects
      .filter((each) => each.dependent && standsAlone(each, objects))
      .flatMap((target) =>
        placesIn(target.object, manager)
          .filter(isSuitable)
          .map((place) => ({ target, place })),
      );
    for (const { target, place } of dice.shuffled(choices).slice(0, MOST_ATTEMPTS)) {
      const value = verb === 'changed' ? otherValue(place.value, target.object.kind) : undefined;
      const edited = await colleague.replace(target.path, withValue(target.object, place.path, value));
      if (!edited) continue;
      step.say(`${verb} ${formatPath(place.path)} of ${target.title}`);
      if (mayStay(step, target, edited, place)) {
        await step.letOperatorReact();
        step.say('undid that, since the operator may keep it');
        await step.stopOperator();
        await new Backup(step).undo(target);
      } else if (place.isKey) step.beforeEachLook(() => removeAddedItem(step, target, place, value));
      return;
    }
  };
}

/** Whether a correct operator might not undo the edit, or could not. */
function mayStay(
  { random, test }: Step,
  { object, dependent }: Surveyed,
  edited: KubernetesObject,
  place: Place,
): boolean {
  if (!dependent) return true;
  const { spec, matcher, instance } = dependent;
  const field = `${object.kind} ${formatPath(place.path)}`;
  const desired: unknown = instance && Reflect.get(instance, 'desired');
  const takesLiveObject = typeof desired === 'function' && desired.length > 2;
  const managers = [test.runtime.assembly.spec.name, COLLEAGUE];
  return (
    spec.createOnly ||
    typeof matcher === 'object' ||
    takesLiveObject ||
    (spec.keep ?? []).some(({ select }) => selectsChange(select, object, edited)) ||
    (random ?? []).some((given) => isAmong(field, [given]) || isAmong(given, [field])) ||
    (object.metadata.managedFields ?? []).some(
      ({ manager = '', subresource }) => subresource !== 'status' && !managers.includes(manager),
    )
  );
}

function selectsChange(select: (object: never) => unknown, before: KubernetesObject, after: KubernetesObject): boolean {
  // A rule may name a Secret's value under `stringData`, which the server never returns.
  const view = (object: KubernetesObject) =>
    ({ stringData: 'data' in object ? object.data : undefined, ...object }) as never;
  try {
    return !jsonEqual(select(view(before)), select(view(after)));
  } catch {
    return true;
  }
}

/** An item with a changed key is a new item and the colleague's own, so the operator may add its item beside it. */
async function removeAddedItem({ colleague }: Step, target: Surveyed, place: Place, key: unknown): Promise<void> {
  const [listPath, name] = [place.path.slice(0, -2), String(place.path.at(-1))];
  const live = await colleague.get(target.path);
  const [before, items] = [valueAt(target.object, listPath), valueAt(live, listPath)];
  if (!live || !Array.isArray(items) || !Array.isArray(before) || items.length <= before.length) return;
  const index = items.findIndex((item) => isObject(item) && item[name] === key);
  if (index >= 0) await colleague.replace(target.path, withValue(live, [...listPath, index], undefined));
}

function placesIn(object: KubernetesObject, manager: string): Place[] {
  const entry = object.metadata.managedFields?.find((each) => each.manager === manager && each.operation === 'Apply');
  const { 'f:metadata': _, ...fields } = (entry?.fieldsV1 ?? {}) as FieldSet;
  return isLeaf(fields) ? [] : placesBelow(object, fields, [], []);
}

/** Below a leaf of `fields` the value is atomic, so all of it is the operator's. */
function placesBelow(value: unknown, fields: FieldSet, path: FieldPath, keys: readonly string[]): Place[] {
  const isList = Array.isArray(value);
  const children = isList ? [...(value as unknown[]).entries()] : Object.entries(isObject(value) ? value : {});
  const identity = itemsOf(fields).find(({ isKeyed }) => isKeyed)?.identity;
  return children.flatMap(([name, child]) => {
    const below = isLeaf(fields) ? fields : isList ? fieldsOfItem(fields, child) : fields[`f:${name}`];
    if (!below) return [];
    const isInSet = isList && !isLeaf(fields) && !identity;
    const place = { path: [...path, name], value: isInSet ? undefined : child, isKey: keys.includes(String(name)) };
    return [place, ...placesBelow(child, below, place.path, Object.keys(identity ?? {}))];
  });
}

/** A flag is left alone, since some, like `immutable`, cannot be changed back. */
function isEditable(value: unknown): boolean {
  return typeof value === 'string' || typeof value === 'number';
}

function otherValue(value: unknown, kind: string): unknown {
  if (typeof value === 'number') return value + 1000;
  return kind === 'Secret' ? Buffer.from('edited').toString('base64') : `${String(value)}-edited`;
}

function valueAt(root: unknown, path: FieldPath): unknown {
  return path.reduce<unknown>((value, name) => (value as JsonObject | undefined)?.[name], root);
}

/** A copy with the value at the path replaced, or removed if it is undefined. */
function withValue(object: KubernetesObject, path: FieldPath, value: unknown): KubernetesObject {
  const copy = structuredClone(object);
  const [parent, name = ''] = [valueAt(copy, path.slice(0, -1)), path.at(-1)];
  if (Array.isArray(parent) && value === undefined) parent.splice(Number(name), 1);
  else (parent as JsonObject)[name] = value;
  return copy;
}
