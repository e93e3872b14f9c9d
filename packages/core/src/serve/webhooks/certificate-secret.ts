import { MARK_PREFIX } from '../../apply/marks.js';
import type { Client } from '../../client/client.js';
import { Secret } from '../../resource/built-in.js';
import { keyOf } from '../../resource/object.js';
import { messageOf } from '../../support/errors.js';
import { hasCode } from '../../transport/errors.js';
import { type Credentials, issueCredentials, readCredentials } from './certificates.js';

/** Not the label of dependents, or a controller that has Secrets as dependents would take this one for its own. */
const OWNER_LABEL = `${MARK_PREFIX}webhooks-of`;

/** The Service by which the API server calls the webhooks. The Secret has the same name and namespace. */
export interface ServiceKey {
  readonly name: string;
  readonly namespace: string;
}

export interface Stored {
  readonly credentials: Credentials;
  /** Why they stay though they are due for renewal. */
  readonly overdue?: string;
}

/** The Secret in which the replicas agree on one certificate. */
export class CertificateSecret {
  constructor(
    private readonly client: Client,
    private readonly key: ServiceKey,
    private readonly operator: string,
    private readonly lifetime: number,
  ) {}

  /** When a third of its life is left. */
  renewalTime({ notBefore, notAfter }: Credentials): number {
    return notAfter - Math.min(this.lifetime, notAfter - notBefore) / 3;
  }

  /**
   * The stored credentials, after replacing them if they are missing, unusable or due. `inUse` replaces them if it
   * can, which changes nothing for callers. Rejects with 409 if another replica wrote first.
   */
  async ensure(inUse: Credentials | undefined, signal: AbortSignal): Promise<Stored> {
    const { client, key, operator } = this;
    const host = `${key.name}.${key.namespace}.svc`;
    const secret = await client.get(Secret, key, { signal });
    const field = (name: string) => Buffer.from(secret?.data?.[name] ?? '', 'base64').toString();
    const stored = readCredentials(
      { cert: field('tls.crt'), key: field('tls.key') },
      field('ca.crt'),
      host,
      Date.now(),
    );
    const isFresh = (credentials: Credentials) => Date.now() < this.renewalTime(credentials);
    if (typeof stored !== 'string' && isFresh(stored)) return { credentials: stored };
    try {
      if (secret && secret.metadata.labels?.[OWNER_LABEL] !== operator) {
        const state = typeof stored === 'string' ? `it is of no use: ${stored}` : 'its certificate is due for renewal';
        throw new Error(
          `the Secret ${keyOf(key)} is not this operator's, so it is left alone, and ${state}. ` +
            'Delete it, or set webhooks.name to another name',
        );
      }
      const credentials = inUse && isFresh(inUse) ? inUse : await issueCredentials(host, this.lifetime);
      await this.#write(credentials, secret, signal);
      return { credentials };
    } catch (error) {
      if (typeof stored === 'string' || hasCode(error, 409)) throw error;
      // It may be good for months yet, and a starting replica has no other.
      const expiry = new Date(stored.notAfter).toISOString();
      return { credentials: stored, overdue: `${messageOf(error)}. The certificate expires on ${expiry}` };
    }
  }

  async #write(credentials: Credentials, present: Secret | undefined, signal: AbortSignal): Promise<void> {
    const { client, key, operator } = this;
    const encode = (text: string) => Buffer.from(text).toString('base64');
    const data = {
      'ca.crt': encode(credentials.authorities.join('')),
      'tls.crt': encode(credentials.cert),
      'tls.key': encode(credentials.key),
    };
    if (present) {
      const { resourceVersion } = present.metadata;
      await client.patch(Secret, key, { metadata: { resourceVersion }, data }, { signal });
    } else {
      const metadata = { ...key, labels: { [OWNER_LABEL]: operator } };
      await client.create(Secret, { metadata, type: 'kubernetes.io/tls', data }, { signal });
    }
  }
}
