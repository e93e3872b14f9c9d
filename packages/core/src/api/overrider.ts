import type { AdmissionOptions } from './admission.js';
import type { AnyDependent } from './context.js';
import type {
  ControllerOptions,
  DeletionOptions,
  DependentOptions,
  OwnedOptions,
  PollOptions,
  ReadOptions,
  SourceOptions,
  WorkflowOptions,
  WriteOptions,
} from './options.js';
import type { SettingsOf } from './settings.js';
import type { KubernetesObject } from '../resource/object.js';
import type { Class } from '../support/types.js';

type PrimaryOfReconciler<C> =
  C extends Class<{ reconcile(primary: infer P extends KubernetesObject, ...rest: never[]): unknown }>
    ? P
    : C extends Class<{ cleanup(primary: infer P extends KubernetesObject, ...rest: never[]): unknown }>
      ? P
      : KubernetesObject;

/** A name does not tell the compiler the dependent's role, so these are checked at startup. */
type AnyDependentOptions<P extends KubernetesObject> = Omit<WorkflowOptions<P, unknown>, 'name'> &
  DeletionOptions<P, unknown> &
  SourceOptions &
  WriteOptions<P, KubernetesObject> &
  OwnedOptions<KubernetesObject> &
  ReadOptions<P, KubernetesObject> &
  PollOptions & { readonly settings?: Readonly<Record<string, unknown>> };

/** The compiler does not see decorators, so any class that is not plainly a reconciler may be an admission class. */
type AdmissionOptionsOf<C> =
  C extends Class<{ reconcile: unknown } | { cleanup: unknown }> ? unknown : AdmissionOptions;

/** Changes what a reconciler's decorators say. Files and variables win over it. */
export interface Overrider<C extends Class = Class> {
  /** Sets the given options of the controller or admission class, and leaves the others. */
  set(
    options: ControllerOptions<PrimaryOfReconciler<C>> & AdmissionOptionsOf<C> & { readonly settings?: SettingsOf<C> },
  ): this;
  /** Sets the given options of one dependent, which keeps its position. */
  dependent<D extends Class<AnyDependent>>(dependent: D, options: NoInfer<Omit<DependentOptions<D>, 'name'>>): this;
  /** The same by name, for a watch or for a class that is declared more than once. */
  dependent(name: string, options: AnyDependentOptions<PrimaryOfReconciler<C>>): this;
}

/** The Overrider that an override is given. It records the calls, which are checked with the decorators. */
export class RecordingOverrider {
  readonly controller: object[] = [];
  readonly dependents: { readonly subject: unknown; readonly options: object }[] = [];

  set(options: object): this {
    this.controller.push(options);
    return this;
  }

  dependent(subject: unknown, options: object): this {
    this.dependents.push({ subject, options });
    return this;
  }
}
