import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AdminClient } from './admin-client.js';
import { issueCertificate, type Certificate } from './certificates.js';

/** Where a control plane is. Plain data, so that it can pass between processes. */
export interface ControlPlaneAddress {
  /** The API server's URL, on loopback. */
  readonly server: string;
  /** The administrator's bearer token. */
  readonly token: string;
  /** The path of a private kubeconfig for the administrator. */
  readonly kubeconfig: string;
  /** The path of kubectl. */
  readonly kubectl: string;
  /** The private folder with the servers' data, certificates and logs. It goes with the control plane. */
  readonly directory: string;
  /** Whether workload controllers and a simulated node run on it. */
  readonly simulatesPods?: boolean;
}

/** What differs from the administrator's kubeconfig. */
export interface KubeconfigOptions {
  /** The `user` entry, as a kubeconfig spells it: `{ token }`, `{ exec }`, `{ 'client-key-data': ... }`. */
  user?: Record<string, unknown>;
  /** Fields to set in the `cluster` entry, such as `server` or `proxy-url`. */
  cluster?: Record<string, unknown>;
  /** The context's namespace. */
  namespace?: string;
}

/** The use of a running control plane. */
export interface ControlPlaneAccess extends ControlPlaneAddress {
  /** The authority behind the server's certificate and those of clients, as PEM. */
  readonly ca: string;
  /**
   * Sends JSON as the administrator and returns the parsed reply. A PATCH is a merge patch unless `headers` give
   * another `content-type`. A refusal throws an error with the HTTP `status`.
   */
  request<T = unknown>(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<T>;
  /** Writes another kubeconfig for this control plane and returns its path. */
  writeKubeconfig(options?: KubeconfigOptions): string;
  /** Issues a client certificate that the API server accepts as `user`. */
  clientCertificate(user: string, groups?: readonly string[]): Promise<Certificate>;
  /** Requests a token for a service account that exists. */
  serviceAccountToken(namespace: string, name: string): Promise<string>;
  /** Makes the garbage collector learn of new CRDs now. Left alone, it takes up to 30 seconds. */
  refreshGarbageCollector(): Promise<void>;
}

/** The name of the context, cluster and user in a control plane's kubeconfigs. */
export const LOCAL_CONTEXT = 'tender-local';

/** The authority's certificate in a control plane's folder. */
export const readAuthority = (directory: string): string => readFileSync(join(directory, 'ca.crt'), 'utf8');

/** Writes a kubeconfig into a control plane's folder and returns its path. */
export function writeKubeconfig(
  { server, token, directory }: Pick<ControlPlaneAddress, 'server' | 'token' | 'directory'>,
  { user = { token }, cluster, namespace }: KubeconfigOptions = {},
  file = `kubeconfig-${randomUUID()}`,
): string {
  const name = LOCAL_CONTEXT;
  const trust = { 'certificate-authority-data': Buffer.from(readAuthority(directory)).toString('base64') };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    clusters: [{ name, cluster: { server, ...trust, ...cluster } }],
    users: [{ name, user }],
  };
  const path = join(directory, file);
  writeFileSync(path, JSON.stringify(config, undefined, 2), { mode: 0o600 });
  return path;
}

/** Access to the control plane at `address`, whichever process owns it. */
export function accessTo(address: ControlPlaneAddress, refreshGarbageCollector: () => Promise<void>) {
  const ca = readAuthority(address.directory);
  const client = new AdminClient(address.server, address.token, ca);
  const access: ControlPlaneAccess = {
    ...address,
    ca,
    refreshGarbageCollector,
    request: (method, path, body, headers) => client.send(method, path, body, headers),
    writeKubeconfig: (options) => writeKubeconfig(address, options),
    clientCertificate: (user, groups) => issueCertificate(address.directory, user, groups),
    async serviceAccountToken(namespace, name) {
      const account = `namespaces/${encodeURIComponent(namespace)}/serviceaccounts/${encodeURIComponent(name)}`;
      const reply = await client.send<{ status: { token: string } }>('POST', `/api/v1/${account}/token`, { spec: {} });
      return reply.status.token;
    },
  };
  return access;
}
