import type { z } from 'zod';
import { messageOf } from '../support/errors.js';
import { type JsonObject, setOwn, startsWith, valueAt } from '../support/json.js';
import type { Class } from '../support/types.js';
import { type Leaf, leavesOf, Section } from '../config/fields.js';
import type { Layers, Path } from '../config/layers.js';
import { nameOf, variableFor } from '../config/names.js';
import type { SettingsType } from '../inject/service-graph.js';
import { fieldsOfClass } from './setting-fields.js';
import type { SettingsInstances } from '../inject/services.js';

type Parsed = { readonly value: unknown } | { readonly issues: readonly { path: PropertyKey[]; message: string }[] };

/** Makes instances of users' settings classes from the merged layers. */
export class SettingsFiller {
  readonly secrets = new Set<string>();
  /** What the schemas gave, defaults included, by dotted path. */
  readonly effective = new Map<string, unknown>();

  constructor(
    private readonly layers: Layers,
    private readonly problems: string[],
    private readonly lenient: boolean,
  ) {}

  /** A wrong value is reported for every `known` class, and a missing one only if the class is `needed`. */
  fill(at: Path, known: readonly SettingsType[], needed: readonly SettingsType[]): SettingsInstances {
    const instances = new Map<Class, object>();
    for (const type of known) {
      const values: JsonObject = {};
      const missing: string[] = [];
      for (const [key, field] of Object.entries(fieldsOfClass(type))) {
        const value = this.#valueOf(type, [...at, key], field, missing);
        if (value !== undefined) setOwn(values, key, value);
      }
      if (missing.length === 0 || this.lenient) instances.set(type, Object.freeze(new type(values)));
      else if (needed.includes(type)) this.problems.push(...missing);
    }
    return instances;
  }

  #valueOf(type: SettingsType, path: Path, field: Leaf | Section, missing: string[]): unknown {
    const schema = type.shape[path.at(-1) ?? ''] as z.ZodType;
    const { given, parsed } = this.#parse(schema, field, path);
    const value = 'value' in parsed ? parsed.value : undefined;

    const secrets: string[] = [];
    for (const [inner, leaf] of leavesOf(field)) {
      this.effective.set([...path, ...inner].join('.'), valueAt(value, inner));
      if (leaf.setting?.secret) secrets.push(...textsIn(valueAt(given, inner)), ...textsIn(valueAt(value, inner)));
    }
    for (const secret of secrets) this.secrets.add(secret);

    for (const issue of 'issues' in parsed ? parsed.issues : []) {
      const key = [...path, ...issue.path.map(String)];
      const places = leavesOf(field, path).map(([place]) => place);
      const related = places.filter((place) => startsWith(key, place) || startsWith(place, key));
      const source = this.layers.find(...related)?.source;
      // A user's own message may quote the value.
      const message = secrets.some((secret) => issue.message.includes(secret))
        ? 'the value is refused.'
        : issue.message;
      if (source) this.problems.push(`${source}: ${key.join('.')}: ${message}`);
      else if (!this.layers.wasRefused(key)) {
        missing.push(
          `${nameOf(type)}: ${key.join('.')} is required. Set it in operator.yaml or as ${variableFor(key)}.`,
        );
      }
    }
    return value;
  }

  /** A required group that nobody mentions is tried as empty, since its members' defaults may complete it. */
  #parse(schema: z.ZodType, field: Leaf | Section, path: Path): { given: unknown; parsed: Parsed } {
    const required = new Set<string>();
    for (;;) {
      const given = this.#gather(field, path, required);
      const parsed = parse(schema, given);
      const before = required.size;
      for (const issue of 'issues' in parsed ? parsed.issues : [])
        required.add([...path, ...issue.path.map(String)].join('.'));
      if (required.size === before || !(field instanceof Section)) return { given, parsed };
    }
  }

  #gather(field: Leaf | Section, path: Path, required: ReadonlySet<string>): unknown {
    if (!(field instanceof Section)) return this.layers.find(path)?.value;
    const group: JsonObject = {};
    for (const [key, inner] of Object.entries(field.fields)) {
      const value = this.#gather(inner, [...path, key], required);
      if (value !== undefined) setOwn(group, key, value);
    }
    return required.has(path.join('.')) || Object.keys(group).length > 0 ? group : undefined;
  }
}

function parse(schema: z.ZodType, given: unknown): Parsed {
  try {
    const result = schema.safeParse(given);
    return result.success ? { value: result.data } : { issues: result.error.issues };
  } catch (error) {
    return { issues: [{ path: [], message: messageOf(error) }] };
  }
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string' || typeof value === 'number') return value === '' ? [] : [String(value)];
  const isData = typeof value === 'object' && value !== null && !ArrayBuffer.isView(value);
  return isData ? Object.values(value).flatMap(textsIn) : [];
}
