import type { Namespaces } from '../api/options.js';
import { type FieldRequirement, formatFieldSelector, parseFieldSelector } from '../resource/field-selector.js';
import {
  formatSelector,
  isLabelKey,
  isLabelValue,
  type LabelSelector,
  parseSelector,
  type Requirement,
} from '../resource/label-selector.js';
import { toMilliseconds } from '../support/duration.js';
import { isObject, type JsonObject } from '../support/json.js';
import { choices, DNS_LABEL_RULE, isDnsLabel, nameOf } from './names.js';

// The types of option values. Each takes a value from code, or text as people type it in files and variables.

export interface ValueType<T> {
  /** Absent for what only code can give. */
  readonly schema?: JsonObject;
  /** Throws an error that says what to write instead. */
  parse(value: unknown): T;
  /** How a parsed value is listed, where that differs from the value. */
  show?(value: T): unknown;
  /** Whether empty text is a value. Otherwise it counts as not set. */
  readonly takesEmpty?: boolean;
}

export function refuse(value: unknown, wanted: string): never {
  throw new Error(`${nameOf(value)} is not ${wanted}`);
}

export function booleanFrom(text: string): boolean | undefined {
  if (/^(?:true|yes|y|on|1)$/i.test(text.trim())) return true;
  return /^(?:false|no|n|off|0)$/i.test(text.trim()) ? false : undefined;
}

export function numberFrom(text: string): number | undefined {
  return /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text.trim()) ? Number(text) : undefined;
}

