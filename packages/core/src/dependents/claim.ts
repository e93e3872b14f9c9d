import { isWrittenBy } from '../apply/deletion.js';
import { ourFields } from '../apply/drift.js';
import { annotatedOwners, DEPENDENT_ANNOTATION, markOf, type Owner, ownersOf } from '../apply/marks.js';
import { holdsAnnotation, isMadeBy } from '../apply/ownership.js';
import { fieldOwnersOf } from '../cache/compact.js';
import { describeObject, keyOf, type KubernetesObject } from '../resource/object.js';
import { isOfType } from '../resource/resource-type.js';
import type { ControllerHandle } from './controller-handle.js';
import type { Run } from './runner.js';

export interface Claimant {
  readonly controller: ControllerHandle;
  readonly mark: string;
  readonly adopt: boolean;
}

/** What a primary may do about an existing object that one of its dependents names. */
export type Claim =
  /** `formerController` is the uid in a controller reference that must go first. */
  | { readonly action: 'write'; readonly formerController?: string | undefined }
  | { readonly action: 'wait'; readonly reason: string }
  | { readonly action: 'refuse'; readonly reason: string };

const WRITE: Claim = { action: 'write' };

export function claimAlone(live: KubernetesObject, run: Run, claimant: Claimant): Claim {
  const { controller, mark } = claimant;
  const { primary } = run;
  const controllerRef = live.metadata.ownerReferences?.find((reference) => reference.controller);
  const otherController = controllerRef?.uid === primary.metadata.uid ? undefined : controllerRef;
  const isOurs =
    isMadeBy(controller.operator.name, live) ||
    (controllerRef && !otherController && holdsOnlyMetadata(controller.operator.name, live));
  if (!isOurs) return verdict(foreignRefusal(live, claimant, otherController));
  if (controllerRef && !otherController && markOf(live) === mark) return WRITE;

  const owners = ownersOf(live, controller.spec.resource);
  const isOwn = owners.some(({ uid }) => uid === primary.metadata.uid);
  const ofOtherDependent = otherDependentRefusal(live, claimant);
  if (ofOtherDependent) return isOwn && isGivenUp(live, run) ? WRITE : verdict(ofOtherDependent);
  if (isOwn) return WRITE;

  const predecessor = owners.find((owner) => isPredecessor(owner, live, run, controller));
  if (predecessor && predecessor.uid === controllerRef?.uid) {
    // One that we did not write was restored, and the garbage collector is about to delete it.
    if (!isWrittenBy(controller.operator.name, live)) return { action: 'write', formerController: predecessor.uid };
    // Its content may be the old primary's, so it is left to the garbage collector.
    return {
      action: 'wait',
      reason: `${describeObject(live)} of an earlier ${primary.kind} of this name is not deleted yet`,
    };
  }
  const other = controllerRef ?? (predecessor ? undefined : annotatedOwners(live)[0]);
  if (other) return verdict(`${describeObject(live)} belongs to ${describeOwner(other, primary)}.`);
  return isOfThisController(live, controller) ? WRITE : verdict(foreignRefusal(live, claimant, undefined));
}

/** An object that we took back with `createOnly` shows only this, and our reference, once its marks are stripped. */
function holdsOnlyMetadata(operator: string, live: KubernetesObject): boolean {
  return fieldOwnersOf(live).some(
    ({ manager, fields }) => manager === operator && Object.keys(fields).join() === 'f:metadata',
  );
}

/** Whether the owner is an earlier self of the primary: of the same name, or restored with it from another namespace. */
function isPredecessor(
  owner: Owner,
  live: KubernetesObject,
  { primary: { metadata } }: Run,
  controller: ControllerHandle,
): boolean {
  if (owner.name !== metadata.name) return false;
  if (owner.namespace === metadata.namespace) return true;
  if (live.metadata.namespace !== metadata.namespace) return false;
  // A primary of the same name in another namespace may have written it, and keeps it as long as that may exist.
  const [informer] = controller.primaries.informers(owner.namespace);
  const seesAll = informer?.state === 'synced' && !controller.isDivided;
  const isOwnerGone = seesAll && !controller.primaries.get(keyOf(owner));
  return !isWrittenBy(controller.operator.name, live) || isOwnerGone;
}

/** Whether the dependent whose mark it carries has been reconciled in this run, and no longer names it. */
function isGivenUp(live: KubernetesObject, run: Run): boolean {
  const desired = run.desired.get(markOf(live) ?? '')?.find(({ type }) => isOfType(type, live));
  const key = keyOf(live.metadata);
  return desired !== undefined && !desired.objects.some((item) => item.key === key);
}

/** By its mark, which may be of a dependent that was renamed since, or by our field manager if that is lost too. */
function isOfThisController(live: KubernetesObject, { spec, operator }: ControllerHandle): boolean {
  const mark = markOf(live);
  return mark === undefined ? ourFields(live, operator.name) !== undefined : mark.startsWith(`${spec.name}/`);
}

/** Throws unless a shared dependent may write this existing object. */
export function claimShared(live: KubernetesObject, claimant: Claimant): void {
  const isOurs = isMadeBy(claimant.controller.operator.name, live);
  const controllerRef = live.metadata.ownerReferences?.find((reference) => reference.controller);
  let refusal = isOurs ? otherDependentRefusal(live, claimant) : undefined;
  const isShared =
    (markOf(live)?.startsWith('*/') ?? true) ||
    (!controllerRef && isMarkEdited(claimant.controller.operator.name, live));
  if (!isOurs || !isShared) refusal ??= foreignRefusal(live, claimant, controllerRef);
  if (refusal) throw new Error(refusal);
}

/** Whether someone has changed the mark on an object that we applied. */
function isMarkEdited(operator: string, live: KubernetesObject): boolean {
  return ourFields(live, operator) !== undefined && !holdsAnnotation(operator, live, DEPENDENT_ANNOTATION);
}

function otherDependentRefusal(live: KubernetesObject, { controller, mark }: Claimant): string | undefined {
  const found = markOf(live);
  if (found === undefined || found === mark || !controller.operator.isDeclared(found, live)) return undefined;
  return `${describeObject(live)} belongs to the dependent "${found}". Give one of the two another name.`;
}

function foreignRefusal(
  live: KubernetesObject,
  { adopt }: Claimant,
  controller: { kind: string; name: string } | undefined,
): string | undefined {
  if (controller) return `${describeObject(live)} exists and is controlled by ${controller.kind} ${controller.name}.`;
  if (adopt) return undefined;
  return `${describeObject(live)} exists and was not made by this operator. Delete it, or set "adopt" on the dependent.`;
}

function verdict(refusal: string | undefined): Claim {
  return refusal === undefined ? WRITE : { action: 'refuse', reason: refusal };
}

function describeOwner(owner: Pick<Owner, 'kind' | 'name' | 'namespace'>, primary: KubernetesObject): string {
  return `${owner.kind} ${owner.namespace === primary.metadata.namespace ? owner.name : keyOf(owner)}`;
}
