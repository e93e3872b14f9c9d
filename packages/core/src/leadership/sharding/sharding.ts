import { qualifiedName, type ResourceType } from '../../resource/resource-type.js';
import { ALL_BUCKETS, bucketOf, LEADER_BUCKET, withoutLeaderBucket } from '../../support/buckets.js';
import type { Metrics } from '../../telemetry/metrics.js';
import { NotLeaderError } from '../leader-election.js';
import type { ClaimListener, OperatorClaim, Placement, WorkClaim } from '../work-claim.js';
import { CachedBuckets } from './cached-buckets.js';
import { fairShare } from './fair-share.js';
import { Handovers } from './handovers.js';
import { Membership, type MembershipOptions } from './membership.js';
import { UNKNOWN_HOLDERS } from './protocol.js';
import type { ForwardedTrigger } from './table.js';

export interface ShardingOptions extends MembershipOptions {
  /** Of all primaries. */
  readonly kinds: readonly ResourceType[];
  readonly shutdownTimeout: number;
  readonly metrics: Metrics;
}

const DIVIDED_BUCKETS = withoutLeaderBucket(ALL_BUCKETS);
/** A namespace, a slash and a name. */
const LONGEST_KEY = 63 + 1 + 253;
const MOVING = 'Its bucket is moving to or from this replica. Ask again in a few seconds.';

/** The claim of a replica that shares the work: to the primaries in its buckets, and as the leader to undivided kinds. */
export class Sharding implements OperatorClaim {
  readonly #membership: Membership;
  readonly #cached: CachedBuckets;
  readonly #handovers: Handovers;
  #isStopped = false;
  #loggedCount = 0;