/** Splits at commas. The brackets and quotes of a list that was pasted from a file are dropped. */
export function listFrom(text: string): string[] {
  const items = text
    .trim()
    .replace(/^\[(.*)\]$/s, '$1')
    .split(',');
  return items.map((item) => item.trim().replace(/^(["'])(.*)\1$/, '$2')).filter(Boolean);
}

/** A list, or text with commas between its items. */
export function listOf<T>(item: ValueType<T>, wanted: string, minItems?: number): ValueType<readonly T[]> {
  return {
    schema: { type: 'array', items: item.schema, minItems },
    parse(value) {
      const list: unknown = typeof value === 'string' ? listFrom(value) : value;
      if (!Array.isArray(list) || list.length < (minItems ?? 0)) return refuse(value, wanted);
      return Object.freeze([...new Set(list.map((each) => item.parse(each)))]);
    },
  };
}

export const flag: ValueType<boolean> = {
  schema: { type: 'boolean' },
  parse(value) {
    const parsed = typeof value === 'string' ? booleanFrom(value) : value;
    return typeof parsed === 'boolean' ? parsed : refuse(value, 'true or false.');
  },
};

export function number(type: 'integer' | 'number', minimum: number, maximum?: number): ValueType<number> {
  const range = maximum === undefined ? `of at least ${minimum}` : `from ${minimum} to ${maximum}`;
  const isOfType = type === 'integer' ? Number.isSafeInteger : Number.isFinite;
  return {
    schema: { type, minimum, maximum },
    parse(value) {
      const parsed = typeof value === 'string' ? numberFrom(value) : value;
      const fits = typeof parsed === 'number' && isOfType(parsed) && parsed >= minimum;
      if (fits && parsed <= (maximum ?? Infinity)) return parsed;
      return refuse(value, `a ${type === 'integer' ? 'whole ' : ''}number ${range}.`);
    },
  };
}

export const attempts: ValueType<number> = {
  schema: { anyOf: [{ type: 'integer', minimum: 1 }, { const: 'unlimited' }] },
  parse(value) {
    if (value === Infinity || value === 'unlimited') return Infinity;
    const parsed = typeof value === 'string' ? numberFrom(value) : value;
    if (typeof parsed === 'number' && Number.isSafeInteger(parsed) && parsed >= 1) return parsed;
    return refuse(value, 'a whole number of at least 1, or "unlimited".');
  },
  show: (value) => (value === Infinity ? 'unlimited' : value),
};

export function text(isValid: (value: string) => boolean = () => true, wanted = 'text.'): ValueType<string> {
  return {
    schema: { type: 'string' },
    parse: (value) => (typeof value === 'string' && isValid(value) ? value : refuse(value, wanted)),
  };
}

export function oneOf<const Word extends string>(...words: Word[]): ValueType<Word> {
  return {
    schema: { enum: words },
    parse(value) {
      const typed = typeof value === 'string' ? value.toLowerCase() : '';
      return words.find((word) => word === typed) ?? refuse(value, `valid. ${choices(typed, words)}`);
    },
  };
}

const UNITS = Object.entries({ h: 3_600_000, m: 60_000, s: 1000 });

export function formatDuration(milliseconds: number): string {
  const [unit, size] = UNITS.find(([, length]) => milliseconds % length === 0) ?? ['ms', 1];
  return milliseconds === 0 ? '0' : `${milliseconds / size}${unit}`;
}

export const duration: ValueType<number> = {
  schema: { anyOf: [{ type: 'string', pattern: String.raw`^(0|([0-9.]+ *[A-Za-z]+ *)+)$` }, { const: 0 }] },
  parse(value) {
    if (typeof value === 'string' && numberFrom(value)) {
      throw new Error(`${value} has no unit, so it could mean ${value}s or ${value}ms. Write the one that you mean.`);
    }
    if (typeof value !== 'string' && typeof value !== 'number') refuse(value, 'a duration such as 30s.');
    return toMilliseconds(value);
  },
  show: formatDuration,
};

export const positiveDuration: ValueType<number> = {
  ...duration,
  parse: (value) => duration.parse(value) || refuse(value, 'a duration above 0, such as 30s.'),
};

export const namespace = text(isDnsLabel, `a namespace's name. ${DNS_LABEL_RULE}`);

export const namespaces: ValueType<Namespaces> = {
  schema: { anyOf: [{ type: 'array', items: { type: 'string' }, minItems: 1 }, { type: 'string' }] },
  parse(value) {
    if (typeof value === 'string' && value.toLowerCase() === 'all') return 'all';
    const list: unknown = typeof value === 'string' ? listFrom(value) : value;
    if (!Array.isArray(list)) return refuse(value, 'a list of namespaces, or "all".');
    if (list.length === 0) throw new Error('the list is empty. Name a namespace, or write "all".');
    if (list.length === 1 && list[0] === '*') return 'all';
    if (list.length === 1 && list[0] === 'all') throw new Error('for every namespace, write "all" outside a list.');
    return Object.freeze([...new Set(list.map((item) => namespace.parse(item)))]);
  },
};

export const selector: ValueType<readonly Requirement[]> = {
  schema: { type: ['string', 'object'] },
  takesEmpty: true,
  parse(value) {
    if (typeof value !== 'string' && !isObject(value)) refuse(value, 'a selector such as "tier=web,!paused".');
    return Object.freeze(parseSelector(value as LabelSelector));
  },
  show: (requirements) => formatSelector(requirements),
};

export const labels: ValueType<Readonly<Record<string, string>>> = {
  schema: { type: ['string', 'object'], additionalProperties: { type: ['string', 'number', 'boolean'] } },
  takesEmpty: true,
  parse(value) {
    if (typeof value !== 'string' && !isObject(value)) refuse(value, 'labels such as "team=shop,tier=web".');
    const entries = typeof value === 'string' ? listFrom(value).map(labelFrom) : Object.entries(value);
    for (const [key, text] of entries) {
      if (!isLabelKey(key)) refuse(key, "a label's key, such as example.com/team.");
      if (key.startsWith('kube-tender/')) throw new Error(`${key} is reserved, as are all labels under kube-tender/.`);
      if (!isLabelValue(text)) refuse(text, `a value for ${key}. Use at most 63 letters, digits, "-", "_" and ".".`);
    }
    return Object.freeze(Object.fromEntries(entries) as Record<string, string>);
  },
};

function labelFrom(text: string): [string, string] {
  const equals = text.indexOf('=');
  if (equals < 0) refuse(text, 'a label such as team=shop.');
  return [text.slice(0, equals).trim(), text.slice(equals + 1).trim()];
}

export const fieldSelector: ValueType<readonly FieldRequirement[]> = {
  schema: { type: 'string' },
  takesEmpty: true,
  parse: (value) =>
    typeof value === 'string'
      ? Object.freeze(parseFieldSelector(value))
      : refuse(value, 'a selector such as "status.phase=Running".'),
  show: (requirements) => formatFieldSelector(requirements),
};

/** A function or class. Only the compiler checks its signature. */
export function code<T>(wanted = 'a function.'): ValueType<T> {
  return {
    parse: (value) => (typeof value === 'function' ? (value as T) : refuse(value, wanted)),
    show: (value) => (typeof value === 'function' ? `[code${value.name ? `: ${value.name}` : ''}]` : value),
  };
}

/** Code, or one of two words: the one that turns the feature on, or the one that undoes an earlier layer. */
export function codeOrWord<T>(on: T & string, off: string): ValueType<T | undefined> {
  const words = oneOf<string>(on, off);
  const given = code<T | undefined>();
  return {
    schema: { enum: [on, off] },
    parse: (value) => (typeof value === 'function' ? given.parse(value) : words.parse(value) === on ? on : undefined),
    show: (value) => given.show?.(value) ?? off,
  };
}
