import type { ObjectKey } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';

/** Inject this to ask for a reconciliation from a webhook, a queue or a timer of your own. */
export abstract class Triggers {
  /**
   * Queues the primary in each controller of its kind. False if none of them knows it.
   * Under sharding, a trigger for another replica's primary is passed on to that replica, and gives true.
   */
  abstract reconcile(kind: ResourceType, primary: ObjectKey, reason?: string): boolean;
}
