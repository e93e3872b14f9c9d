import { readFile } from 'node:fs/promises';
import { validateHeaderValue } from 'node:http';
import type { Redactor } from '../../support/redactor.js';
import { authProvider } from './client-node.js';
import { ExecPlugin, type ExecLimits, type Identity } from './exec-plugin.js';
import type { Target, UserEntry } from './kubeconfig.js';

/** PEM texts. */
export interface Certificates {
  readonly ca?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
}

export interface Credentials {
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly certificates: Certificates;
}

/** Turns what a kubeconfig says about an identity into headers and certificates. */
export class CredentialReader {
  readonly #exec: ExecPlugin;
  #provider: (() => Promise<Identity>) | undefined;

  constructor(
    private readonly redactor: Redactor,
    limits: ExecLimits,
  ) {
    this.#exec = new ExecPlugin(limits);
  }

  /** Makes the next read ask the plugin, even if its last answer has not expired. */
  forget(): void {
    this.#exec.forget();
    this.#provider = undefined;
  }

  async read(target: Target): Promise<Credentials> {
    const { server, cluster, user } = target;
    const headers = impersonation(user);
    // As with kubectl, credentials never travel unencrypted.
    if (server.protocol === 'http:') return { headers, certificates: {} };

    const ca = await pem(
      'certificate-authority',
      cluster['certificate-authority-data'],
      cluster['certificate-authority'],
    );
    const { token, cert, key } = await this.#identity(target, ca);
    const basic = user.username ? Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64') : undefined;
    for (const secret of [token, key, basic, user.password]) if (secret) this.redactor.addRotating(String(secret));
    if (Boolean(cert) !== Boolean(key)) throw new Error('a client certificate and its key must be given together');
    if (token || basic) {
      headers.authorization = token ? `Bearer ${token}` : `Basic ${basic}`;
      validateHeaderValue('authorization', headers.authorization);
    }
    return { headers, certificates: { ca, cert, key } };
  }

  async #identity(target: Target, ca: string | undefined): Promise<Identity> {
    const { user } = target;
    if (usesPlugin(target)) {
      return user.exec ? this.#exec.identity(user.exec, target, ca) : (this.#provider ??= await authProvider(target))();
    }
    const token = user.tokenFile ? await readFile(user.tokenFile, 'utf8') : String(user.token ?? '');
    if (user.tokenFile && !token.trim()) throw new Error(`the token file ${user.tokenFile} is empty`);
    return {
      token: token.trim(),
      cert: await pem('client-certificate', user['client-certificate-data'], user['client-certificate']),
      key: await pem('client-key', user['client-key-data'], user['client-key']),
    };
  }
}

/** As with kubectl, credentials in the kubeconfig itself come before those of an exec plugin. */
export function usesPlugin({ user }: Target): boolean {
  if (user.token || user.tokenFile) return false;
  if (!user.exec) return Boolean(user['auth-provider']);
  return !user.username && !user['client-certificate'] && !user['client-certificate-data'];
}

async function pem(field: string, data: string | undefined, path: string | undefined): Promise<string | undefined> {
  const text = data ? Buffer.from(data, 'base64').toString() : path ? await readFile(path, 'utf8') : undefined;
  if (text === undefined || text.includes('-----BEGIN ')) return text;
  throw new Error(data ? `${field}-data is not PEM in base64` : `the ${field} ${path} is not PEM`);
}

/** The server reads a header as UTF-8, and Node.js sends each character as one byte. YAML may have given a number. */
function asBytes(text: string | number): string {
  return Buffer.from(String(text)).toString('latin1');
}

function impersonation(user: UserEntry): Record<string, string | string[]> {
  const headers: Record<string, string | string[]> = {};
  if (user.as) headers['impersonate-user'] = asBytes(user.as);
  if (user['as-uid']) headers['impersonate-uid'] = asBytes(user['as-uid']);
  if (user['as-groups']?.length) headers['impersonate-group'] = [user['as-groups']].flat().map(asBytes);
  for (const [name, values] of Object.entries(user['as-user-extra'] ?? {})) {
    headers[`impersonate-extra-${encodeURIComponent(name)}`] = [values].flat().map(asBytes);
  }
  return headers;
}
