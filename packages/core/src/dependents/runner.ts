import type { Context, Outcome } from '../api/context.js';
import type { Origin } from '../cache/cache-view.js';
import type { Change } from '../cache/store.js';
import type { KubernetesObject } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { Knowable, Unknown } from '../support/unknown.js';
import type { Source } from './source.js';

/** One write to a dependent's object, for logs, metrics and `tender explain`. It holds no values. */
export interface Action {
  readonly dependent: string;
  readonly action: 'created' | 'updated' | 'deleted';
  /** Such as `ConfigMap default/home-html`. */
  readonly object: string;
  /** Set when the write repaired someone else's change. With no field, they had deleted the object. */
  readonly drift?: { readonly field: string | undefined; readonly manager: string | undefined } | undefined;
}

/** One reconciliation, as the dependents see it. */
export interface Run {
  readonly key: string;
  /** With its spec parsed. */
  readonly primary: KubernetesObject;
  /** As it was in the cache when the run began. */
  readonly unparsed: KubernetesObject;
  readonly context: Context;
  /** Marks this run's writes, so that their echoes do not trigger it. */
  readonly writerId: string;
  readonly signal: AbortSignal;
  /** Its writes are dry runs, for `tender plan`. */
  readonly isPreview: boolean;
  /** Set when what the run has read may lack an object, so that nothing is deleted for want of it. */
  readonly unknownInput: Unknown | undefined;
  /** Sets `unknownInput`, unless the primary is being deleted: its dependents then go whatever it reads. */
  noteUnknownInput(unknown: Unknown): void;
  /** What each owned dependent that has been reconciled in this run wants of each of its kinds, by its mark. */
  readonly desired: Map<
    string,
    readonly { readonly type: ResourceType; readonly objects: readonly { readonly key: string }[] }[]
  >;
  /** Unlike the signal's own method, it first looks whether the lease has expired. */
  throwIfAborted(): void;
  /** Stores the controller's finalizer, unless it is there. */
  requireFinalizer(): Promise<void>;
  /** The primary as last seen or written. With `fresh`, as the server has it now. */
  storedPrimary(fresh?: boolean): Promise<KubernetesObject>;
  /** Changes one of the primary's annotations. Nothing removes it. */
  annotate(name: string, change: (value: string | undefined) => string | undefined): Promise<void>;
  /** Asks for another run after this time at the latest. */
  wakeAfter(milliseconds: number): void;
  /** Keeps a Secret's values out of this run's logs, events and status. */
  conceal(secret: object): void;
  record(action: Action): void;
}

export interface Step {
  readonly outcome: Outcome;
  /** What `context.get` gives. */
  readonly value: Knowable<unknown>;
  /** Set while it is not done, with what it waits for. */
  readonly waiting?: string | undefined;
  readonly error?: Error | undefined;
}

/** Carries out one dependent for all of a controller's primaries. Its role's descriptor creates it. */
export interface Runner {
  /** One cache for each of its kinds. The controller fills them, and reports their problems. */
  readonly sources: readonly Source[];
  readonly hooks: RunnerHooks;
  reconcile(run: Run): Promise<Step>;
  /** Starts or continues the deletion. `waiting` is set while something is left. */
  remove(run: Run, isCleanup: boolean): Promise<Step>;
  /** Its value, with no write. It throws, or gives an Unknown, if it cannot see all of it. */
  observe(run: Run): Promise<Knowable<unknown>>;
}

/** The events that a runner may subscribe to. `render` calls none, since it creates no real runner. */
export interface RunnerHooks {
  /** Before any dependent of the run is reconciled. */
  beforeDependents?(run: Run): void;
  /** After all the dependents of the run are reconciled and ready. */
  afterAllReady?(run: Run): Promise<void>;
  /** On every change in the cache of primaries, on a standby too. */
  onPrimaryChange?(change: Change, origin: Origin): void;
  /** The primary is gone, paused, or no longer ours. */
  forget?(key: string): void;
  /** This process may now work in the background, such as by polling, until the signal aborts. */
  lead?(signal: AbortSignal): void;
  /** Resolves when no background work is in progress. */
  idle?(): Promise<void>;
}
