import type { KubernetesObject } from '../resource/object.js';
import type { Awaitable } from '../support/types.js';
import type { Logger } from '../telemetry/logger.js';
import { type Context, DependentOf } from './context.js';

/** What every call to an outside system gets. Polls have no reconciliation, so there is no Context. */
export interface ExternalCall<P> {
  readonly primary: P;
  /** Unique to this primary, controller and dependent (and item), and the same after a crash: an idempotency key. */
  readonly key: string;
  readonly signal: AbortSignal;
  readonly log: Logger;
}

/** A call about one outside object. */
export interface ExternalObjectCall<P> extends ExternalCall<P> {
  /** What `idOf` gave, once it has been recorded on the primary. */
  readonly id: string | undefined;
}

/** One object outside Kubernetes. It is deleted with the primary, so it implies a finalizer. */
export abstract class ExternalDependent<P extends KubernetesObject, State, Wanted = State> extends DependentOf<
  P,
  State | undefined
> {
  /** The object as it should be. */
  abstract desired(primary: P, context: Context): Awaitable<Wanted>;
  /** The object as it is, as JSON data, or nothing if it does not exist. Throw if you cannot tell. */
  abstract fetch(call: ExternalObjectCall<P>): Awaitable<State | undefined>;
  /** Creates or updates it, and gives its new state. */
  abstract apply(desired: Wanted, actual: State | undefined, call: ExternalObjectCall<P>): Awaitable<State>;
  /** Deletes it. It counts as gone once `fetch` no longer finds it. */
  abstract delete(actual: State, call: ExternalObjectCall<P>): Awaitable<void>;

  /** Whether no `apply` is needed. By default, every desired field must have the same value in the state. */
  matches?(actual: State, desired: Wanted): boolean;
  /** The id that the outside system generated. It is recorded on the primary, and comes back as `call.id`. */
  idOf?(state: State): string;
  /** Set it if the objects of two primaries can have the same id. Tender then withholds no id, so `fetch` must check it. */
  declare readonly idsMayRepeat?: boolean;
  /** Polls for all primaries in one call. Gives the states in the order of `calls`. */
  fetchAll?(calls: readonly ExternalObjectCall<P>[]): Awaitable<readonly (State | undefined)[]>;
}

/** A call about all the outside objects of one primary. */
export interface ExternalSetCall<P> extends ExternalCall<P> {
  /** The recorded ids, by item name. An item's key is this call's key, a dash, and its name. */
  readonly ids: Readonly<Record<string, string>>;
}

/** A call about one item of a set. */
export interface ExternalItemCall<P> extends ExternalObjectCall<P> {
  readonly name: string;
}

/** A set of objects outside Kubernetes, by name. Those that `desired` no longer gives are deleted. */
export abstract class BulkExternalDependent<P extends KubernetesObject, State, Wanted = State> extends DependentOf<
  P,
  Record<string, State>
> {
  /** The items as they should be. */
  abstract desired(primary: P, context: Context): Awaitable<Readonly<Record<string, Wanted>>>;
  /** All of this primary's items that exist, as JSON data. Throw if you cannot tell. */
  abstract fetch(call: ExternalSetCall<P>): Awaitable<Readonly<Record<string, State>>>;
  /** Creates or updates one item, and gives its new state. */
  abstract apply(desired: Wanted, actual: State | undefined, call: ExternalItemCall<P>): Awaitable<State>;
  /** Deletes one item. It counts as gone once `fetch` no longer finds it. */
  abstract delete(actual: State, call: ExternalItemCall<P>): Awaitable<void>;

  /** Whether no `apply` is needed. By default, every desired field must have the same value in the state. */
  matches?(actual: State, desired: Wanted): boolean;
  /** The id that the outside system generated. It is recorded on the primary, and comes back in `call.ids`. */
  idOf?(state: State): string;
  /** Set it if the objects of two primaries can have the same id. Tender then withholds no id, so `fetch` must check it. */
  declare readonly idsMayRepeat?: boolean;
  /** Polls for all primaries in one call. Gives their items in the order of `calls`. */
  fetchAll?(calls: readonly ExternalSetCall<P>[]): Awaitable<readonly Readonly<Record<string, State>>[]>;
}
