import type { Lease } from '../resource/built-in.js';
import { messageOf } from '../support/errors.js';
import { hasCode } from '../transport/errors.js';
import type { ApiRequest, Transport } from '../transport/transport.js';

export interface LeaseRequestOptions {
  readonly transport: Transport;
  readonly namespace: string;
  readonly name: string;
  /** How long a holder goes on without a renewal, in milliseconds. It must be shorter than the lease. */
  readonly renewDeadline: number;
}

export type LeaseSpec = NonNullable<Lease['spec']>;

interface WriteOptions extends Pick<ApiRequest, 'signal' | 'guard'> {
  readonly annotations?: Readonly<Record<string, string>>;
  /** One with no value is removed. */
  readonly labels?: Readonly<Record<string, string | undefined>>;
}

const VERBS = { GET: 'get', POST: 'create', PUT: 'update' };

/** Reads and writes one Lease, ahead of other requests. Every write is conditional. */
export class LeaseRequests {
  readonly #collection: string;
  #lastVerb = VERBS.GET;

  constructor(private readonly options: LeaseRequestOptions) {
    this.#collection = `/apis/coordination.k8s.io/v1/namespaces/${encodeURIComponent(options.namespace)}/leases`;
  }

  async read(signal: AbortSignal): Promise<Lease | undefined> {
    try {
      return await this.#send('GET', { signal });
    } catch (error) {
      if (hasCode(error, 404)) return undefined;
      throw error;
    }
  }

  /** Replaces `previous`, or creates the Lease if there was none. Gives nothing if someone else wrote first. */
  async write(previous: Lease | undefined, spec: LeaseSpec, options: WriteOptions): Promise<Lease | undefined> {
    const { name, namespace } = this.options;
    const { annotations: added, labels: changed, ...request } = options;
    const annotations = { ...previous?.metadata.annotations, ...added };
    const labels = { ...previous?.metadata.labels, ...changed };
    const metadata = { name, namespace, ...previous?.metadata, annotations, labels };
    const body = JSON.stringify({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec });
    try {
      return await this.#send(previous ? 'PUT' : 'POST', { ...request, body });
    } catch (error) {
      if (hasCode(error, 409) || (previous && hasCode(error, 404))) return undefined;
      throw error;
    }
  }

  /** Says why the last request failed, and how to fix that. */
  explain(error: unknown): string {
    const { namespace, name } = this.options;
    const step = `Leader election cannot ${this.#lastVerb} leases.coordination.k8s.io "${name}" in namespace "${namespace}"`;
    if (hasCode(error, 403)) return `${step}: ${error.message}. Grant get, create and update on leases there.`;
    if (hasCode(error, 404)) return `${step}: ${error.message}. Create the namespace, or set leaderElection.namespace.`;
    return `${step}: ${messageOf(error)}`;
  }

  async #send(method: keyof typeof VERBS, rest: Pick<ApiRequest, 'signal' | 'guard' | 'body'>): Promise<Lease> {
    const { transport, name, renewDeadline } = this.options;
    const path = method === 'POST' ? this.#collection : `${this.#collection}/${encodeURIComponent(name)}`;
    this.#lastVerb = VERBS[method];
    // Half the deadline leaves time for a second try on another connection.
    return (await transport.send({ method, path, urgent: true, timeout: renewDeadline / 2, ...rest })) as Lease;
  }
}

/** The server wants six fractional digits. */
export function microTime(): string {
  return new Date().toISOString().replace('Z', '000Z');
}
