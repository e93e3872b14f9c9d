import type { AnyDependent } from '../api/context.js';
import type { Reconciler } from '../api/reconciler.js';
import type { Matcher, PrimaryToSecondaryMapper, SecondaryToPrimaryMapper } from '../api/relations.js';
import type { KubernetesObject } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { ControllerSpec, DependentSpec } from './specs.js';

/** A dependent's spec together with what the container built for it. */
export interface WiredDependent {
  readonly spec: DependentSpec;
  /** Absent for a watch. */
  readonly instance: AnyDependent | undefined;
  /** The kinds that it reads or writes. An external dependent has none. */
  readonly kinds: readonly ResourceType[];
  /** Its kind, if its role has exactly one. */
  readonly resource?: ResourceType | undefined;
  /** Absent when the default matcher decides. Its methods are bound. */
  readonly matcher?: Matcher<KubernetesObject> | 'dry-run' | undefined;
  readonly toPrimaries?: SecondaryToPrimaryMapper<KubernetesObject>['toPrimaries'] | undefined;
  /** Also stands for a read-only dependent's `references`. */
  readonly toSecondaries?: PrimaryToSecondaryMapper<KubernetesObject>['toSecondaries'] | undefined;
}

/** For the roles that have exactly one kind. */
export const kindOf = ({ resource }: WiredDependent) => resource as ResourceType;

export interface WiredController {
  readonly spec: ControllerSpec;
  readonly reconciler: Reconciler<KubernetesObject>;
  /** In declared order. */
  readonly dependents: readonly WiredDependent[];
}
