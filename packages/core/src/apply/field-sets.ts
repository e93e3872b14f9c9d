// Changes to the entries of managedFields. A forced apply removes only a field that is in our entry and in no other.
import type { FieldSet } from '../cache/compact.js';
import { isLeaf } from './field-paths.js';

/** A node with no children stands for itself. One with children does so only through the step `.`. */
const SELF = '.';

/** `from` less all that `taken` holds: the same object if they share nothing, and undefined if nothing is left. */
export function subtract(from: FieldSet, taken: FieldSet): FieldSet | undefined {
  if (isLeaf(from)) return undefined;
  let rest: Record<string, FieldSet | undefined> | undefined;
  for (const [step, children] of Object.entries(from)) {
    const takenBelow = taken[step];
    if (!children || !takenBelow) continue;
    const left = step === SELF ? undefined : subtract(children, takenBelow);
    if (left !== children) (rest ??= { ...from })[step] = left;
  }
  return rest ? unlessEmpty(rest) : from;
}

/** `from` less the node at these steps and all below it, or undefined if nothing is left. */
export function withoutNode(from: FieldSet, [step, ...below]: readonly string[]): FieldSet | undefined {
  if (step === undefined) return undefined;
  const children = from[step];
  if (!children) return from;
  const left = withoutNode(children, below);
  return left === children ? from : unlessEmpty({ ...from, [step]: left });
}

export function withNode(into: FieldSet | undefined, [step, ...below]: readonly string[]): FieldSet {
  if (step === undefined) return into && !isLeaf(into) ? { ...into, [SELF]: {} } : {};
  return { ...(into && isLeaf(into) ? { [SELF]: {} } : into), [step]: withNode(into?.[step], below) };
}

/** A container that is left with only itself goes too, or it would outlast its content. */
function unlessEmpty(fields: FieldSet): FieldSet | undefined {
  const entries = Object.entries(fields).filter(([, children]) => children);
  return entries.some(([step]) => step !== SELF) ? Object.fromEntries(entries) : undefined;
}
