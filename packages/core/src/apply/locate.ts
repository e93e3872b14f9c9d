import { TerminalError } from '../support/errors.js';
import type { JsonObject } from '../support/json.js';
import type { FieldPath } from './field-paths.js';

interface Place {
  readonly parent: JsonObject;
  readonly name: string;
  readonly path: FieldPath;
  readonly value: unknown;
}

/** Finds where a selector's result lives by watching it read, so that selectors may use `find` and the like. */
export function locate(root: object, select: (object: never) => unknown): Place | undefined {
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

  const selected = select(track(root, []) as never);
  if (selected === undefined || selected === null) return undefined;
  const place = places.get(selected) ?? (lastRead?.value === selected ? lastRead : undefined);
  if (place) return place;
  const code = String(select).replace(/\s+/g, ' ');
  throw new TerminalError(`A keep rule must select a field of the object itself, but ${code} computes a value.`);
}