  constructor(private readonly options: ShardingOptions) {
    this.#cached = new CachedBuckets(options.kinds);
    this.#handovers = new Handovers(this.#cached, options.shutdownTimeout, {
      onHandedOver: (released, busy) => this.#endHandover(released, busy),
      onKept: (buckets) => this.#membership.protocol.retain(buckets),
    });
    this.#membership = new Membership(options, {
      onChange: () => this.#follow(),
      onTriggers: (triggers) => this.#deliver(triggers),
    });
    this.#addMetrics();
  }

  get listeners(): Set<ClaimListener> {
    return this.#handovers.leaderListeners;
  }

  get isLeader(): boolean {
    return this.#handovers.mayStart(LEADER_BUCKET);
  }

  ofKind(kind: ResourceType): WorkClaim {
    const name = qualifiedName(kind);
    const isDivided = !this.options.undivided.includes(name);
    const buckets = isDivided ? DIVIDED_BUCKETS : [LEADER_BUCKET];
    const bucketFor = (key: string) => (isDivided ? bucketOf(key) : LEADER_BUCKET);
    const handovers = this.#handovers;
    return {
      listeners: isDivided ? handovers.dividedListeners : handovers.leaderListeners,
      shares: isDivided ? this.#cached : undefined,
      holdsAny: () => buckets.some((bucket) => handovers.mayWrite(bucket)),
      holds: (key) => handovers.mayStart(bucketFor(key)),
      isFinishing: (key) => handovers.mayWrite(bucketFor(key)) && !handovers.mayStart(bucketFor(key)),
      isListing: (key) => this.#cached.isListing(bucketFor(key)),
      noticeExpiry: () => this.#membership.noticeExpiry(),
      assertMayWrite: (key) => this.#assertWritable(handovers.mayWrite(bucketFor(key))),
      forward: (key) => this.#forward({ kind: name, bucket: bucketFor(key), key }),
      placementOf: (key) => this.#placementOf(bucketFor(key)),
    };
  }

  isBalancedAmong(replicas: number): boolean {
    const { table, held } = this.#membership.protocol;
    const { rows } = table;
    const isEven = rows.every(
      ({ identity, buckets }) => withoutLeaderBucket(buckets).length === fairShare(identity, rows),
    );
    const isListed = rows.some(({ identity }) => identity === this.options.identity);
    const isReady = (bucket: number) => this.#handovers.mayStart(bucket) && !this.#cached.isListing(bucket);
    const isAtWork = isListed && held.size > 0 && [...held].every(isReady);
    return (
      rows.length === replicas && isEven && isAtWork && rows.some(({ buckets }) => buckets.includes(LEADER_BUCKET))
    );
  }

  assertMayWrite(): void {
    this.#assertWritable(ALL_BUCKETS.some((bucket) => this.#handovers.mayWrite(bucket)));
  }

  assertMayWriteAsLeader(): void {
    this.#assertWritable(this.#handovers.mayWrite(LEADER_BUCKET));
  }

  start(): void {
    this.#membership.start();
  }

  abandon(): void {
    this.#isStopped = true;
    this.#membership.abandon();
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#membership.leave();
  }

  problems(): string[] {
    return this.#membership.problem ? [this.#membership.problem] : [];
  }

  #assertWritable(isHeld: boolean): void {
    if (this.#isStopped) throw new Error('Not written: the operator has stopped.');
    if (isHeld && this.#membership.isRenewed) return;
    // The timer may not have fired yet, and code that catches the refusal should find its signal aborted.
    this.#membership.noticeExpiry();
    const { namespace, name } = this.options;
    throw new NotLeaderError(`Not written: this replica does not hold that work in the lease ${namespace}/${name}.`);
  }

  #follow(): void {
    if (this.#isStopped) return;
    const { held, surplus } = this.#membership.protocol;
    this.#handovers.follow(held, surplus);
    if (held.size === this.#loggedCount) return;
    this.#loggedCount = held.size;
    const { identity, log } = this.options;
    const share = `${withoutLeaderBucket(held).length} of ${DIVIDED_BUCKETS.length}`;
    log.info(`Holding ${share} buckets of primaries`, { identity, leader: held.has(LEADER_BUCKET) });
  }

  #endHandover(released: readonly number[], busy: readonly number[]): void {
    for (const bucket of busy)
      this.options.log.warn(`Bucket ${bucket} is not handed over: an aborted run goes on. Pass on context.signal.`);
    this.#membership.protocol.release(released);
    this.#membership.protocol.retain(busy);
    this.#membership.hurry();
  }

  #forward(trigger: Required<ForwardedTrigger>): boolean {
    if (this.#isStopped || this.#membership.waiting || trigger.key.length > LONGEST_KEY) return false;
    this.#membership.protocol.forward(trigger);
    this.#membership.hurry();
    return true;
  }

  #deliver(triggers: readonly ForwardedTrigger[]): void {
    for (const { kind, bucket, key } of triggers)
      this.#handovers.tell([bucket], (listener, keys) => listener.onForwarded?.(kind, key ?? keys));
  }

  #placementOf(bucket: number): Placement {
    const { protocol, waiting } = this.#membership;
    const row = protocol.table.rows.find(({ buckets }) => buckets.includes(bucket));
    const holder = waiting || row?.identity === UNKNOWN_HOLDERS ? undefined : row?.identity;
    const isMoving = holder === this.options.identity && !this.#handovers.mayStart(bucket);
    return { bucket: bucket === LEADER_BUCKET ? undefined : bucket, holder, waiting: isMoving ? MOVING : waiting };
  }

  #addMetrics(): void {
    const { metrics, name } = this.options;
    const held = metrics.gauge('tender_shard_buckets_held', 'Buckets of primaries that this replica works on.', []);
    const unheld = metrics.gauge('tender_shard_buckets_unheld', 'Buckets that the lease gives to no replica.', []);
    const replicas = metrics.gauge('tender_shard_replicas', 'Replicas that the lease lists.', []);
    metrics.onScrape(() => {
      const { isRenewed, protocol } = this.#membership;
      const rows = protocol.table.rows.filter(({ identity }) => identity !== UNKNOWN_HOLDERS);
      held.set(DIVIDED_BUCKETS.filter((bucket) => isRenewed && this.#handovers.mayWrite(bucket)).length);
      unheld.set(DIVIDED_BUCKETS.length - withoutLeaderBucket(rows.flatMap(({ buckets }) => buckets)).length);
      replicas.set(rows.length);
      metrics.leader.set({ name }, Number(isRenewed && this.isLeader));
    });
  }
}
