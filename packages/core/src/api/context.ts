import type { Client } from '../client/client.js';
import type { Condition, KubernetesObject } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { Class } from '../support/types.js';
import type { Logger } from '../telemetry/logger.js';

/** What every dependent tells the compiler: whom it serves, and what `context.get` gives for it. */
export abstract class DependentOf<P, Value> {
  declare readonly '~primary'?: (primary: P) => void;
  declare readonly '~value'?: { readonly value: Value };
}

/** A dependent of any role. `Class<AnyDependent>` is what `@Dependent` takes. */
export type AnyDependent = DependentOf<never, unknown>;
export type ValueOf<D extends AnyDependent> = NonNullable<D['~value']>['value'];

/** Names a value that `initContext` or a dependent hands to later steps of the same reconciliation. */
export class ContextKey<T> {
  declare readonly '~type'?: T;

  constructor(readonly name: string) {}
}

/** What a dependent did in one reconciliation. */
export type Outcome = 'created' | 'updated' | 'unchanged' | 'deleted' | 'skipped' | 'failed';

/** What became of one dependent in this reconciliation. */
export interface DependentResult {
  readonly name: string;
  readonly outcome: Outcome;
  /** False while it fails, waits, or its `readyWhen` does not hold. */
  readonly ready: boolean;
  /** Why it was skipped, or what it waits for. */
  readonly reason?: string | undefined;
  readonly error?: Error | undefined;
}

/** A Kubernetes Event, for `context.recordEvent`. */
export interface RecordedEvent {
  /** One word in UpperCamelCase, such as `Rotated`. */
  readonly reason: string;
  readonly message: string;
  /** `Normal` unless given. */
  readonly type?: 'Normal' | 'Warning';
}

/** One reconciliation of one primary. Objects read from it come from the caches, and are frozen. */
export interface Context {
  /** A dependent's objects. Give its name too if the class is declared more than once. */
  get<D extends AnyDependent>(dependent: Class<D>, name?: string): ValueOf<D>;
  /** A value that was stored with `set`. */
  get<T>(key: ContextKey<T>): T;
  /** Stores a value for the rest of this reconciliation. */
  set<T>(key: ContextKey<T>, value: T): void;

  /** The primary's one secondary of this kind or dependent. Throws if there are several. */
  secondary<R extends KubernetesObject>(
    source: ResourceType<R> | Class<DependentOf<never, R[] | R | undefined>>,
  ): R | undefined;
  /** The primary's secondaries of this kind, from all dependents and watches. */
  secondaries<R extends KubernetesObject>(kind: ResourceType<R>): R[];

  /** What became of a dependent that has already run. */
  result(dependent: Class<AnyDependent> | string): DependentResult;
  /** The same for all of them, in declared order. */
  readonly results: readonly DependentResult[];

  /** Sets one of the primary's conditions when the run ends, also if it fails. */
  setCondition(condition: Pick<Condition, 'type' | 'status' | 'reason' | 'message'>): void;
  /** Removes the condition of this type when the run ends, also if it fails. */
  removeCondition(type: string): void;

  /** Records a Kubernetes Event on the primary. Repeats are counted, not duplicated. */
  recordEvent(event: RecordedEvent): void;

  /** `attempt` counts from 1, and starts again after a success or a new generation. */
  readonly retry: { readonly attempt: number; readonly isLast: boolean };
  /** What triggered this reconciliation, in words. */
  readonly reasons: readonly string[];
  /** Aborts when the reconciliation times out, leadership is lost, or shutdown can wait no longer. */
  readonly signal: AbortSignal;
  /** Adds the controller, the resource and the reconciliation's id to each line. */
  readonly log: Logger;
  /** For requests that no dependent covers. List them in the controller's `permissions`. */
  readonly client: Client;
}
