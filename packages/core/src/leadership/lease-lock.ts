import { hasCode } from '../transport/errors.js';
import type { ApiRequest, Transport } from '../transport/transport.js';
import type { Lease } from '../resource/built-in.js';
import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';

export interface LeaseLockOptions {
  readonly transport: Transport;
  readonly namespace: string;
  readonly name: string;
  /** Unique to this process: two candidates with one identity would both lead. */
  readonly identity: string;
  /** How long others wait for a silent leader, in milliseconds. */
  readonly leaseDuration: number;
  /** How long a leader goes on without a renewal. It must be shorter than the lease. */
  readonly renewDeadline: number;
}

type LeaseSpec = NonNullable<Lease['spec']>;

const VERBS = { GET: 'get', POST: 'create', PUT: 'update' };

/** Takes, renews and releases one Lease, in the format of client-go. Every write is conditional. */
export class LeaseLock {
  readonly #collection: string;
  /** The Lease as last seen or written. */
  #lease: Lease | undefined;
  /** The last spec seen, which outlives a deleted Lease: deleting it does not stop its holder. */
  #spec: LeaseSpec = {};
  #fingerprint: string | undefined;
  /** When we saw it change. Times in the Lease come from other clocks, and are never trusted. */
  #changedAt = 0;
  #mayHold = false;
  #verb = VERBS.GET;

  constructor(
    private readonly options: LeaseLockOptions,
    private readonly clock: Clock,
  ) {
    this.#collection = `/apis/coordination.k8s.io/v1/namespaces/${encodeURIComponent(options.namespace)}/leases`;
  }

  /** The holder, if it is someone else. */
  get rival(): string | undefined {
    const holder = this.#spec.holderIdentity;
    return holder && holder !== this.options.identity ? holder : undefined;
  }

  /** Milliseconds until the rival's lease may be taken. */
  get remaining(): number {
    if (!this.rival) return 0;
    const { leaseDurationSeconds: seconds } = this.#spec;
    return this.#changedAt + (seconds ? seconds * 1000 : this.options.leaseDuration) - this.clock.now();
  }

  /** Takes or renews the lease, and says whether it is ours. `onSend` is called as each write leaves. */
  async claim(signal: AbortSignal, onSend: () => void): Promise<boolean> {
    // The holder needs no read, since its write fails if anything has changed.
    const isOurs = this.#lease?.spec?.holderIdentity === this.options.identity;
    if (isOurs && (await this.#write(this.#claimed(), signal, onSend))) return true;
    await this.#read(signal);
    if (this.remaining > 0) return false;
    this.#mayHold = true;
    return this.#write(this.#claimed(), signal, onSend);
  }

  /** Frees the lease if it is ours, and says whether it was. */
  async release(signal: AbortSignal): Promise<boolean> {
    // An abandoned write may still land, before the read or just after it.
    for (let tries = 0; this.#mayHold && tries < 3; tries++) {
      await this.#read(signal);
      if (this.#lease?.spec?.holderIdentity !== this.options.identity) break;
      const freed = { ...this.#spec, holderIdentity: '', leaseDurationSeconds: 1, renewTime: microTime() };
      if (await this.#write(freed, signal)) return true;
    }
    return false;
  }

  /** Says why the last request failed, and how to fix that. */
  explain(error: unknown): string {
    const { namespace, name } = this.options;
    const step = `Leader election cannot ${this.#verb} leases.coordination.k8s.io "${name}" in namespace "${namespace}"`;
    if (hasCode(error, 403)) return `${step}: ${error.message}. Grant get, create and update on leases there.`;
    if (hasCode(error, 404)) return `${step}: ${error.message}. Create the namespace, or set leaderElection.namespace.`;
    return `${step}: ${messageOf(error)}`;
  }

  #claimed(): LeaseSpec {
    const { identity, leaseDuration } = this.options;
    const now = microTime();
    const old = this.#lease?.spec;
    const isRenewal = old?.holderIdentity === identity;
    return {
      ...old,
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(leaseDuration / 1000),
      acquireTime: isRenewal ? old.acquireTime : now,
      renewTime: now,
      leaseTransitions: (old?.leaseTransitions ?? 0) + (old && !isRenewal ? 1 : 0),
    };
  }

  async #read(signal: AbortSignal): Promise<void> {
    try {
      this.#observe(await this.#send('GET', { signal }));
    } catch (error) {
      if (!hasCode(error, 404)) throw error;
      this.#observe(undefined);
    }
  }

  /** False if someone else wrote first. */
  async #write(spec: LeaseSpec, signal: AbortSignal, guard?: () => void): Promise<boolean> {
    const { name, namespace } = this.options;
    const base = this.#lease ?? { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name, namespace } };
    const method = this.#lease ? 'PUT' : 'POST';
    try {
      this.#observe(await this.#send(method, { signal, guard, body: JSON.stringify({ ...base, spec }) }));
      return true;
    } catch (error) {
      if (hasCode(error, 409) || (method === 'PUT' && hasCode(error, 404))) return false;
      throw error;
    }
  }

  #observe(lease: Lease | undefined): void {
    const fingerprint = JSON.stringify(lease?.spec);
    if (fingerprint !== this.#fingerprint) this.#changedAt = this.clock.now();
    this.#fingerprint = fingerprint;
    this.#lease = lease;
    if (lease) this.#spec = lease.spec ?? {};
    if (this.rival) this.#mayHold = false;
  }

  async #send(method: keyof typeof VERBS, rest: Pick<ApiRequest, 'signal' | 'guard' | 'body'>): Promise<Lease> {
    const { transport, name, renewDeadline } = this.options;
    const path = method === 'POST' ? this.#collection : `${this.#collection}/${encodeURIComponent(name)}`;
    this.#verb = VERBS[method];
    // Half the deadline leaves time for a second try on another connection.
    return (await transport.send({ method, path, urgent: true, timeout: renewDeadline / 2, ...rest })) as Lease;
  }
}

/** The server wants six fractional digits. */
function microTime(): string {
  return new Date().toISOString().replace('Z', '000Z');
}
