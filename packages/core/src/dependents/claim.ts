import { annotatedOwners, markOf, ownersOf } from '../apply/marks.js';
import { isMadeBy } from '../apply/ownership.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import type { Host } from './runner.js';

export interface Claimant {
  readonly host: Host;
  readonly mark: string;
  readonly adopt: boolean;
}

/** Throws unless the primary may write this existing object. Gives a reason if it must wait first. */
export function claimAlone(live: KubernetesObject, primary: KubernetesObject, claimant: Claimant): string | undefined {
  const { host, mark } = claimant;
  const owners = ownersOf(live, host.controller.resource);
  const controller = live.metadata.ownerReferences?.find((reference) => reference.controller);
  const isOwn = owners.some(({ uid }) => uid === primary.metadata.uid);
  if (isMadeBy(host.operator, live)) {
    refuseOtherDependent(live, claimant);
    if (isOwn) return undefined;
    const predecessor = owners.find((owner) => keyOf(owner) === keyOf(primary.metadata));
    // Its content may be the old primary's, so it is left to the garbage collector.
    if (predecessor && predecessor.uid === controller?.uid) {
      return `${describe(live)} of an earlier ${primary.kind} of this name is not deleted yet`;
    }
    const other = controller ?? (predecessor ? undefined : annotatedOwners(live)[0]);
    if (other) throw new Error(`${describe(live)} belongs to ${other.kind} ${other.name}.`);
    if (markOf(live) === mark) return undefined;
  }
  refuseForeign(live, claimant, controller?.uid === primary.metadata.uid ? undefined : controller);
  return undefined;
}

/** Throws unless a shared dependent may write this existing object. */
export function claimShared(live: KubernetesObject, claimant: Claimant): void {
  if (isMadeBy(claimant.host.operator, live)) {
    refuseOtherDependent(live, claimant);
    if (markOf(live)?.startsWith('*/') ?? true) return;
  }
  refuseForeign(
    live,
    claimant,
    live.metadata.ownerReferences?.find((reference) => reference.controller),
  );
}

function refuseOtherDependent(live: KubernetesObject, { host, mark }: Claimant): void {
  const found = markOf(live);
  if (found === undefined || found === mark || !host.isDeclared(found)) return;
  throw new Error(`${describe(live)} belongs to the dependent "${found}". Give one of the two another name.`);
}

function refuseForeign(
  live: KubernetesObject,
  { adopt }: Claimant,
  controller: { kind: string; name: string } | undefined,
): void {
  if (controller)
    throw new Error(`${describe(live)} exists and is controlled by ${controller.kind} ${controller.name}.`);
  if (!adopt)
    throw new Error(
      `${describe(live)} exists and was not made by this operator. Delete it, or set "adopt" on the dependent.`,
    );
}

function describe({ kind, metadata }: KubernetesObject): string {
  return `${kind} ${keyOf(metadata)}`;
}
