import type { Lease } from '../resource/built-in.js';
import type { Clock } from '../support/clock.js';
import { type LeaseRequestOptions, LeaseRequests, type LeaseSpec, microTime } from './lease-requests.js';

export interface LeaseLockOptions extends LeaseRequestOptions {
  /** Unique to this process: two candidates with one identity would both lead. */
  readonly identity: string;
  /** How long others wait for a silent leader, in milliseconds. */
  readonly leaseDuration: number;
}

/** Takes, renews and releases one Lease, in the format of client-go. Every write is conditional. */
export class LeaseLock {
  readonly requests: LeaseRequests;
  /** The Lease as last seen or written. */
  #lease: Lease | undefined;
  /** The last spec seen, which outlives a deleted Lease: deleting it does not stop its holder. */
  #spec: LeaseSpec = {};
  #fingerprint: string | undefined;
  /** When we saw it change. Times in the Lease come from other clocks, and are never trusted. */
  #changedAt = 0;
  #mayHold = false;

  constructor(
    private readonly options: LeaseLockOptions,
    private readonly clock: Clock,
  ) {
    this.requests = new LeaseRequests(options);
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
    this.#observe(await this.requests.read(signal));
  }

  /** False if someone else wrote first. */
  async #write(spec: LeaseSpec, signal: AbortSignal, guard?: () => void): Promise<boolean> {
    const stored = await this.requests.write(this.#lease, spec, { signal, guard });
    if (stored) this.#observe(stored);
    return stored !== undefined;
  }

  #observe(lease: Lease | undefined): void {
    const fingerprint = JSON.stringify(lease?.spec);
    if (fingerprint !== this.#fingerprint) this.#changedAt = this.clock.now();
    this.#fingerprint = fingerprint;
    this.#lease = lease;
    if (lease) this.#spec = lease.spec ?? {};
    if (this.rival) this.#mayHold = false;
  }
}
