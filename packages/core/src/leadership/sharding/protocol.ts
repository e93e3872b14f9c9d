import { longestElapsed, type Moment } from '../moment.js';
import { ALL_BUCKETS, LEADER_BUCKET, withoutLeaderBucket } from '../../support/buckets.js';
import { fairShare } from './fair-share.js';
import { mergeTriggers } from './forwarded-triggers.js';
import { type ForwardedTrigger, type Row, SHARED_HOLDER, type Table } from './table.js';

export interface ProtocolSettings {
  readonly identity: string;
  readonly undivided: readonly string[];
  readonly leaseDuration: number;
  readonly renewDeadline: number;
  readonly retryPeriod: number;
}

/** What a read of the Lease showed. */
export interface LeaseReading {
  /** Empty if the Lease is free. */
  readonly holder: string;
  readonly leaseDuration: number | undefined;
  /** Changes whenever the holder renews. */
  readonly fingerprint: string;
  readonly table: Table | 'absent' | 'garbled';
}

/** A table to write, on condition that the Lease is as it was last read. */
export interface Proposal {
  readonly table: Table;
  /** The buckets that it takes. */
  readonly taken: readonly number[];
  /** Our own triggers that it adds, and those for our buckets that it removes. */
  readonly sent: readonly ForwardedTrigger[];
  readonly received: readonly ForwardedTrigger[];
}

/** Why this replica takes no part. */
export type Obstacle = { readonly unshardedHolder: string } | { readonly otherUndivided: readonly string[] };

/** Stands in for whoever may hold buckets that a lost table listed. It never renews, so it expires as any row does. */
export const UNKNOWN_HOLDERS = '(unknown)';

/** A Lease that was edited by hand must not stop the work for good. */
const LONGEST_TRUSTED_LEASE = 300_000;

/**
 * One replica's part in dividing the buckets. It does no I/O and reads no clock.
 *
 * A replica holds a bucket for `renewDeadline` after it sent a write that listed the bucket in its row. Others remove
 * a row that they have seen unchanged for the longer `leaseDuration`. Every write is conditional, so these cannot
 * cross. Every write also renews the Lease, which keeps out replicas that run without sharding.
 */
export class ShardProtocol {
  /** What this replica may write for, until `timeLeft` is over. */
  readonly held = new Set<number>();
  /** Held buckets that are due to another replica. The caller ends their runs and then calls `release` or `retain`. */
  readonly surplus = new Set<number>();
  obstacle: Obstacle | undefined;
  /** As last read or written, or as it must be mended. */
  table: Table;
  #isDamaged = false;
  #hasSeenLease = false;
  #rival: { holder: string; fingerprint: string; expires: number } | undefined;
  #rowsSeen = new Map<string, { renewal: string; expires: number }>();
  #renewed: Moment | undefined;
  #outgoing: ForwardedTrigger[] = [];
  /** Those that could not be handed over. They are the last to be chosen, and in turn, until this replica is down to its share. */
  readonly #retained = new Set<number>();

  constructor(private readonly settings: ProtocolSettings) {
    this.table = { revision: 0, undivided: settings.undivided, rows: [], triggers: [] };
  }

  /** Milliseconds until this replica must stop writing. */
  timeLeft(now: Moment): number {
    return this.#renewed ? this.settings.renewDeadline - longestElapsed(this.#renewed, now) : 0;
  }

  /** Gives up every bucket if the last renewal is too old. */
  expire(now: Moment): void {
    if (this.timeLeft(now) <= 0) this.#dropAll();
  }

  release(buckets: Iterable<number>): void {
    for (const bucket of buckets) {
      this.held.delete(bucket);
      this.surplus.delete(bucket);
    }
  }

  /** Takes buckets out of the surplus, so that others are handed over in their place. */
  retain(buckets: Iterable<number>): void {
    for (const bucket of buckets) {
      this.surplus.delete(bucket);
      this.#retained.delete(bucket);
      this.#retained.add(bucket);
    }
  }

