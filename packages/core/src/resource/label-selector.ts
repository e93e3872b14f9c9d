import { messageOf } from '../support/errors.js';
import { isSubdomain } from './names.js';

/** One condition on one label. A selector is a list of them, and all must hold. */
export interface Requirement {
  readonly key: string;
  readonly operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist' | 'Gt' | 'Lt';
  readonly values: readonly string[];
}

type Labels = Readonly<Record<string, string>>;

interface Expression {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[] | undefined;
}

interface StructuredSelector {
  readonly matchLabels?: Labels | undefined;
  readonly matchExpressions?: readonly Expression[] | undefined;
}

/** Text as `kubectl -l` takes it, labels that must all be present, or a selector as in a Deployment's spec. */
export type LabelSelector = string | Labels | StructuredSelector;

const NAME = /^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$/;
const NAME_RULE = 'up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';
const LARGEST_INTEGER = 2n ** 63n - 1n;

const PRESENCE = /^(!?)\s*([^\s!=<>(),]+)$/;
const COMPARISON = /^([^\s!=<>(),]+)\s*(==|=|!=|<|>)\s*([^\s!=<>(),]*)$/;
const MEMBERSHIP = /^([^\s!=<>(),]+)\s+(in|notin)\s*\(([^()]*)\)$/;
const OPERATORS: Labels = { '=': 'In', '==': 'In', '!=': 'NotIn', '>': 'Gt', '<': 'Lt', in: 'In', notin: 'NotIn' };

/** Reads and checks a selector. No key or value in the result can change the meaning of a query. */
export function parseSelector(selector: LabelSelector): Requirement[] {
  try {
    return (typeof selector === 'string' ? fromText(selector) : fromObject(selector)).map(checked);
  } catch (cause) {
    throw new Error(`The label selector ${JSON.stringify(selector)} is not valid: ${messageOf(cause)}.`, { cause });
  }
}

function fromText(text: string): Expression[] {
  if (text.trim() === '') return [];
  // A comma inside parentheses separates values, not requirements.
  return text.split(/,(?![^()]*\))/).map((part) => {
    const term = part.trim();
    const [, not, label] = PRESENCE.exec(term) ?? [];
    if (label) return { key: label, operator: not ? 'DoesNotExist' : 'Exists' };
    const [, key, sign = '', values = ''] = COMPARISON.exec(term) ?? MEMBERSHIP.exec(term) ?? [];
    if (key) return { key, operator: OPERATORS[sign] ?? sign, values: values.split(',').map((value) => value.trim()) };
    throw new Error(
      `${JSON.stringify(term)} is none of key, !key, key=value, key!=value, key in (a,b), key notin (a,b)`,
    );
  });
}

function fromObject(selector: Labels | StructuredSelector): Expression[] {
  const isPart = ([key, value]: [string, unknown]): boolean =>
    (key === 'matchLabels' || key === 'matchExpressions') && typeof value !== 'string';
  const structured = Object.entries(selector).every(isPart) ? selector : { matchLabels: selector };
  const { matchLabels, matchExpressions } = structured as StructuredSelector;
  const labels = Object.entries(matchLabels ?? {}).map(([key, value]) => ({ key, operator: 'In', values: [value] }));
  return [...labels, ...(matchExpressions ?? [])];
}

function checked({ key, operator, values: given }: Expression): Requirement {
  const values = given ?? [];
  if (!isLabelKey(key))
    throw new Error(`the key ${JSON.stringify(key)} must be ${NAME_RULE}, after an optional "domain/"`);
  for (const value of values) {
    if (typeof value !== 'string') throw new Error(`the value of ${key} must be a string`);
    if (value !== '' && !NAME.test(value)) throw new Error(`the value ${JSON.stringify(value)} must be ${NAME_RULE}`);
  }
  switch (operator) {
    case 'In':
    case 'NotIn':
      if (values.length === 0) throw new Error(`${key} ${operator} needs at least one value`);
      break;
    case 'Exists':
    case 'DoesNotExist':
      if (values.length > 0) throw new Error(`${key} ${operator} takes no values`);
      break;
    case 'Gt':
    case 'Lt':
      if (values.length === 1 && integerOf(values[0]) !== undefined) break;
      throw new Error(`${key} can only be compared with one whole number`);
    default:
      throw new Error(`the operator ${JSON.stringify(operator)} is none of In, NotIn, Exists, DoesNotExist, Gt, Lt`);
  }
  return { key, operator, values: [...new Set(values)].sort() };
}

export function isLabelKey(key: unknown): boolean {
  if (typeof key !== 'string') return false;
  const slash = key.indexOf('/');
  return NAME.test(key.slice(slash + 1)) && (slash < 0 || isSubdomain(key.slice(0, slash)));
}

export function isLabelValue(value: unknown): value is string {
  return value === '' || (typeof value === 'string' && NAME.test(value));
}

function integerOf(text: string | undefined): bigint | undefined {
  return text !== undefined && /^\d+$/.test(text) && BigInt(text) <= LARGEST_INTEGER ? BigInt(text) : undefined;
}

/** The text of a selector, the same whatever the order of its requirements and values. */
export function formatSelector(requirements: readonly Requirement[]): string {
  return [...new Set(requirements.map(formatRequirement))].sort().join(',');
}

function formatRequirement({ key, operator, values }: Requirement): string {
  const distinct = [...new Set(values)].sort();
  const list = distinct.join(',');
  switch (operator) {
    case 'In':
      return distinct.length === 1 ? `${key}=${list}` : `${key} in (${list})`;
    case 'NotIn':
      return distinct.length === 1 ? `${key}!=${list}` : `${key} notin (${list})`;
    case 'Exists':
      return key;
    case 'DoesNotExist':
      return `!${key}`;
    case 'Gt':
      return `${key}>${list}`;
    case 'Lt':
      return `${key}<${list}`;
  }
}

/** Whether the API server would select an object with these labels. An empty selector selects all. */
export function matchesSelector(requirements: readonly Requirement[], labels: Labels | undefined): boolean {
  return requirements.every((one) =>
    holds(one, labels && Object.hasOwn(labels, one.key) ? labels[one.key] : undefined),
  );
}

function holds({ operator, values }: Requirement, value: string | undefined): boolean {
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  if (operator === 'In' || operator === 'NotIn') return values.includes(value) === (operator === 'In');
  if (operator === 'Exists' || operator === 'DoesNotExist') return operator === 'Exists';
  const [actual, bound] = [integerOf(value), integerOf(values[0])];
  return actual !== undefined && bound !== undefined && (operator === 'Gt' ? actual > bound : actual < bound);
}
