import type { LabelSelector } from '../resource/label-selector.js';
import type { KubernetesObject } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { Duration } from '../support/duration.js';
import type { Awaitable, Class } from '../support/types.js';
import type { AnyDependent, Context, DependentOf, ValueOf } from './context.js';
import type { KeepRule } from './keep.js';
import type { Matcher, PrimaryToSecondaryMapper, SecondaryToPrimaryMapper } from './relations.js';
import type { SettingsOf } from './settings.js';

/** The whole cluster, or these namespaces. */
export type Namespaces = 'all' | readonly string[];

/** How the wait between failed attempts grows. */
export interface RetryOptions {
  /** 250 ms unless given. */
  readonly initialInterval?: Duration;
  /** 5 minutes unless given. */
  readonly maxInterval?: Duration;
  /** 2 unless given. */
  readonly multiplier?: number;
  /** Counts the first attempt, so 1 means no retries. No limit unless given. */
  readonly maxAttempts?: number;
}

/** Requests that a reconciler makes by hand, for `tender generate` to add to the role. */
export interface Permission {
  readonly resource: ResourceType;
  /** `bind` and `escalate`, on roles, let the operator grant what it does not hold itself. */
  readonly verbs: readonly (
    'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete' | 'bind' | 'escalate'
  )[];
  /** Such as `status`, `scale`, `log`, `exec` or `eviction`. */
  readonly subresource?: string;
}

/** What can be set for a controller, by its decorator and by the overrider. */
export interface ControllerOptions<P extends KubernetesObject = KubernetesObject> {
  /** False switches the controller off. */
  readonly enabled?: boolean;
  /** The finalizer's name, used only where one is needed. If it changes, list the old one in `formerFinalizers`. */
  readonly finalizer?: string;
  /** Earlier names of the finalizer, as after renaming the class. They are cleaned up after, and removed. */
  readonly formerFinalizers?: readonly string[];
  /** False reconciles on any change to the primary, and not only on a new generation. */
  readonly generationAware?: boolean;
  /** All unless given. */
  readonly namespaces?: Namespaces;
  /** Watches the namespaces whose labels match, as they come and go. */
  readonly namespaceSelector?: LabelSelector;
  /** Selects the primaries. */
  readonly labelSelector?: LabelSelector;
  /** Selects the primaries by fields that the server offers for their kind, as in `status.phase!=Failed`. */
  readonly fieldSelector?: string;
  /** False drops an event of the primary. Deletions are never dropped. */
  readonly filter?: (primary: P, previous: P | undefined) => boolean;
  /** While this is true the primary is neither reconciled nor cleaned up, and its status stays as it is. */
  readonly pausedWhen?: (primary: P) => boolean;
  /** False leaves `Reconciled`, `Ready` and `Stalled` to you. */
  readonly conditions?: boolean;
  /** Labels for every object that its dependents write. They never go into a selector or a Pod template. */
  readonly commonLabels?: Readonly<Record<string, string>>;
  /** A failed reconciliation is retried with a growing wait, and by default for ever. */
  readonly retry?: RetryOptions;
  /** At most `limit` reconciliations of one primary in each `period`. */
  readonly rateLimit?: { readonly limit: number; readonly period: Duration };
  /** The longest time between two reconciliations of a primary. 10 hours unless given; 0 is never. */
  readonly resync?: Duration;
  /** How many primaries are reconciled at once. 16 unless given. */
  readonly concurrency?: number;
  /** Aborts `context.signal` and reports the reconciliation. 10 minutes unless given; 0 is never. */
  readonly timeout?: Duration;
  /** Runs dependents at once, except where `dependsOn` orders them. */
  readonly parallel?: boolean;
  /** Deletes dependents last first, behind a finalizer, instead of leaving them to the garbage collector. */
  readonly orderedCleanup?: boolean;
  /** False keeps all primaries of its kind on the leader under sharding, for code that must see every one. */
  readonly sharded?: boolean;
}

/** What `@ControllerConfiguration` takes. */
export interface ControllerDeclaration<P extends KubernetesObject> extends ControllerOptions<P> {
  /** The kind of its primaries. */
  readonly resource: ResourceType<P>;
  /** The key in configuration, logs and metrics. Unless given: the class's name, less `Reconciler`, in lower case. */
  readonly name?: string;
  /** What the generated role must allow besides: requests made by hand, and `patchResource`. */
  readonly permissions?: readonly Permission[];
}

export interface WorkflowOptions<P, Value> {
  /** The key in configuration and status messages. Unless given: the class's name in kebab case. */
  readonly name?: string;
  /** Earlier dependents that must have succeeded, and be ready, first. */
  readonly dependsOn?: readonly (Class<AnyDependent> | string)[];
  /** Until this holds, `Ready` is False and those that depend on it wait. A `waitingFor` text says why it does not. */
  readonly readyWhen?: (
    value: NonNullable<Value>,
    primary: P,
    context: Context,
  ) => Awaitable<boolean | { waitingFor: string | undefined }>;
  /** While this is false the dependent is deleted, after those that depend on it. */
  readonly existsWhen?: (primary: P, context: Context) => Awaitable<boolean>;
}

export interface DeletionOptions<P, Value> {
  /** Says when it counts as deleted, given what is left. Unless given: when nothing is. Implies a finalizer. */
  readonly deletedWhen?: (remaining: Value, primary: P, context: Context) => Awaitable<boolean>;
}

export interface SourceOptions {
  /** Skips the dependent while its CRD is absent. */
  readonly optional?: boolean;
  /** Where its objects are. The controller's namespaces unless given. */
  readonly namespaces?: Namespaces;
  /** Narrows the watch on its objects. */
  readonly labelSelector?: LabelSelector;
}

