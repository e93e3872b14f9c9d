import type { Share } from '../cache/selection.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { Component } from '../support/component.js';

/** Some keys of primaries, given as a test, since it covers primaries that do not exist yet. */
export type KeySet = (key: string) => boolean;
export const ALL_KEYS: KeySet = () => true;

/** It is told after the claim has changed, so `holds` gives the new answer. */
export interface ClaimListener {
  onGained(keys: KeySet): void;
  /** Another replica may hold them already, so their runs must be aborted. */
  onLost(keys: KeySet, why: string): void;
  /** Resolves when the runs of these keys that are in progress have returned. A handover waits for it. */
  runsEnded?(keys: KeySet): Promise<void>;
  /** The keys with work that only this replica knows of. They are not handed over while it runs. */
  keysToKeep?(): readonly string[];
  /** Another replica has passed on a trigger, for primaries of the kind with this qualified name. */
  onForwarded?(kind: string, keys: string | KeySet): void;
}

/** Where a primary is reconciled, under sharding. */
export interface Placement {
  /** Absent if its kind stays on the leader. */
  readonly bucket: number | undefined;
  /** The replica's host name, which is its Pod's name, then `_` and a random part. Absent while nobody holds it. */
  readonly holder: string | undefined;
  /** Why this replica takes no part, or cannot run it yet. */
  readonly waiting: string | undefined;
}

/** This replica's right to work on the primaries of one kind, by their key. No two replicas hold a key at once. */
export interface WorkClaim {
  readonly listeners: Set<ClaimListener>;
  /** Set if the replica need cache only some of the primaries, and of the objects that they own. */
  readonly shares?: { readonly primaries: Share; readonly dependents: Share } | undefined;
  holdsAny(): boolean;
  /** Whether a run of this primary may start here. */
  holds(key: string): boolean;
  /** Whether the key is being handed over: no run starts, but those in progress may write. */
  isFinishing?(key: string): boolean;
  /** Whether this replica has gained the key, and its caches may not have the primary yet. */
  isListing?(key: string): boolean;
  /** Reads the clocks, and calls `onLost` at once if the lease has expired. */
  noticeExpiry(): void;
  /** Throws unless a write for this primary may be sent at this instant. It notices an expiry too. */
  assertMayWrite(key: string): void;
  /** Passes a trigger on to the replica that holds the key, and says whether it could. */
  forward?(key: string): boolean;
  placementOf?(key: string): Placement;
}

/** All that this replica holds. */
export interface OperatorClaim extends Component {
  readonly isLeader: boolean;
  /** They gain and lose all keys with the leadership. */
  readonly listeners: Set<ClaimListener>;
  ofKind(kind: ResourceType): WorkClaim;
  /** Under sharding: whether so many replicas hold everything in even shares, and this one is at work on its own. */
  isBalancedAmong?(replicas: number): boolean;
  /** Throws unless a write that is for no one primary may be sent at this instant. */
  assertMayWrite(): void;
  /** Throws unless a write that only the leader may make can be sent at this instant. */
  assertMayWriteAsLeader(): void;
}
