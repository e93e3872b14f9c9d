import type { KubernetesObject, Patch, StatusOf } from '../resource/object.js';
import { type Duration, toMilliseconds } from '../support/duration.js';

/** Status fields to set. Each replaces the stored field, `undefined` removes it, and the others stay. */
export type StatusUpdate<P> = { [K in keyof StatusOf<P>]?: StatusOf<P>[K] | undefined };

/** A merge patch of the primary's labels, annotations and body. */
export type ResourceUpdate<P> = Patch<Omit<P, 'apiVersion' | 'kind' | 'metadata' | 'status' | '~writableSpec'>> & {
  metadata?: Patch<{ labels: Record<string, string>; annotations: Record<string, string> }>;
};

/** The compiler learns the primary from the method's return type, but not through a chained call. */
type Known<P, T> = [P] extends [never]
  ? 'give the method a return type, or name the primary: patchStatus<MyKind>(…)'
  : T;

export interface Update {
  readonly status?: object | undefined;
  readonly resource?: object | undefined;
  readonly rescheduleAfter?: number | undefined;
  readonly notReady?: string | undefined;
  readonly noRetry?: boolean | undefined;
}

/** What a reconciler wants done when it returns. Nothing is written unless it differs. */
export class UpdateControl<P extends KubernetesObject = never> {
  declare readonly '~primary'?: P;

  private constructor(
    /** @internal */
    readonly update: Update,
  ) {}

  /** Changes nothing. The SDK still keeps `observedGeneration` and its conditions. */
  static noUpdate(): UpdateControl {
    return new UpdateControl({});
  }

  /** Sets status fields. Conditions are merged by type. */
  static patchStatus<P extends KubernetesObject = never>(status: NoInfer<Known<P, StatusUpdate<P>>>): UpdateControl<P> {
    return new UpdateControl({ status } as Update);
  }

  /**
   * Patches the primary itself. If it has changed meanwhile, the reconciliation runs again instead.
   * List `get` and `patch` on the primary in the controller's `permissions`.
   */
  static patchResource<P extends KubernetesObject = never>(
    resource: NoInfer<Known<P, ResourceUpdate<P>>>,
  ): UpdateControl<P> {
    return new UpdateControl({ resource } as Update);
  }

  /** Patches the primary, then its status. */
  static patchResourceAndStatus<P extends KubernetesObject = never>(
    resource: NoInfer<Known<P, ResourceUpdate<P>>>,
    status: NoInfer<Known<P, StatusUpdate<P>>>,
  ): UpdateControl<P> {
    return new UpdateControl({ resource, status } as Update);
  }

  /** Reconciles again after this time at the latest. */
  rescheduleAfter(delay: Duration): UpdateControl<P> {
    return new UpdateControl({ ...this.update, rescheduleAfter: toMilliseconds(delay) });
  }

  /** Sets `Ready` to False with this message. It is not a failure, so nothing is retried. */
  notReady(message: string): UpdateControl<P> {
    return new UpdateControl({ ...this.update, notReady: message });
  }

  /** From `onError`: does not retry this failure. */
  noRetry(): UpdateControl<P> {
    return new UpdateControl({ ...this.update, noRetry: true });
  }
}

/** What `cleanup` wants done when it returns. Returning nothing lets the deletion go on. */
export class DeleteControl {
  private constructor(
    /** @internal */
    readonly hold: { readonly recheckAfter: number | undefined } | undefined,
  ) {}

  /** Cleanup is done: dependents are deleted, and then the finalizer is removed. */
  static removeFinalizer(): DeleteControl {
    return new DeleteControl(undefined);
  }

  /** Cleanup is not done. It runs again at the next event, or after the given time. */
  static keepFinalizer(recheckAfter?: Duration): DeleteControl {
    return new DeleteControl({ recheckAfter: recheckAfter === undefined ? undefined : toMilliseconds(recheckAfter) });
  }
}
