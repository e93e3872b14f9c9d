import { hasCode } from '../transport/errors.js';
import type { FieldRequirement } from '../resource/field-selector.js';
import type { Requirement } from '../resource/label-selector.js';
import type { KubernetesObject } from '../resource/object.js';
import { qualifiedName, type ResourceType } from '../resource/resource-type.js';
import { messageOf } from '../support/errors.js';

/** `managed` also remembers who owns each field, for the matcher. A function picks what to keep beside metadata. */
export type Detail = 'managed' | 'full' | 'metadata' | ((object: KubernetesObject) => Partial<KubernetesObject>);

/** What one informer holds. */
export interface Selection {
  readonly type: ResourceType;
  /** Absent for all namespaces, and for cluster-scoped kinds. */
  readonly namespace: string | undefined;
  readonly selector: readonly Requirement[];
  readonly fields?: readonly FieldRequirement[];
  readonly detail: Detail;
  readonly share?: Share | undefined;
}

/** The part of a kind's objects that this replica needs. It changes as work moves between replicas. */
export interface Share {
  readonly listeners: Set<ShareListener>;
  /** Keeps most of the other objects from being sent. Absent if the server cannot tell them apart. */
  requirements?(): readonly Requirement[];
  admits(object: KubernetesObject): boolean;
}

/** What a share has gained, where the server can select it. */
export interface AddedPart {
  /** They may select more. */
  readonly requirements: readonly Requirement[];
  /** Whether the object is one that the watch has left out so far. */
  readonly covers: (object: KubernetesObject) => boolean;
}

/** Resolves when the cache has all gained objects, or has been marked as failed. */
export type ListRest = () => Promise<void>;

export interface ShareListener {
  /** Resolves when the added objects have been listed, or the cache has been marked as failed. */
  listAgain(added: AddedPart): Promise<void>;
  /** For a share with no requirements. Resolves when those of the objects that await a run are cached. */
  onKeysGained(covers: (key: string) => boolean): Promise<ListRest | undefined>;
  onShareShrunk(): void;
}

export function describeScope({ type, namespace }: Selection): string {
  if (type.scope === 'Cluster') return qualifiedName(type);
  return `${qualifiedName(type)} in ${namespace ? `namespace ${namespace}` : 'all namespaces'}`;
}

export function describeProblem(selection: Selection, verb: string, error: unknown): string {
  const { type, namespace } = selection;
  if (hasCode(error, 404)) {
    return `The server does not serve ${qualifiedName(type)} in version ${type.version}. Install its CRD; no restart is needed.`;
  }
  if (!hasCode(error, 403)) return `Cannot watch ${describeScope(selection)}: ${messageOf(error)}`;
  const role = namespace ? 'Role' : 'ClusterRole';
  return `Forbidden to ${verb} ${describeScope(selection)}. Grant list and watch on it in a ${role}; no restart is needed.`;
}
