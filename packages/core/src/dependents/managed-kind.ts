import type { Caller } from '../apply/deletion.js';
import type { DesiredState } from '../apply/desired-state.js';
import { runsPods } from '../apply/kind-rules.js';
import { OPERATOR_LABEL } from '../apply/marks.js';
import { type Drift, ObjectWriter, type Plan } from '../apply/object-writer.js';
import type { Selection } from '../cache/selection.js';
import type { Change } from '../cache/store.js';
import type { ControllerSpec, DependentSpec } from '../spec/specs.js';
import type { WiredDependent } from '../spec/wired.js';
import { formatSelector, matchesSelector } from '../resource/label-selector.js';
import type { ResourceType } from '../resource/resource-type.js';
import { TerminalError } from '../support/errors.js';
import type { ControllerHandle } from './controller-handle.js';
import type { ItemResult } from './steps.js';
import type { Desired, KubernetesObject, ObjectKey } from '../resource/object.js';
import type { RolePermissions } from './role.js';

// What owned and shared dependents have in common.

export function managedSelection(
  type: ResourceType,
  { spec, toPrimaries }: WiredDependent,
  { operator, ownedShare }: ControllerHandle,
): Omit<Selection, 'namespace'> {
  const ours = { key: OPERATOR_LABEL, operator: 'In' as const, values: [operator.name] };
  // A mapper may lead from another replica's object to one of our primaries.
  const share = toPrimaries ? undefined : ownedShare;
  return { type, selector: [ours, ...spec.labelSelector], detail: 'managed', share };
}

export function objectWriterFor(
  type: ResourceType,
  { spec, matcher }: WiredDependent,
  { cluster: { client }, operator: { name: manager, deletions } }: ControllerHandle,
): ObjectWriter {
  return new ObjectWriter({ ...spec, type, client, deletions, manager, matcher });
}

/** Whether the object vanished through no deletion of ours, and none that was already under way. */
export const isDeletedByOthers = ({ previous, current, writerId }: Change) =>
  !current && writerId === undefined && !previous?.metadata.deletionTimestamp;

export function managedPermissions(wired: WiredDependent, controller: ControllerSpec): RolePermissions {
  const { keepOnDeletion, recreate } = wired.spec;
  // An apply is a patch, and is also checked as a create when the object is new.
  const verbs = ['get', 'list', 'watch', 'create', 'patch'] as const;
  const mayAddFinalizer = !keepOnDeletion && mayBeUnreferable(wired, controller);
  return {
    onKinds: keepOnDeletion && !recreate ? verbs : [...verbs, 'delete'],
    onPrimary: mayAddFinalizer ? ['get', 'patch'] : [],
  };
}

/** Whether an object may lie where no owner reference can name its primary. `desired` may name any watched namespace. */
function mayBeUnreferable({ spec, kinds }: WiredDependent, { resource, namespaces }: ControllerSpec): boolean {
  if (resource.scope === 'Cluster') return false;
  if (kinds.some(({ scope }) => scope === 'Cluster')) return true;
  const own = spec.namespaces ?? namespaces;
  return own === 'all' || namespaces === 'all' || new Set([...own, ...namespaces]).size > 1;
}

/** The desired object with its name and namespace filled in. */
export function placed(desired: Desired<KubernetesObject>, target: ObjectKey): Desired<KubernetesObject> {
  return { ...desired, metadata: { ...desired.metadata, ...target } };
}

/** The object's own labels win. */
export function withCommonLabels<T extends Pick<Desired<KubernetesObject>, 'metadata'>>(
  object: T,
  { commonLabels }: DependentSpec,
): T {
  if (!commonLabels) return object;
  return { ...object, metadata: { ...object.metadata, labels: { ...commonLabels, ...object.metadata?.labels } } };
}

/** An object that the watch cannot see could never be repaired or pruned. */
export function requireSelected({ metadata }: DesiredState, { labelSelector }: DependentSpec): void {
  if (labelSelector.length === 0 || matchesSelector(labelSelector, metadata.labels)) return;
  throw new TerminalError(
    `the labels of ${metadata.name} do not match this dependent's labelSelector, ${formatSelector(labelSelector)}.`,
  );
}

export async function carryOut(plan: Plan, subject: string, writer: ObjectWriter, caller: Caller): Promise<ItemResult> {
  const { drift, live } = plan;
  const written = await writer.write(plan, caller);
  if (written.action === 'deferred') return { subject, object: live, drift, fightDelay: written.delay };
  if (written.action === 'deleted') {
    const message = `${subject} was deleted to change an immutable field, and its Pods with it. It is made anew.`;
    const warning = live && runsPods(live) && !written.keptChildren ? { reason: 'Recreated', message } : undefined;
    return { subject, action: 'deleted', waiting: `${subject} is being made anew`, warning };
  }
  const { action, object, removed } = written;
  const theirs = removed.filter(({ manager }) => manager !== undefined);
  return { subject, action, object, drift: drift ?? theirs[0], warning: collisionWarning(subject, theirs) };
}

/** A default that nobody set is removed without a word, so only managers' fields come here. */
function collisionWarning(subject: string, removed: readonly Drift[]): ItemResult['warning'] {
  if (removed.length === 0) return undefined;
  const fields = removed.map(({ field, manager }) => `${field} of field manager "${manager}"`).join(', ');
  return {
    reason: 'Collision',
    message: `${subject} could not have its desired state beside ${fields}, which was removed.`,
  };
}
