import type { KubernetesObject, ObjectKey } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';

export type WriteOutcome =
  | { readonly stored: KubernetesObject; readonly removedUid?: never }
  | { readonly removedUid: string; readonly stored?: never };

/** Called once when a write ends: with what it did, or with nothing if that is unknown. */
export type EndWrite = (outcome?: WriteOutcome) => void;

/** How the caches learn of writes before the watches bring them. */
export interface WriteObserver {
  /** With a `writerId`, the stored object is handed over; without one it stays the caller's, and is copied. */
  beginWrite(type: ResourceType, key: ObjectKey, writerId: string | undefined): EndWrite;
}

/** A write that a preview sent as a dry run. `after` is absent for a deletion. */
export interface PreviewedWrite {
  readonly type: ResourceType;
  readonly key: ObjectKey;
  readonly subresource: string | undefined;
  readonly after: KubernetesObject | undefined;
}