  forward(trigger: ForwardedTrigger): void {
    this.#outgoing.push(trigger);
    if (this.#outgoing.length > 10_000) this.#outgoing = mergeTriggers(this.#outgoing);
  }

  /** Takes in a read, at the time of its reply. Nothing means that there is no Lease. */
  observe(lease: LeaseReading | undefined, now: Moment): void {
    this.expire(now);
    if (lease) this.#observeHolder(lease, now);
    const table = lease?.table ?? 'absent';
    const wasNeverShared = lease && table === 'absent' && lease.holder !== SHARED_HOLDER && this.table.revision === 0;
    const isIntact = typeof table === 'object' && table.revision >= this.table.revision;
    if (isIntact) this.table = table;
    else if (!wasNeverShared && !this.#isDamaged) this.table = this.#mended(!lease && !this.#hasSeenLease);
    this.#isDamaged = !isIntact && !wasNeverShared;
    this.#hasSeenLease ||= lease !== undefined;
    this.#timeRows(now);
    this.obstacle = this.#findObstacle(now);
    const isTaken = ({ identity, buckets }: Row): boolean =>
      identity !== this.settings.identity &&
      identity !== UNKNOWN_HOLDERS &&
      buckets.some((each) => this.held.has(each));
    if (this.obstacle || this.table.rows.some(isTaken)) this.#dropAll();
  }

  /** The write that is due after the last read, if one is. It also marks the surplus. */
  propose(now: Moment): Proposal | undefined {
    this.expire(now);
    if (this.obstacle) return undefined;
    const { identity, leaseDuration, retryPeriod } = this.settings;
    const listed = this.table.rows.find((row) => row.identity === identity)?.buckets;
    const others = this.#otherRows(now);
    const taken = this.#balance(others, listed ?? []);
    const received = this.table.triggers.filter(({ bucket }) => this.held.has(bucket) && !this.surplus.has(bucket));
    const buckets = [...this.held, ...taken];
    const isRenewalDue = !this.#renewed || longestElapsed(this.#renewed, now) >= retryPeriod * 0.75;
    const isChanged = listed?.length !== buckets.length || others.length + 1 !== this.table.rows.length;
    const hasNews = taken.length + received.length + this.#outgoing.length > 0;
    if (!isRenewalDue && !isChanged && !hasNews && !this.#isDamaged) return undefined;
    const own = { identity, renewal: String(this.table.revision + 1), leaseDuration, buckets };
    return this.#proposal([...others, own], taken, received);
  }

  /** Gives up every bucket, whose runs must have ended, and gives the write that removes our row and adds our triggers. */
  proposeLeaving(now: Moment): Proposal | undefined {
    this.#dropAll();
    const isListed = this.table.rows.some((row) => row.identity === this.settings.identity);
    const isDue = isListed || this.#outgoing.length > 0;
    return isDue && !this.obstacle ? this.#proposal(this.#otherRows(now), [], []) : undefined;
  }

  /** The server has stored the proposal, which was sent at `sent`. */
  confirm(proposal: Proposal, sent: Moment, now: Moment): void {
    this.expire(now);
    this.table = proposal.table;
    this.#isDamaged = false;
    this.#hasSeenLease = true;
    this.#rival = undefined;
    this.#timeRows(now);
    const delivered = new Set(proposal.sent);
    this.#outgoing = this.#outgoing.filter((trigger) => !delivered.has(trigger));
    const listed = this.table.rows.find((row) => row.identity === this.settings.identity)?.buckets ?? [];
    for (const bucket of this.#renewed ? proposal.taken : listed) this.held.add(bucket);
    this.#renewed = sent;
    this.expire(now);
  }

  /** When a row or a rival next expires, on the monotonic clock. */
  nextExpiry(now: Moment): number {
    const times = [...this.#rowsSeen.values(), this.#rival].map((each) => each?.expires ?? Infinity);
    return Math.min(...times.filter((time) => time > now.monotonic));
  }

  #dropAll(): void {
    this.held.clear();
    this.surplus.clear();
    this.#renewed = undefined;
  }

  #observeHolder({ holder, fingerprint, leaseDuration }: LeaseReading, now: Moment): void {
    if (holder === '' || holder === SHARED_HOLDER) this.#rival = undefined;
    else if (fingerprint !== this.#rival?.fingerprint) {
      const duration = Math.min(leaseDuration ?? 0, LONGEST_TRUSTED_LEASE);
      this.#rival = { holder, fingerprint, expires: now.monotonic + Math.max(duration, this.settings.leaseDuration) };
    }
  }

  /** A table in which no bucket is free until those that may hold one have spoken up or expired. */
  #mended(isFirstStart: boolean): Table {
    const { identity, retryPeriod, leaseDuration, undivided } = this.settings;
    const longest = Math.max(leaseDuration, ...this.table.rows.map((row) => row.leaseDuration));
    const revision = this.table.revision + 1;
    // With no Lease there is most likely no other replica, so only those that are running get time to object.
    const wait = isFirstStart ? retryPeriod * 1.5 : longest;
    const renewal = `${revision} by ${identity}`;
    const unknown = { identity: UNKNOWN_HOLDERS, renewal, leaseDuration: wait, buckets: ALL_BUCKETS };
    return { revision, undivided, rows: [unknown], triggers: this.table.triggers };
  }

  #timeRows(now: Moment): void {
    const before = this.#rowsSeen;
    this.#rowsSeen = new Map();
    for (const { identity, renewal, leaseDuration } of this.table.rows) {
      const seen = before.get(identity);
      const isSilent = seen?.renewal === renewal && !this.#isDamaged;
      this.#rowsSeen.set(identity, isSilent ? seen : { renewal, expires: now.monotonic + leaseDuration });
    }
  }

  #findObstacle(now: Moment): Obstacle | undefined {
    if (this.#rival && now.monotonic < this.#rival.expires) return { unshardedHolder: this.#rival.holder };
    const agrees = this.table.undivided.join() === this.settings.undivided.join();
    return agrees || this.#otherRows(now).length === 0 ? undefined : { otherUndivided: this.table.undivided };
  }

  /** The rows of others that have not expired. What we hold ourselves is no longer unknown. */
  #otherRows(now: Moment): Row[] {
    return this.table.rows
      .filter(({ identity }) => identity !== this.settings.identity)
      .filter(({ identity }) => now.monotonic < (this.#rowsSeen.get(identity)?.expires ?? Infinity))
      .map((row) => ({ ...row, buckets: row.buckets.filter((bucket) => !this.held.has(bucket)) }))
      .filter(({ identity, buckets }) => identity !== UNKNOWN_HOLDERS || buckets.length > 0);
  }

  /** Gives the buckets to take, and marks those to give up. */
  #balance(others: readonly Row[], listed: readonly number[]): number[] {
    const { identity } = this.settings;
    const replicas = others.filter((row) => row.identity !== UNKNOWN_HOLDERS);
    // After a missed renewal, our aborted runs may not have ended. So we take all back, and hand over in the usual way.
    if (!this.#renewed && listed.length > 0) return [...listed];
    const kept = withoutLeaderBucket(this.held).filter((bucket) => !this.surplus.has(bucket));
    const share = fairShare(identity, [...replicas, { identity, buckets: [...this.held] }]);
    const isSettled = replicas.length === others.length;
    if (withoutLeaderBucket(this.held).length <= share) this.#retained.clear();
    const retained = [...this.#retained];
    kept.sort((a, b) => retained.indexOf(b) - retained.indexOf(a) || a - b);
    if (isSettled) for (const bucket of kept.slice(share)) this.surplus.add(bucket);
    const occupied = new Set([...this.held, ...others.flatMap(({ buckets }) => buckets)]);
    const free = ALL_BUCKETS.filter((bucket) => !occupied.has(bucket));
    const taken = withoutLeaderBucket(free).slice(0, Math.max(share - withoutLeaderBucket(this.held).length, 0));
    return free.includes(LEADER_BUCKET) ? [...taken, LEADER_BUCKET] : taken;
  }

  #proposal(rows: Row[], taken: number[], received: ForwardedTrigger[]): Proposal {
    const sent = [...this.#outgoing];
    const triggers = mergeTriggers([...this.table.triggers.filter((each) => !received.includes(each)), ...sent]);
    const table = { revision: this.table.revision + 1, undivided: this.settings.undivided, rows, triggers };
    return { table, taken, sent, received };
  }
}
