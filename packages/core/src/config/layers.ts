import { messageOf } from '../support/errors.js';
import { type JsonObject, own } from '../support/json.js';
import { asText, dataKeys, type Fields, isMap, type Leaf, leavesOf, Section, type ValuesOf } from './fields.js';
import { choices, nameOf } from './names.js';

export type Path = readonly string[];

/** Values from one place, in the file's shape. */
export interface Layer {
  /** Where `data` sits in the tree. The top unless given. */
  readonly at?: Path;
  readonly data: unknown;
  readonly isCode: boolean;
  /** Set for a dependent's decorator or override. Its types list the options, so there an option wins over a short key. */
  readonly prefersOptions?: boolean;
  /** Names the place of a key: a class, a file and line, or a variable. */
  source(path: Path): string;
}

export interface Assignment {
  readonly value: unknown;
  readonly source: string;
  /** Higher for later layers. */
  readonly rank: number;
  /** The path as a file or variable spelled it. Absent for code. */
  readonly written: string | undefined;
}

/** A key of the tree. `written` and `path` differ below a short key, whose value is kept under `settings`. */
interface Place {
  readonly field: Leaf | Section;
  readonly written: Path;
  readonly path: Path;
}

/** A file that is not a configuration can have thousands of unknown keys. */
const MOST_PROBLEMS = 100;

/** Checks each layer as it is added, also where a later one will win, and keeps the last value of each key. */
export class Layers {
  readonly #assignments = new Map<string, Assignment>();
  readonly #refused = new Set<string>();
  #rank = 0;

  constructor(
    readonly root: Section,
    private readonly problems: string[],
  ) {}

  /** Layers that are added together have one rank. */
  add(...layers: Layer[]): void {
    this.#rank++;
    for (const layer of layers) {
      let place: Place | undefined = { field: this.root, written: [], path: [] };
      for (const key of layer.at ?? []) place &&= placeBelow(place, key, layer);
      if (place) this.#assign(place, layer.data, layer);
    }
  }

  /** The value at the first of these paths that has one. */
  find(...paths: Path[]): Assignment | undefined {
    return paths.map((path) => this.#assignments.get(path.join('\n'))).find(Boolean);
  }

  /** Whether a value at or below the path has been reported, so that its absence need not be. */
  wasRefused(path: Path): boolean {
    return [...this.#refused].some((refused) => `${refused}\n`.startsWith(`${path.join('\n')}\n`));
  }

  /** The values of a section, each from the first of the paths that has it, or else its default. */
  read<F extends Fields>(fields: F, ...paths: Path[]): ValuesOf<F> {
    const values: JsonObject = {};
    for (const [key, field] of Object.entries(fields)) {
      const inner = paths.map((path) => [...path, key]);
      if (field instanceof Section) values[key] = this.read(field.fields, ...inner);
      else values[key] = (this.find(...inner) ?? { value: defaultOf(field) }).value;
    }
    return Object.freeze(values) as ValuesOf<F>;
  }

  #assign(place: Place, value: unknown, layer: Layer): void {
    const { field, written } = place;
    if (value === undefined || value === null || this.problems.length >= MOST_PROBLEMS) return;
    if (!(field instanceof Section)) return this.#assignLeaf(field, place, value, layer);
    if (!isMap(value)) {
      const keys = dataKeys(field).join(', ') || 'none';
      return this.#refuse(layer, place, `write "key: value" pairs here, with a space after each colon. Keys: ${keys}.`);
    }
    for (const [key, inner] of Object.entries(value)) {
      const known = placeBelow(place, key, layer);
      if (known) this.#assign(known, inner, layer);
      else if (this.problems.length < MOST_PROBLEMS) {
        this.#report(layer.source([...written, key]), layer, written, this.#unknown(field, key, inner, layer));
      }
    }
  }

  #assignLeaf({ type, setting }: Leaf, place: Place, given: unknown, layer: Layer): void {
    if (!type.schema && !layer.isCode) return this.#refuse(layer, place, 'only code can set this.');
    let value = setting ? given : asText(given);
    if (typeof value === 'string' && !setting) value = value.trim();
    if (value === '' && !type.takesEmpty) return;
    const written = layer.isCode ? undefined : place.written.join('.');
    const earlier = this.find(place.path);
    if (earlier?.rank === this.#rank && earlier.written !== written) {
      return this.#refuse(layer, place, `this setting is also given at ${earlier.source}. Keep one.`);
    }
    try {
      const assignment = { value: type.parse(value), source: layer.source(place.written), rank: this.#rank, written };
      this.#assignments.set(place.path.join('\n'), assignment);
    } catch (error) {
      this.#refuse(layer, place, messageOf(error));
    }
  }

  #unknown(section: Section, key: string, value: unknown, layer: Layer): string {
    // A missing space or an unquoted comma turns a value, which may be secret, into a key or part of one.
    const [word = ''] = key.split(/[\s:=]/);
    if (word !== key && own(section.accepted, word))
      return `write "${word}: " with a colon and a space before its value.`;
    const valid = layer.isCode ? Object.keys(section.accepted) : dataKeys(section);
    const mayBeSecret = value === null && leavesOf(section).some(([, leaf]) => leaf.setting?.secret);
    if (mayBeSecret)
      return `an unknown key has no value. Put a value that has a comma in quotes. ${choices('', valid)}`;
    const homes = leavesOf(this.root).filter(([path]) => path.at(-1) === key && path[0] === 'defaults');
    const home = section === this.root && homes[0] ? ` Is ${homes[0][0].join('.')} meant?` : '';
    return `${nameOf(word === key ? key : `${word}…`)} is not ${section.member}. ${choices(word, valid)}${home}`;
  }

  #refuse(layer: Layer, { path, written }: Place, message: string): void {
    this.#refused.add(path.join('\n'));
    this.#report(layer.source(written), layer, written, message);
  }

  #report(source: string, layer: Layer, path: Path, message: string): void {
    const key = path.slice(layer.at?.length ?? 0).join('.');
    this.problems.push([source, key, message].filter(Boolean).join(': '));
  }
}

function placeBelow({ field, written, path }: Place, key: string, layer: Layer): Place | undefined {
  if (!(field instanceof Section)) return undefined;
  const regular = own(field.fields, key);
  const short = regular && layer.prefersOptions ? undefined : own(field.shortKeys, key);
  if (short) return { field: short, written: [...written, key], path: [...path, 'settings', key] };
  return regular && { field: regular, written: [...written, key], path: [...path, key] };
}

export function defaultOf({ type, fallback }: Leaf): unknown {
  return fallback === undefined ? undefined : type.parse(fallback);
}
