import type { BundleDependent, BundleObject } from '../../api/bundle.js';
import type { KeepRule } from '../../api/keep.js';
import { desiredState, targetOf } from '../../apply/desired-state.js';
import { type FieldPath, formatPath } from '../../apply/field-paths.js';
import { withoutKeptFields } from '../../apply/keep-rules.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import { isOfType, isSecretType, type ResourceType } from '../../resource/resource-type.js';
import type { DependentSpec } from '../../spec/specs.js';
import type { WiredDependent } from '../../spec/wired.js';
import { TerminalError } from '../../support/errors.js';
import { digest, isObject, isText, jsonEqual, type JsonObject, objectAt, own } from '../../support/json.js';
import { firstFew } from '../../support/shorten.js';
import type { Wanted } from '../owned/desired-objects.js';
import type { Run } from '../runner.js';

/** One object of a bundle, checked and placed. */
export interface BundleItem extends Omit<Wanted, 'shown'> {
  readonly type: ResourceType;
}

const MOST_NAMED = 5;

export function keepRulesFor(type: ResourceType, { keep = [] }: DependentSpec): KeepRule<KubernetesObject>[] {
  return keep.filter(({ resource }) => !resource || isOfType(type, resource));
}

/** Calls a bundle's `desired`, and throws unless all of the answer can be trusted, so that none of it is written. */
export class Renderer {
  readonly #dependent: BundleDependent<KubernetesObject>;
  /** By primary: a digest of the last answer that was given twice in a row. */
  readonly #confirmed = new Map<string, string>();

  constructor(private readonly wired: WiredDependent) {
    this.#dependent = wired.instance as BundleDependent<KubernetesObject>;
  }

  /** A new answer is asked for again, since one with a random part would rewrite its objects in every run. */
  async render(run: Run): Promise<BundleItem[]> {
    const items = await this.#ask(run);
    const content = this.#contentOf(items);
    const hash = digest(JSON.stringify([...content]));
    if (this.#confirmed.get(run.key) !== hash) {
      requireSame(content, this.#contentOf(await this.#ask(run)));
      this.#confirmed.set(run.key, hash);
    }
    return items;
  }

  forget(primary: string): void {
    this.#confirmed.delete(primary);
  }

  async #ask(run: Run): Promise<BundleItem[]> {
    const answer: unknown = await this.#dependent.desired(run.primary, run.context);
    if (!Array.isArray(answer))
      throw new TerminalError('desired must give a list. To have no objects, give an empty one.');
    const items = new Map<string, BundleItem>();
    /** The first object of each undeclared kind. */
    const undeclared = new Map<string, string>();
    for (const object of answer.map(asBundleObject)) {
      const { apiVersion, kind, metadata } = object;
      const type = this.wired.kinds.find((each) => isOfType(each, object));
      if (type?.apiVersion !== apiVersion) {
        const declared = type ? `, where kinds has ${type.apiVersion}` : '';
        if (!undeclared.has(apiVersion + kind))
          undeclared.set(apiVersion + kind, `${kind} ${metadata.name} (${apiVersion}${declared})`);
        continue;
      }
      if (isSecretType(type)) run.conceal(object);
      // Templates often leave the namespace empty.
      const namespace = metadata.namespace || run.primary.metadata.namespace;
      const target = targetOf(type, { metadata: { name: metadata.name } }, { namespace });
      const isNeverDeleted = this.#dependent.isKeptOnDeletion(object);
      const isKept = this.wired.spec.keepOnDeletion || isNeverDeleted;
      const item = { type, key: keyOf(target), target, desired: object, isKept, isNeverDeleted };
      if (items.has(idOf(item))) throw new TerminalError(`desired gives ${kind} ${item.key} twice.`);
      items.set(idOf(item), item);
    }
    if (undeclared.size === 0) return [...items.values()];
    throw new TerminalError(
      `desired gives objects of kinds that the bundle does not declare: ${[...undeclared.values()].join(', ')}. ` +
        'Add those to its "kinds", or leave the objects out.',
    );
  }

  /** What of each object would be written again if it changed, by `idOf`. */
  #contentOf(items: readonly BundleItem[]): Map<string, Content> {
    const { spec } = this.wired;
    return new Map(
      items.map((item) => {
        const { type, key, desired, target } = item;
        const state = desiredState(type, desired, target);
        const fields = spec.createOnly ? {} : withoutKeptFields(state, keepRulesFor(type, spec));
        return [idOf(item), { subject: `${type.kind} ${key}`, fields }];
      }),
    );
  }
}

interface Content {
  readonly subject: string;
  readonly fields: JsonObject;
}

function idOf({ type, key }: BundleItem): string {
  return `${type.apiVersion} ${type.kind} ${key}`;
}

function asBundleObject(value: unknown, index: number): BundleObject {
  const place = `item ${index + 1} of what desired gives`;
  if (!isObject(value) || !isText(value['apiVersion']) || !isText(value['kind']))
    throw new TerminalError(`${place} is not an object with an apiVersion and a kind.`);
  const { name, namespace } = objectAt(value, ['metadata']) ?? {};
  if (!isText(name) || typeof (namespace ?? '') !== 'string')
    throw new TerminalError(`${place} (${String(value['kind'])}) needs text as its metadata.name and namespace.`);
  return value as BundleObject;
}

/** The error is not terminal, since an input may just have changed between the two calls. It holds no values. */
function requireSame(first: ReadonlyMap<string, Content>, second: ReadonlyMap<string, Content>): void {
  const found = [...new Map([...first, ...second])].flatMap(([id, { subject }]) => {
    const [a, b] = [first.get(id), second.get(id)];
    if (!a || !b) return `the name of ${subject}`;
    return differences(a.fields, b.fields).map((path) => `${formatPath(path)} of ${subject}`);
  });
  if (found.length === 0) return;

  throw new Error(
    `desired gives something else each time, so nothing is written: ${firstFew(found, MOST_NAMED).join(', ')}. ` +
      'Give it a fixed value, or let the first value of a field stand with keep.field.',
  );
}

function differences(a: unknown, b: unknown): FieldPath[] {
  if (jsonEqual(a, b)) return [];
  const below = (step: string | number, x: unknown, y: unknown) => differences(x, y).map((path) => [step, ...path]);
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) return a.flatMap((x, at) => below(at, x, b[at]));
  if (!isObject(a) || !isObject(b)) return [[]];
  return Object.keys({ ...a, ...b }).flatMap((name) => below(name, own(a, name), own(b, name)));
}
