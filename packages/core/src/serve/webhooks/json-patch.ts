import type { JsonPatch } from '../../client/client.js';
import { isObject, jsonEqual, own } from '../../support/json.js';

const below = (path: string, key: string | number): string =>
  `${path}/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`;

/** The RFC 6902 operations that turn one JSON value into another. What is equal in both is not mentioned. */
export function jsonPatchBetween(from: unknown, to: unknown, path = ''): JsonPatch {
  if (isObject(from) && isObject(to)) {
    return [...new Set([...Object.keys(from), ...Object.keys(to)])].flatMap((key): JsonPatch => {
      const [before, after] = [own(from, key), own(to, key)];
      if (after === undefined) return [{ op: 'remove', path: below(path, key) }];
      if (before === undefined) return [{ op: 'add', path: below(path, key), value: after }];
      return jsonPatchBetween(before, after, below(path, key));
    });
  }
  if (Array.isArray(from) && Array.isArray(to) && to.length >= from.length) {
    return to.flatMap((value: unknown, index): JsonPatch => {
      const at = below(path, index);
      return index < from.length ? jsonPatchBetween(from[index], value, at) : [{ op: 'add', path: at, value }];
    });
  }
  return jsonEqual(from, to) ? [] : [{ op: 'replace', path, value: to }];
}
