import type { Context } from '../../api/context.js';
import type {
  BulkExternalDependent,
  ExternalDependent,
  ExternalItemCall,
  ExternalSetCall,
} from '../../api/external-dependents.js';
import type { WiredDependent } from '../../spec/wired.js';
import type { KubernetesObject } from '../../resource/object.js';
import { messageOf, TerminalError, unlessThrown } from '../../support/errors.js';
import { canonical, contains, isObject, own } from '../../support/json.js';
import type { OutsideWriteHook } from '../controller-handle.js';

export type Call = ExternalSetCall<KubernetesObject>;
export type Items = Readonly<Record<string, unknown>>;

/** The name of a single dependent's one item. */
const ONLY = '';

/** A user's external dependent, single or bulk, seen as a set of named items. */
export class ExternalSystem {
  readonly #single: ExternalDependent<KubernetesObject, unknown> | undefined;
  readonly #instance: BulkExternalDependent<KubernetesObject, unknown>;
  readonly #name: string;

  constructor(
    { spec, instance }: WiredDependent,
    private readonly aroundWrite?: OutsideWriteHook,
  ) {
    this.#name = spec.name;
    this.#single = spec.role === 'external' ? (instance as ExternalDependent<KubernetesObject, unknown>) : undefined;
    this.#instance = instance as BulkExternalDependent<KubernetesObject, unknown>;
  }

  get generatesIds(): boolean {
    return this.#instance.idOf !== undefined;
  }

  get fetchesAll(): boolean {
    return this.#instance.fetchAll !== undefined;
  }

  /** What `context.get` gives. */
  valueOf(items: Items): unknown {
    return this.#single ? items[ONLY] : items;
  }

  async desired(primary: KubernetesObject, context: Context): Promise<Items> {
    const desired = await this.#instance.desired(primary, context);
    return this.#single ? { [ONLY]: desired } : asItems(desired, 'desired');
  }

  async fetch(call: Call): Promise<Items> {
    return this.#itemsIn(await (this.#single ? this.#single.fetch(itemCall(call, ONLY)) : this.#instance.fetch(call)));
  }

  async fetchAll(calls: readonly Call[]): Promise<Items[]> {
    const answers = await (this.#single
      ? this.#single.fetchAll?.(calls.map((call) => itemCall(call, ONLY)))
      : this.#instance.fetchAll?.(calls));
    if (answers?.length !== calls.length) throw new Error('fetchAll must give one answer for each call, in order.');
    return answers.map((answer) => this.#itemsIn(answer));
  }

  matches(actual: unknown, desired: unknown): boolean {
    return this.#instance.matches?.(actual, desired) ?? contains(canonical(actual), canonical(desired));
  }

  /** Its errors are terminal: with no id on record, every retry would make another object. */
  idOf(state: unknown): string | undefined {
    if (!this.#instance.idOf) return undefined;
    let id: unknown;
    try {
      id = this.#instance.idOf(state);
    } catch (cause) {
      throw new TerminalError(`idOf threw: ${messageOf(cause)}`, { cause });
    }
    if (typeof id === 'string' && id !== '') return id;
    throw new TerminalError(`idOf must give the object's id as text, but gave ${id === '' ? '""' : typeof id}.`);
  }

  /** The ids of those items that have one. */
  idsOf(items: Items): string[] {
    // An item's own result reports what `idOf` throws.
    return Object.values(items).flatMap((state) => unlessThrown(() => this.idOf(state)) ?? []);
  }

  async apply(name: string, desired: unknown, actual: unknown, call: Call): Promise<unknown> {
    const state = await this.#write('apply', () => this.#instance.apply(desired, actual, itemCall(call, name)));
    if (this.generatesIds && (state === undefined || state === null))
      throw new TerminalError("apply must give the object's state, so that its id can be recorded.");
    return state;
  }

  async delete(name: string, actual: unknown, call: Call): Promise<void> {
    await this.#write('delete', () => this.#instance.delete(actual, itemCall(call, name)));
  }

  #write(method: string, write: () => unknown): unknown {
    return this.aroundWrite
      ? this.aroundWrite(`${method}() of the external dependent "${this.#name}"`, write)
      : write();
  }

  #itemsIn(answer: unknown): Items {
    if (!this.#single) return asItems(answer, 'fetch');
    return answer === undefined || answer === null ? {} : { [ONLY]: answer };
  }
}

function asItems(answer: unknown, method: string): Items {
  // A Map would read as empty, and an empty `desired` deletes everything.
  if (isObject(answer) && !(Symbol.iterator in answer)) return answer;
  throw new Error(`${method} must give a plain object of items by name. For none, give {}.`);
}

function itemCall({ primary, key, ids, signal, log }: Call, name: string): ExternalItemCall<KubernetesObject> {
  return { primary, key: name === ONLY ? key : `${key}-${name}`, name, id: own(ids, name), signal, log };
}
