import { StartupError } from '../support/errors.js';
import type { KubernetesObject } from './object.js';
import type { ResourceType } from './resource-type.js';

const LABEL = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;
const SUBDOMAIN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const KIND = /^[A-Za-z]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?$/;

export function isSubdomain(text: string): boolean {
  return text.length <= 253 && SUBDOMAIN.test(text);
}

const IRREGULAR = new Map([
  ['child', 'children'],
  ['criterion', 'criteria'],
  ['index', 'indices'],
  ['leaf', 'leaves'],
  ['matrix', 'matrices'],
  ['person', 'people'],
  ['vertex', 'vertices'],
]);
const UNCOUNTABLE = new Set(['data', 'equipment', 'information', 'metadata']);

/** The first ending that fits decides. */
const ENDINGS: readonly (readonly [RegExp, string])[] = [
  [/([ye])sis$/, '$1ses'],
  [/(ss|us|alias|x|z|ch|sh)$/, '$1es'],
  [/s$/, 's'],
  [/([^aeiou])y$/, '$1ies'],
  [/lf$/, 'lves'],
  [/ife$/, 'ives'],
];

/** The English plural of a kind's last word, in lower case: `NetworkPolicy` gives `networkpolicies`. */
export function pluralOf(kind: string): string {
  const name = kind.toLowerCase();
  const word = /[A-Z]?[a-z]*$/.exec(kind)?.[0].toLowerCase() ?? '';
  if (UNCOUNTABLE.has(word)) return name;
  const irregular = IRREGULAR.get(word);
  if (irregular) return name.slice(0, -word.length) + irregular;
  const ending = ENDINGS.find(([pattern]) => pattern.test(name));
  return ending ? name.replace(ending[0], ending[1]) : `${name}s`;
}

export interface KindNames {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural?: string | undefined;
  readonly scope?: ResourceType['scope'] | undefined;
  readonly shortNames?: readonly string[] | undefined;
  readonly categories?: readonly string[] | undefined;
}

export function resourceType<R extends KubernetesObject>(names: KindNames, hasStatus: boolean): ResourceType<R> {
  const { group, version, kind, plural = pluralOf(kind), scope = 'Namespaced' } = names;
  const apiVersion = group ? `${group}/${version}` : version;
  return Object.freeze({ group, version, apiVersion, kind, plural, scope, hasStatus });
}

/** Refuses names that the API server would refuse. They also go into URLs as they are. */
export function checkNames(caller: string, names: KindNames, isCustom: boolean): void {
  const { group, version, kind, plural, scope, shortNames = [], categories = [] } = names;
  const problems: string[] = [];
  const check = (what: string, value: unknown, isValid: (text: string) => boolean, remedy: string): void => {
    if (typeof value === 'string' && isValid(value)) return;
    problems.push(`${caller}(${kind}): the ${what} ${JSON.stringify(value)} is not valid. Use ${remedy}.`);
  };
  const isLabel = (text: string): boolean => LABEL.test(text);
  const isGroup = (text: string): boolean =>
    isCustom ? isSubdomain(text) && text.includes('.') : text === '' || isSubdomain(text);
  const word = 'up to 63 lower-case letters, digits and dashes, starting with a letter';

  check('group', group, isGroup, 'a lower-case domain name with no version, such as "shop.example.com"');
  check('version', version, isLabel, 'a name such as "v1" or "v1alpha1"');
  check('kind', kind, (text) => KIND.test(text), 'up to 63 letters and digits, such as "WebPage"');
  if (plural !== undefined) check('plural', plural, isLabel, word);
  if (scope !== undefined)
    check('scope', scope, (text) => /^(Namespaced|Cluster)$/.test(text), 'Namespaced or Cluster');
  for (const name of shortNames) check('short name', name, isLabel, word);
  for (const name of categories) check('category', name, isLabel, word);
  if (problems.length > 0) throw new StartupError(problems);
}
