import { distance } from 'fastest-levenshtein';
import { isSubdomain } from '../resource/names.js';
import { digest } from '../support/json.js';

const LONGEST_NAME = 63;
const DNS_LABEL = /^[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?$/;

export const DNS_LABEL_RULE = 'Use at most 63 lower-case letters, digits and "-", with a letter or digit at each end.';
export const KEY_NAME_RULE = 'Use at most 63 letters and digits, with single "-", "_" or "." between them.';

export function isDnsLabel(name: unknown): name is string {
  return typeof name === 'string' && DNS_LABEL.test(name);
}

/** Controllers' and dependents' names go into annotation keys, and into variables, where `__` separates the levels. */
export function isKeyName(name: unknown): name is string {
  return typeof name === 'string' && name.length <= LONGEST_NAME && /^[a-z0-9](?:[-_.]?[a-z0-9])*$/i.test(name);
}

/** The garbage collector's finalizers. Removing one would change what a deletion does. */
const RESERVED_FINALIZERS = new Set(['orphan', 'foregroundDeletion']);
const UNHASHED_LENGTH = 52;

/** The server accepts a finalizer's name with or without a domain before it. */
export function isFinalizerName(finalizer: string): boolean {
  const [name = '', domain, ...more] = finalizer.split('/').reverse();
  if (more.length > 0 || RESERVED_FINALIZERS.has(finalizer)) return false;
  return (domain === undefined || isSubdomain(domain)) && /^[a-z0-9](?:[-\w.]{0,61}[a-z0-9])?$/i.test(name);
}

/** How all default finalizers of an operator begin. */
export function finalizerPrefix(operator: string): string {
  return `kube-tender/${`${operator}.`.slice(0, UNHASHED_LENGTH)}`;
}

export function defaultFinalizer(operator: string, controller: string): string {
  const name = `${operator}.${controller}`;
  return `kube-tender/${name.length <= LONGEST_NAME ? name : `${name.slice(0, UNHASHED_LENGTH)}-${digest(name, 10)}`}`;
}

export function kebabCase(name: string): string {
  const parted = name.replace(/([a-z0-9])([A-Z])/g, '$1-$2').replace(/([A-Z])([A-Z][a-z])/g, '$1-$2');
  return (parted.match(/[a-z0-9]+/gi) ?? []).join('-').toLowerCase();
}

/** A key in lower case with no separators, so that camelCase, kebab-case and a variable's name compare equal. */
export function normalizedKey(key: string): string {
  return key.replace(/[-_.]/g, '').toLowerCase();
}

export function variableFor(path: readonly string[]): string {
  return `OPERATOR_${path.map((key) => kebabCase(key).replaceAll('-', '_').toUpperCase()).join('__')}`;
}

/** The valid word that was most likely meant, if any is close. */
export function nearest(word: string, valid: readonly string[]): string | undefined {
  const typed = normalizedKey(word.slice(0, 100));
  const [best] = valid
    .map((candidate) => ({ candidate, key: normalizedKey(candidate) }))
    .map(({ candidate, key }) => ({ candidate, key, edits: distance(typed, key) }))
    .filter(({ key, edits }) => edits <= Math.max(2, key.length / 3) || overlaps(typed, key))
    .sort((a, b) => a.edits - b.edits);
  return best?.candidate;
}

function overlaps(typed: string, key: string): boolean {
  return typed.length > 2 && (key.includes(typed) || typed.startsWith(key));
}

/** The end of a message about an unknown word: the nearest valid one, and all of them. */
export function choices(word: string, valid: readonly string[]): string {
  if (valid.length === 0) return 'There are none.';
  const meant = nearest(word, valid);
  return `${meant === undefined ? '' : `Did you mean "${meant}"? `}Known: ${valid.join(', ')}.`;
}

/** A class, token or other value, as a message names it. */
export function nameOf(subject: unknown): string {
  if (typeof subject === 'function') return subject.name || 'an anonymous class';
  if (typeof subject === 'string') return JSON.stringify(subject.length > 80 ? `${subject.slice(0, 80)}…` : subject);
  if (typeof subject === 'object' && subject !== null) return Array.isArray(subject) ? 'a list' : 'a map';
  return String(subject as symbol);
}
