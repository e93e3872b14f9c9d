import { ALL_BUCKETS } from '../../src/support/buckets.js';
import { ShardProtocol } from '../../src/leadership/sharding/protocol.js';
import { formatTable, parseTable, SHARED_HOLDER } from '../../src/leadership/sharding/table.js';

export const TIMINGS = { leaseDuration: 15_000, renewDeadline: 10_000, retryPeriod: 2000 };
/** Clocks may run this much fast or slow. The stated bound, a ratio of leaseDuration to renewDeadline, allows it. */
const DRIFT = 0.19;
const REQUEST_TIMEOUT = 5000;

export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

/** Replicas and one Lease, in simulated time. After every event it checks that no two may write for one bucket. */
export class Simulation {
  now = 0;
  lease;
  replicas = [];
  /** The chance that a request or its reply is lost, and that it is seconds late. */
  faultRate = 0;
  writes = 0;
  moves = 0;
  delivered = [];
  #events = [];
  #versions = 0;

  constructor(seed) {
    this.random = seeded(seed);
  }

  get living() {
    return this.replicas.filter((replica) => replica.isAlive);
  }

  pick(choices) {
    return choices[Math.floor(this.random() * choices.length)];
  }

  start({ sharded = true, drift = DRIFT, ...settings } = {}) {
    const rate = 1 + drift * this.pick([-1, 1, this.random() * 2 - 1]);
    const all = { ...TIMINGS, undivided: [], identity: `replica-${this.replicas.length}`, ...settings };
    const replica = sharded ? new ShardedReplica(this, all, rate) : new UnshardedReplica(this, all, rate);
    this.replicas.push(replica);
    replica.step();
    return replica;
  }

  after(delay, action) {
    const at = this.now + delay;
    const index = this.#events.findLastIndex((event) => event.at <= at);
    this.#events.splice(index + 1, 0, { at, action });
  }

  run(duration) {
    const end = this.now + duration;
    while (this.#events[0]?.at <= end) {
      const { at, action } = this.#events.shift();
      this.now = at;
      action();
    }
    this.now = end;
  }

  /** Overlap can only begin when someone gains or renews, so this is called then. */
  checkNoOverlap(replica) {
    const own = replica.writable();
    for (const other of this.replicas) {
      if (other === replica) continue;
      for (const bucket of other.writable()) {
        if (own.has(bucket))
          throw new Error(
            `At ${this.now} ms, ${replica.settings.identity} and ${other.settings.identity} hold ${bucket}.`,
          );
      }
    }
  }

  unheld() {
    const held = new Set(this.living.flatMap((replica) => [...replica.writable()]));
    return ALL_BUCKETS.filter((bucket) => !held.has(bucket));
  }

  store(lease) {
    this.lease = lease && { ...lease, version: ++this.#versions };
  }

  /** A conditional write, as the server does it. */
  write(basis, lease) {
    if (basis?.version !== this.lease?.version) return undefined;
    this.writes++;
    this.store(lease);
    return this.lease;
  }

  latency() {
    return this.random() < this.faultRate ? this.random() * 20_000 : 2 + this.random() * 20;
  }
}

class Replica {
  isAlive = true;
  pausedUntil = 0;
  cutOffUntil = 0;

  constructor(world, settings, rate) {
    Object.assign(this, { world, settings, rate });
  }

  get moment() {
    const time = this.world.now * this.rate;
    return { monotonic: time, wall: time };
  }

  later(delay, action) {
    this.world.after(delay, () => {
      if (!this.isAlive) return;
      if (this.world.now < this.pausedUntil) this.later(this.pausedUntil - this.world.now + 1e-3, action);
      else action();
    });
  }

  /** A request that has timed out may still be carried out. */
  request(onServer, onReply) {
    const { world } = this;
    const isLost = () => world.now < this.cutOffUntil || world.random() < world.faultRate;
    let isOver = false;
    const finish = (action) => () => {
      if (isOver) return;
      isOver = true;
      action();
    };
    this.later(
      REQUEST_TIMEOUT,
      finish(() => this.step()),
    );
    if (isLost()) return;
    world.after(world.latency(), () => {
      const reply = onServer();
      if (!isLost())
        this.later(
          world.latency(),
          finish(() => onReply(reply)),
        );
    });
  }

