import type { Lease } from '../../resource/built-in.js';
import { ALL_BUCKETS } from '../../support/buckets.js';
import { LeaseRequests, type LeaseRequestOptions, microTime } from '../lease-requests.js';
import type { LeaseReading } from './protocol.js';
import { formatTable, parseTable, SHARED_HOLDER, type Table, TABLE_ANNOTATION, VACANCY_LABEL } from './table.js';

/** The operator's Lease, as the place where the table is kept. */
export class SharedLease {
  readonly requests: LeaseRequests;
  #lastRead: Lease | undefined;

  constructor(options: LeaseRequestOptions) {
    this.requests = new LeaseRequests(options);
  }

  async read(signal: AbortSignal): Promise<LeaseReading | undefined> {
    const lease = (this.#lastRead = await this.requests.read(signal));
    if (!lease) return undefined;
    const { holderIdentity = '', leaseDurationSeconds: seconds } = lease.spec ?? {};
    const text = lease.metadata.annotations?.[TABLE_ANNOTATION];
    return {
      holder: holderIdentity,
      leaseDuration: seconds && seconds * 1000,
      fingerprint: JSON.stringify(lease.spec ?? {}),
      table: text === undefined ? 'absent' : (parseTable(text) ?? 'garbled'),
    };
  }

  /** False if the Lease has changed since it was read. With no rows, it is left free. */
  async write(table: Table, signal: AbortSignal): Promise<boolean> {
    const lease = this.#lastRead;
    const holderIdentity = table.rows.length > 0 ? SHARED_HOLDER : '';
    const longest = Math.max(1, ...table.rows.map((row) => row.leaseDuration));
    const renewTime = microTime();
    const isRenewal = lease?.spec?.holderIdentity === holderIdentity;
    const spec = {
      ...lease?.spec,
      ...(!isRenewal && { acquireTime: renewTime }),
      holderIdentity,
      leaseDurationSeconds: Math.ceil(longest / 1000),
      renewTime,
    };
    const held = table.rows.reduce((sum, { buckets }) => sum + buckets.length, 0);
    const labels = { [VACANCY_LABEL]: table.rows.length > 0 && held < ALL_BUCKETS.length ? 'true' : undefined };
    const annotations = { [TABLE_ANNOTATION]: formatTable(table) };
    return (await this.requests.write(lease, spec, { signal, annotations, labels })) !== undefined;
  }
}
