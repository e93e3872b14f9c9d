import { isPaused } from '../apply/marks.js';
import type { ControllerSpec } from '../spec/specs.js';
import type { KubernetesObject } from '../resource/object.js';
import { isHeldBy } from './finalizers.js';
import { keepsConditions } from './run/status-writer.js';
import { isOnlyNewVerdict } from './status.js';

export interface PrimaryEvent {
  readonly reason: string;
  /** Whether the user's filter may drop it. */
  readonly isFilterable: boolean;
}

/** Why a change to a primary calls for a reconciliation, if it does. `isOwn` says that its own run wrote it. */
export function primaryEvent(
  previous: KubernetesObject | undefined,
  current: KubernetesObject,
  controller: ControllerSpec,
  isOwn: boolean,
): PrimaryEvent | undefined {
  const now = current.metadata;
  const before = previous?.metadata;
  if (now.deletionTimestamp && (!before?.deletionTimestamp || before.uid !== now.uid))
    return always('it is being deleted');
  if (!previous || before?.uid !== now.uid) return { reason: 'it was created', isFilterable: true };
  if (isPaused(previous) !== isPaused(current)) return always(isPaused(current) ? 'it was paused' : 'it was unpaused');
  if (before.generation !== now.generation)
    return { reason: `its generation became ${now.generation}`, isFilterable: true };
  if (isOwn) return undefined;
  // `kubectl replace` drops finalizers, and the next deletion would then leak.
  if (isHeldBy(controller, previous) && !isHeldBy(controller, current)) return always('its finalizer was removed');
  if (controller.generationAware && isToldByGeneration(current)) return undefined;
  if (keepsConditions(controller.resource) && isOnlyNewVerdict(previous, current)) return undefined;
  return { reason: 'it changed', isFilterable: true };
}

/** Pods have had a generation since Kubernetes 1.33, but their spec hardly changes: their news is in the status. */
function isToldByGeneration({ apiVersion, kind, metadata }: KubernetesObject): boolean {
  return metadata.generation !== undefined && !(apiVersion === 'v1' && kind === 'Pod');
}

function always(reason: string): PrimaryEvent {
  return { reason, isFilterable: false };
}
