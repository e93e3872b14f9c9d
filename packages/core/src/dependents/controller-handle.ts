import type { DeletionGate } from '../apply/deletion.js';
import type { CacheView } from '../cache/cache-view.js';
import type { Share } from '../cache/selection.js';
import type { Client } from '../client/client.js';
import type { Cluster } from '../cluster/cluster.js';
import type { KubernetesObject } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { ControllerSpec } from '../spec/specs.js';
import type { Redactor } from '../support/redactor.js';
import type { Logger } from '../telemetry/logger.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { TriggerReason } from './trigger-reason.js';

/** A controller, as its runners and its runs see it. */
export interface ControllerHandle {
  readonly spec: ControllerSpec;
  readonly operator: OperatorHandle;
  readonly cluster: Cluster;
  readonly primaries: CacheView;
  readonly log: Logger;
  /** Whether replicas divide its primaries, so that their objects are labelled with their bucket. */
  readonly isDivided: boolean;
  /** The part of those objects that this replica caches. */
  readonly ownedShare: Share | undefined;
  /** Whether this replica reconciles the primary now. */
  mayRun(key: string): boolean;
  /** Aborts the runs if the lease has expired. After a freeze, other code can run before the timer that does so. */
  noticeLeaseExpiry(): void;
  /** Queues a primary, unless `writerId` says that the change was its own. */
  trigger(key: string, reason: TriggerReason, writerId?: string): void;
}

/** Stands around each `apply` and `delete` of an external dependent, so that the test kit sees what no proxy does. */
export type OutsideWriteHook = (description: string, write: () => unknown) => unknown;

/** What all the controllers of one operator have in common. */
export interface OperatorHandle {
  /** Also its field manager. */
  readonly name: string;
  readonly metrics: Metrics;
  readonly redactor: Redactor;
  readonly deletions: DeletionGate;
  readonly aroundOutsideWrite: OutsideWriteHook | undefined;
  /** The Client that users inject, which they may have replaced. */
  readonly userClient: Client;
  readonly isDivided: (kind: ResourceType) => boolean;
  /** Whether a dependent of this operator, in any controller, puts this mark on its objects, or on those of this kind. */
  readonly isDeclared: (mark: string, kind?: Pick<KubernetesObject, 'apiVersion' | 'kind'>) => boolean;
}
