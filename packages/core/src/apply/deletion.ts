import { type FieldOwner, fieldOwnersOf } from '../cache/compact.js';
import type { ServerClient } from '../client/server-client.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import { RecentMap } from '../support/recent-map.js';
import type { Unknown } from '../support/unknown.js';
import type { Logger } from '../telemetry/logger.js';
import { DEPENDENT_ANNOTATION } from './marks.js';

/** On whose behalf a write is made. */
export interface Caller {
  readonly writerId: string;
  readonly signal?: AbortSignal | undefined;
  /** Set when something that the caller has read may lack an object. Nothing is deleted on such a basis. */
  readonly unknownInput?: Unknown | undefined;
}

const MOST_REMEMBERED = 10_000;

/**
 * Whether this field manager put our mark on this very object. Marks travel with copies and backups, but
 * the server gives all fields of a new object to its creator, so a copy does not pass.
 */
export function isWrittenBy(manager: string, object: KubernetesObject): boolean {
  return fieldOwnersOf(object).some((owner) => owner.manager === manager && holdsMark(owner));
}

/** We mark an object by an apply, or by a patch of its metadata. An update of more is a copy made with the client. */
function holdsMark({ isApply, fields }: FieldOwner): boolean {
  if (!fields['f:metadata']?.['f:annotations']?.[`f:${DEPENDENT_ANNOTATION}`]) return false;
  return isApply || Object.keys(fields).length === 1;
}

/** Every deletion by a dependent passes through here, in the cluster or outside it. */
export class DeletionGate {
  /** The uids of the objects that were left alone, so that each is logged once. */
  readonly #reported = new RecentMap<true>(MOST_REMEMBERED);

  constructor(
    private readonly client: ServerClient,
    private readonly manager: string,
    private readonly log: Logger,
  ) {}

  /** Deletes this version of the object. Gives false, and leaves it, unless we wrote it. Throws on an unknown input. */
  async deleteObject(
    type: ResourceType,
    object: KubernetesObject,
    caller: Caller,
    propagation?: 'Orphan',
  ): Promise<boolean> {
    if (!isWrittenBy(this.manager, object)) {
      this.leaveAlone(object, "it carries this operator's marks, but this operator did not write it");
      return false;
    }
    requireKnownInputs(caller);
    const { metadata } = object;
    const preconditions = { uid: metadata.uid, resourceVersion: metadata.resourceVersion };
    await this.client.delete(type, metadata, {
      writerId: caller.writerId,
      signal: caller.signal,
      preconditions,
      propagation,
    });
    return true;
  }

  /** Calls an outside system's `delete`, unless the lease is lost or this is a preview. Throws on an unknown input. */
  async deleteOutside(remove: () => Promise<void>, caller: Caller): Promise<void> {
    requireKnownInputs(caller);
    caller.signal?.throwIfAborted();
    this.client.assertMayWrite(caller.writerId);
    if (!this.client.isPreview) await remove();
  }

  /** Logs, once for each object, why it is not deleted. */
  leaveAlone({ kind, metadata }: KubernetesObject, reason: string): void {
    if (this.#reported.get(metadata.uid)) return;
    this.#reported.set(metadata.uid, true);
    this.log.warn(`${kind} ${keyOf(metadata)} is left alone: ${reason}. Delete it by hand if it is not needed.`);
  }
}

export function requireKnownInputs({ unknownInput }: Caller): void {
  if (unknownInput) throw new Error(`nothing is deleted while ${unknownInput.reason}`);
}
