import { basename, resolve } from 'node:path';
import { DNS_LABEL_RULE, isDnsLabel, isSubdomain, kebabCase, pluralOf } from '../../../core/src/internal.js';
import { SDK_NAME } from '../sdk-copy.js';

export interface NameFlags {
  readonly name?: string;
  readonly group?: string;
  readonly kind: string;
}

/** Leaves room for `-system` in the operator's namespace. */
const LONGEST_NAME = 56;
/** What the project's files import, declare or use. */
const TAKEN_KINDS = new Set(
  'Config ConfigMap Context ControllerConfiguration Dependent Desired KubernetesDependent Object Operator OperatorTest Promise Reconciler ResourceOf UpdateControl'.split(
    ' ',
  ),
);

/** The names that go into the templates. Each is checked, so none needs escaping there. */
export function projectNames(folder: string, flags: NameFlags): Record<string, string> {
  const { name = kebabCase(basename(resolve(folder))), kind } = flags;
  const { group = `${name}.example.com` } = flags;
  const refuse = (value: string, what: string, remedy: string): never => {
    throw new Error(`${JSON.stringify(value)} cannot be ${what}. ${remedy}`);
  };
  const nameRule = `Give another with --name. ${DNS_LABEL_RULE.replace('63', String(LONGEST_NAME))}`;
  if (!isDnsLabel(name) || name.length > LONGEST_NAME) refuse(name, "the operator's name", nameRule);
  if (name === SDK_NAME) refuse(name, "the operator's name", 'A package cannot depend on its namesake.');
  if (!/^[A-Z][A-Za-z0-9]{0,39}$/.test(kind))
    refuse(kind, 'a kind', 'Use at most 40 letters and digits, the first in upper case, such as WebPage.');
  if (TAKEN_KINDS.has(kind)) refuse(kind, 'the kind', "The project's files use that name for something else.");
  if (!group.includes('.') || !isSubdomain(`${pluralOf(kind)}.${group}`))
    refuse(group, 'an API group', 'Use a lower-case domain name, such as shop.example.com.');
  if (/(^|\.)(k8s|kubernetes)\.io$/.test(group)) refuse(group, 'your API group', 'Kubernetes reserves that domain.');
  return { NAME: name, GROUP: group, KIND: kind, SINGULAR: kind.toLowerCase() };
}
