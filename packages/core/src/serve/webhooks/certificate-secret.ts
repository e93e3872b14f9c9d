import { MARK_PREFIX } from '../../apply/marks.js';
import type { Client } from '../../client/client.js';
import { Secret } from '../../resource/built-in.js';
import { keyOf } from '../../resource/object.js';
import { type Credentials, issueCredentials, readCredentials } from './certificates.js';

/** Not the label of dependents, or a controller that has Secrets as dependents would take this one for its own. */
const OWNER_LABEL = `${MARK_PREFIX}webhooks-of`;

/** The Service by which the API server calls the webhooks. The Secret has the same name and namespace. */
export interface ServiceKey {
  readonly name: string;
  readonly namespace: string;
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
  async ensure(inUse: Credentials | undefined, signal: AbortSignal): Promise<Credentials> {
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
    if (secret && secret.metadata.labels?.[OWNER_LABEL] !== operator) {
      if (typeof stored !== 'string') return stored;
      throw new Error(
        `the Secret ${keyOf(key)} is not this operator's, so it is left alone, and it is of no use: ${stored}. ` +
          'Delete it, or set webhooks.name to another name',
      );
    }
    const isFresh = (credentials: Credentials) => Date.now() < this.renewalTime(credentials);
    if (typeof stored !== 'string' && isFresh(stored)) return stored;

    const next = inUse && isFresh(inUse) ? inUse : await issueCredentials(host, this.lifetime);
    const encode = (text: string) => Buffer.from(text).toString('base64');
    const data = {
      'ca.crt': encode(next.authorities.join('')),
      'tls.crt': encode(next.cert),
      'tls.key': encode(next.key),
    };
    if (secret) {
      const { resourceVersion } = secret.metadata;
      await client.patch(Secret, key, { metadata: { resourceVersion }, data }, { signal });
    } else {
      const metadata = { ...key, labels: { [OWNER_LABEL]: operator } };
      await client.create(Secret, { metadata, type: 'kubernetes.io/tls', data }, { signal });
    }
    return next;
  }
}
