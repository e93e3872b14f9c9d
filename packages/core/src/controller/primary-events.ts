import { isPaused } from '../apply/marks.js';
import type { KubernetesObject } from '../resource/object.js';

export interface PrimaryEvent {
  readonly reason: string;
  /** Whether the user's filter may drop it. */
  readonly isFilterable: boolean;
}

/** Why a change to a primary calls for a reconciliation, if it does. `isOwn` says that its own run wrote it. */
export function primaryEvent(
  previous: KubernetesObject | undefined,
  current: KubernetesObject,
  { generationAware, finalizer }: { readonly generationAware: boolean; readonly finalizer: string },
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
  if (before.finalizers?.includes(finalizer) && !now.finalizers?.includes(finalizer))
    return always('its finalizer was removed');
  return generationAware && now.generation !== undefined ? undefined : { reason: 'it changed', isFilterable: true };
}

function always(reason: string): PrimaryEvent {
  return { reason, isFilterable: false };
}
