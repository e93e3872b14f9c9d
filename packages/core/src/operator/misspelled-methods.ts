import { distance } from 'fastest-levenshtein';
import type { WiredController } from '../spec/wired.js';

const METHODS = ['initContext', 'reconcile', 'cleanup', 'onError'] as const;

/** Every method of a reconciler is optional, so the compiler accepts `cleanUp`, which is never called. */
export function misspelledMethods({ spec, reconciler }: WiredController): string[] {
  const names = methodNamesOf(reconciler);
  return METHODS.filter((method) => !reconciler[method]).flatMap((method) =>
    names
      .filter((name) => distance(name.toLowerCase(), method.toLowerCase()) <= 1)
      .map((name) => `Tender does not call ${spec.class.name}.${name}. Did you mean ${method}?`),
  );
}

function methodNamesOf(object: object | null): string[] {
  if (!object) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(object))
    .filter(([, { value }]) => typeof value === 'function')
    .map(([name]) => name);
  return [...new Set([...own, ...methodNamesOf(Reflect.getPrototypeOf(object))])];
}
