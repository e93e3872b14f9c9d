import type { KubernetesObject } from '../resource/object.js';
import type { Awaitable } from '../support/types.js';
import type { Context } from './context.js';
import type { DeleteControl, UpdateControl } from './controls.js';

/** The class that `@ControllerConfiguration` annotates. Any method may run again for the same state. */
export interface Reconciler<P extends KubernetesObject> {
  /** Runs first, before the dependents. Hand them what they share with `context.set`. */
  initContext?(primary: P, context: Context): Awaitable<void>;
  /** Runs after the dependents, also when some of them failed. */
  reconcile?(primary: P, context: Context): Awaitable<UpdateControl<P> | void>;
  /** Runs when the primary is being deleted, before its dependents go. Having it adds a finalizer. */
  cleanup?(primary: P, context: Context): Awaitable<DeleteControl | void>;
  /** Runs after a failure, and may add to the status that reports it. */
  onError?(primary: P, error: Error, context: Context): Awaitable<UpdateControl<P> | void>;
}

/** The failures of one reconciliation's dependents, by dependent name. */
export class DependentsError extends Error {
  override readonly name = 'DependentsError';

  constructor(readonly errors: ReadonlyMap<string, Error>) {
    super([...errors].map(([name, error]) => `${name}: ${error.message}`).join('; '));
  }
}