export interface WriteOptions<P extends KubernetesObject, R extends KubernetesObject> {
  /** In place of the default matcher. `dry-run` asks the server, at the cost of one request per run. */
  readonly matcher?: Class<Matcher<R, P>> | 'dry-run';
  /** What third parties may change. */
  readonly keep?: readonly KeepRule<R>[];
  /** Takes over an existing object that has no other controller. */
  readonly adopt?: boolean;
  /** Creates the object when it is absent, and never updates it. */
  readonly createOnly?: boolean;
  /** Deletes and creates the object when a change is refused as immutable. */
  readonly recreate?: boolean;
}

export interface WorkloadOptions {
  /** Earlier dependents whose content the Pods read. When it changes, so does the Pod template. */
  readonly restartOn?: readonly (Class<AnyDependent> | string)[];
  /**
   * Deletes and creates the object when a change is refused as immutable. With `keepChildren` its Pods stay, and a
   * StatefulSet's claims first grow to the size of their template.
   */
  readonly recreate?: boolean | { readonly keepChildren: boolean };
}

export interface OnceOptions<P> {
  /** Creates the object until it has finished once, and then never again. With a function: once for each new value. */
  readonly once?: boolean | ((primary: P) => string | number | undefined);
}

export interface OwnedOptions<R extends KubernetesObject> {
  /** Never deletes the object, not even with its primary. */
  readonly keepOnDeletion?: boolean;
  /** More primaries to reconcile when an object changes, besides its owner. */
  readonly toPrimaries?: Class<SecondaryToPrimaryMapper<R>> | SecondaryToPrimaryMapper<R>['toPrimaries'];
}

export interface ReadOptions<P extends KubernetesObject, R extends KubernetesObject> {
  /** Which primaries an object belongs to. With no mapper at all: its owners. */
  readonly toPrimaries?: Class<SecondaryToPrimaryMapper<R>> | SecondaryToPrimaryMapper<R>['toPrimaries'];
  /** Which objects a primary reads. */
  readonly toSecondaries?: Class<PrimaryToSecondaryMapper<P>> | PrimaryToSecondaryMapper<P>['toSecondaries'];
  /** Narrows the watch by fields that the server offers for the kind, as in `type=kubernetes.io/tls`. */
  readonly fieldSelector?: string;
  /** False drops an event. The cache is still updated, and deletions are never dropped. */
  readonly filter?: (secondary: R, previous: R | undefined) => boolean;
  /** Saves memory: caches metadata only, or metadata and the fields that the function picks. */
  readonly cache?: 'metadata' | ((secondary: R) => Partial<R>);
}

export interface RequiredOptions {
  /** Until each reference finds an object, `Ready` is False and names the missing ones, and its readers wait. */
  readonly required?: boolean;
}

export interface PollOptions {
  /** How often the outside system is checked for changes. Never unless given. */
  readonly poll?: Duration;
  /** The most polls in flight at once. 8 unless given. */
  readonly pollConcurrency?: number;
}

/** The options of `@Watch`. */
export type WatchOptions<P extends KubernetesObject, R extends KubernetesObject> = SourceOptions &
  ReadOptions<P, R> & {
    /** The key in configuration. The kind's plural unless given. */
    readonly name?: string;
  };

export type PrimaryOf<D> = D extends DependentOf<infer P extends KubernetesObject, unknown> ? P : never;

type KindOf<D> = D extends { resource: ResourceType<infer R extends KubernetesObject> }
  ? R
  : D extends { isKeptOnDeletion: unknown }
    ? KubernetesObject
    : never;

/** A shared dependent takes no conditions: another owner's reconciliation would write this owner's part anyway. */
type Unconditional = { readonly dependsOn?: never; readonly existsWhen?: never };

type BundleOptions<P extends KubernetesObject> = Pick<SourceOptions, 'namespaces'> &
  Omit<WriteOptions<P, KubernetesObject>, 'keep'>;

type RoleOptions<D extends AnyDependent, P extends KubernetesObject> = D extends {
  resource: ResourceType<infer R extends KubernetesObject>;
}
  ? SourceOptions &
      (D extends { desired: unknown }
        ? Omit<WriteOptions<P, R>, 'keep' | 'recreate'> &
            WorkloadOptions &
            (ValueOf<D> extends readonly unknown[] ? unknown : OnceOptions<P>) &
            OwnedOptions<R> &
            DeletionOptions<P, ValueOf<D>>
        : D extends { contribute: unknown }
          ? Omit<WriteOptions<KubernetesObject, R>, 'keep'> & PollOptions & Unconditional
          : ReadOptions<P, R> & RequiredOptions)
  : (D extends { isKeptOnDeletion: unknown } ? BundleOptions<P> : PollOptions) &
      DeletionOptions<P, ValueOf<D>> &
      Pick<OwnedOptions<never>, 'keepOnDeletion'>;

/** The options of `@Dependent`. Which ones exist follows from the class that the dependent extends. */
export type DependentOptions<C extends Class<AnyDependent>> = WorkflowOptions<
  PrimaryOf<InstanceType<C>>,
  ValueOf<InstanceType<C>>
> &
  RoleOptions<InstanceType<C>, PrimaryOf<InstanceType<C>>> & {
    // Outside RoleOptions, since a call of keep.items cannot infer its kind through a conditional type.
    /** What third parties may change, in a dependent that is written. */
    readonly keep?: readonly KeepRule<KindOf<InstanceType<C>>>[];
    /** Values for the settings that its constructor takes. */
    readonly settings?: SettingsOf<C>;
  };