  stepSoon() {
    this.later(((this.settings.retryPeriod / 2) * (1 - 0.2 * this.world.random())) / this.rate, () => this.step());
  }
}

class ShardedReplica extends Replica {
  protocol = new ShardProtocol(this.settings);
  #isLeaving = false;
  #draining = new Set();

  writable() {
    // A crashed replica counts until its time is over: nobody can tell it from a paused one.
    return this.protocol.timeLeft(this.moment) > 0 ? this.protocol.held : new Set();
  }

  leave() {
    this.#isLeaving = true;
  }

  step() {
    const { world, protocol } = this;
    this.request(
      () => world.lease,
      (lease) => {
        const table = lease?.table === undefined ? 'absent' : (parseTable(lease.table) ?? 'garbled');
        protocol.observe(lease && { ...lease, fingerprint: String(lease.version), table }, this.moment);
        const proposal = this.#isLeaving ? protocol.proposeLeaving(this.moment) : protocol.propose(this.moment);
        this.#drain();
        if (proposal) this.#write(lease, proposal);
        else if (this.#isLeaving) this.isAlive = false;
        else this.stepSoon();
      },
    );
  }

  #write(basis, proposal) {
    const { world, protocol } = this;
    const { rows } = proposal.table;
    const lease = {
      holder: rows.length > 0 ? SHARED_HOLDER : '',
      leaseDuration: Math.max(1000, ...rows.map((row) => row.leaseDuration)),
      table: formatTable(proposal.table),
    };
    const sent = this.moment;
    world.delivered.push(...proposal.received);
    this.request(
      () => world.write(basis, lease),
      (stored) => {
        if (!stored) return this.later(world.random() * 100, () => this.step());
        protocol.confirm(proposal, sent, this.moment);
        world.moves += proposal.taken.length;
        world.checkNoOverlap(this);
        this.stepSoon();
      },
    );
  }

  #drain() {
    const buckets = [...this.protocol.surplus].filter((bucket) => !this.#draining.has(bucket));
    if (buckets.length === 0) return;
    for (const bucket of buckets) this.#draining.add(bucket);
    this.later(this.world.random() * 500, () => {
      for (const bucket of buckets) this.#draining.delete(bucket);
      const due = buckets.filter((bucket) => this.protocol.surplus.has(bucket));
      // While the network fails, some runs do not return.
      const busy = due.filter(() => this.world.faultRate > 0 && this.world.random() < this.world.faultRate);
      this.protocol.retain(busy);
      this.protocol.release(due.filter((bucket) => !busy.includes(bucket)));
    });
  }
}

/** Leader election, as a build without sharding does it. It keeps the annotation that it does not know. */
class UnshardedReplica extends Replica {
  #renewed = -Infinity;
  #seen = { version: undefined, holder: '', expires: 0 };
  #isLeaving = false;

  writable() {
    return new Set(this.moment.monotonic - this.#renewed < this.settings.renewDeadline ? ALL_BUCKETS : []);
  }

  leave() {
    this.#isLeaving = true;
    this.#renewed = -Infinity;
  }

  step() {
    const { world } = this;
    const { identity, leaseDuration } = this.settings;
    this.request(
      () => world.lease,
      (lease) => {
        const now = this.moment.monotonic;
        if (lease?.version !== this.#seen.version)
          this.#seen = {
            ...this.#seen,
            ...lease,
            version: lease?.version,
            expires: now + (lease?.leaseDuration ?? leaseDuration),
          };
        const { holder, expires } = this.#seen;
        if (this.#isLeaving) {
          this.isAlive = false;
          if (holder === identity) world.write(lease, { ...lease, holder: '' });
        } else if (holder !== '' && holder !== identity && now < expires) {
          this.#renewed = -Infinity;
          this.stepSoon();
        } else {
          this.request(
            () => world.write(lease, { ...lease, holder: identity, leaseDuration }),
            (stored) => {
              if (stored && !this.#isLeaving) this.#renewed = now;
              world.checkNoOverlap(this);
              this.stepSoon();
            },
          );
        }
      },
    );
  }
}
