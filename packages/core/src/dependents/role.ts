import type { Permission } from '../api/options.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { RoleDeclaration } from '../spec/declarations.js';
import type { ControllerSpec, DependentSpec } from '../spec/specs.js';
import type { WiredController, WiredDependent } from '../spec/wired.js';
import type { Builder, Parts } from './builder.js';
import type { ControllerHandle } from './controller-handle.js';
import type { Run, Runner } from './runner.js';

/** All that the rest of Tender knows about one role, that is, one sort of dependent. roles.ts lists them. */
export interface Role extends RoleDeclaration {
  readonly requiredMethods: readonly string[];
  /** `plan` sees writes to the cluster as dry runs. Of those outside, it has only what the runner records. */
  readonly writes: 'nothing' | 'cluster' | 'outside';
  /** What `context.get` gives when the dependent has nothing. */
  readonly empty: unknown;
  /** Set if one object serves primaries of several controllers, so that its mark names no controller. */
  readonly spansControllers?: true;
  /** Set if each object is one primary's, and so can be found by its marks with no call of the user's code. */
  readonly ownsObjects?: true;
  /** Set if it may declare a kind whose CRD is missing, with no harm to the operator's readiness. */
  readonly mayLackCrds?: true;
  /** Set if a replica cannot do its part with only its own share of the primaries. */
  readonly underSharding?: 'readsAllPrimaries' | 'staysOnLeader';
  /** Takes its kinds, matcher and mappers from the user's classes. */
  wire(builder: Builder): Partial<Parts>;
  /** Mistakes that show only when all controllers are built. */
  checkWired?(controllers: readonly WiredController[]): string[];
  permissions(wired: WiredDependent, controller: ControllerSpec): RolePermissions;
  /** Whether every primary needs the finalizer. A runner may also add it later, with `run.requireFinalizer`. */
  needsFinalizer?(spec: DependentSpec): boolean;
  /** With `load`, only an operator that has such a dependent imports the runner. */
  readonly createRunner: CreateRunner | { load(): Promise<CreateRunner> };
  /** For `render`: asks the user's code what it wants, given what the test says exists. It must do no I/O. */
  desired?(wired: WiredDependent, run: Run, found: unknown): Promise<unknown>;
}

export type CreateRunner = (wired: WiredDependent, controller: ControllerHandle, shared: SharedByClass) => Runner;

/** What RBAC must allow for all that a role's runner can send. */
export interface RolePermissions {
  /** On each of the dependent's kinds. */
  readonly onKinds: Permission['verbs'];
  /** On other kinds, in the dependent's namespaces. */
  readonly onOtherKinds?: readonly { readonly type: ResourceType; readonly verbs: Permission['verbs'] }[];
  /** On the primary, beside list and watch. */
  readonly onPrimary: Permission['verbs'];
  /** Whether its objects get a controller reference, which sets blockOwnerDeletion. */
  readonly blocksOwnerDeletion?: boolean;
}

/** What the controllers of one operator have in common when they declare the same dependent class. */
export class SharedByClass {
  readonly #states = new Map<DependentSpec['class'], unknown>();

  /** The primaries of controllers that are switched off still have their parts in shared objects. */
  constructor(readonly switchedOff: readonly ControllerSpec[]) {}

  /** The state of the dependent's class. A class has one role, so only that role reads it. */
  of<T>(spec: DependentSpec, create: () => T): T {
    if (!this.#states.has(spec.class)) this.#states.set(spec.class, create());
    return this.#states.get(spec.class) as T;
  }
}
