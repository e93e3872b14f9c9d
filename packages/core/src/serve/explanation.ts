import { conditionsIn } from '../controller/status.js';
import { isPausedFor } from '../dependents/pause.js';
import type { Controller } from '../controller/controller.js';
import type { RunRecord } from '../controller/history.js';
import type { Placement } from '../leadership/work-claim.js';
import { isDefined } from '../resource/define-resource.js';
import { type Condition, keyOf, type ObjectKey } from '../resource/object.js';
import { qualifiedName, type ResourceType } from '../resource/resource-type.js';

/** What one controller knows of one primary. */
export interface Explanation {
  readonly controller: string;
  readonly kind: string;
  /** `namespace/name`, or `name`. */
  readonly resource: string;
  /** Whether it is in the controller's cache now. */
  readonly isWatched: boolean;
  readonly isPaused: boolean;
  /** False on a standby, which has no history. */
  readonly isLeader: boolean;
  /** Under sharding: which replica reconciles it, and whether that is this one. */
  readonly placement?: (Placement & { readonly isHere: boolean }) | undefined;
  /** Set while this replica has taken it over, and waits for a list of the primaries. */
  readonly isListing?: boolean | undefined;
  readonly conditions: readonly Condition[];
  /** What is wrong with the controller's watches, or with the primary's finalizers. */
  readonly problems: readonly string[];
  /** Oldest first. */
  readonly runs: readonly RunRecord[];
}

/** Takes the names that kubectl takes: the kind, the plural, a short name, or one of them with the group. */
export function isNamed(type: ResourceType, name: string): boolean {
  const names = [type.kind, type.plural, ...(isDefined(type) ? (type.definition.shortNames ?? []) : [])].map((known) =>
    known.toLowerCase(),
  );
  return names.some((known) => [known, `${known}.${type.group}`].includes(name.toLowerCase()));
}

export function explain(controller: Controller, { name, namespace }: ObjectKey, isLeader: boolean): Explanation {
  const type = controller.spec.resource;
  const resource = keyOf({ name, namespace: type.scope === 'Namespaced' ? namespace : undefined });
  const primary = controller.primaries.get(resource);
  const placement = controller.claim.placementOf(resource);
  const isListing = controller.willRun(resource) || controller.mayBeUnlisted(resource);
  const isHere = controller.mayRun(resource) && !isListing;

  return {
    controller: controller.spec.name,
    kind: qualifiedName(type),
    resource,
    isWatched: primary !== undefined,
    isPaused: primary !== undefined && isPausedFor(controller.spec, primary),
    isLeader,
    ...(placement && { placement: { ...placement, isHere } }),
    ...(isListing && { isListing }),
    conditions: primary ? conditionsIn(primary) : [],
    problems: [...new Set(controller.problems()), ...(primary ? controller.unclaimedFinalizers(primary) : [])],
    // A former holder's runs would pass for the latest.
    runs: placement && !isHere ? [] : controller.history.of(resource),
  };
}
