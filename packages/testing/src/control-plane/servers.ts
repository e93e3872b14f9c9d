import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { eventually } from '../eventually.js';
import type { Program } from './workspace.js';

/** The ports of one control plane. */
export type Ports = Record<'api' | 'etcd' | 'etcdPeer', number>;

/** Three different ports that were free on loopback a moment ago. */
export async function freePorts(): Promise<Ports> {
  const [api, etcd, etcdPeer] = [createServer(), createServer(), createServer()];
  const servers = [api, etcd, etcdPeer];
  await Promise.all(servers.map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  const portOf = (server: typeof api) => (server.address() as AddressInfo).port;
  const ports = { api: portOf(api), etcd: portOf(etcd), etcdPeer: portOf(etcdPeer) };
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

export const etcdFlags = (ports: Ports) => ({
  'data-dir': 'etcd',
  'listen-client-urls': `http://127.0.0.1:${ports.etcd}`,
  'advertise-client-urls': `http://127.0.0.1:${ports.etcd}`,
  'listen-peer-urls': `http://127.0.0.1:${ports.etcdPeer}`,
  'quota-backend-bytes': 8 * 2 ** 30,
  // The data goes with the process, so nothing is worth waiting for the disk, or for rivals in an election.
  'unsafe-no-fsync': true,
  'heartbeat-interval': 20,
  'election-timeout': 100,
  // The API server's watch cache learns from these notices that it is up to date.
  'experimental-watch-progress-notify-interval': '1s',
});

export const apiServerFlags = (ports: Ports) => ({
  'etcd-servers': `http://127.0.0.1:${ports.etcd}`,
  'bind-address': '127.0.0.1',
  'secure-port': ports.api,
  // A loopback address may be advertised only if nothing writes it into the `kubernetes` Service's endpoints.
  'advertise-address': '127.0.0.1',
  'endpoint-reconciler-type': 'none',
  'tls-cert-file': 'server.crt',
  'tls-private-key-file': 'server.key',
  'client-ca-file': 'ca.crt',
  'token-auth-file': 'tokens.csv',
  'authorization-mode': 'RBAC',
  'service-account-issuer': 'https://kubernetes.default.svc',
  'service-account-key-file': 'service-accounts.key',
  'service-account-signing-key-file': 'service-accounts.key',
  // No controller makes the default service accounts that this plugin demands of Pods.
  'disable-admission-plugins': 'ServiceAccount',
  // On in OpenShift, among others: a role that passes here passes there.
  'enable-admission-plugins': 'OwnerReferencesPermissionEnforcement',
  'service-cluster-ip-range': '10.96.0.0/16',
  'allow-privileged': true,
});

/** What lets the API server reach the simulated kubelet. `gates` are the user's own feature gates. */
export const kubeletFlags = (gates: string | number | boolean | undefined) => ({
  'kubelet-client-certificate': 'server.crt',
  'kubelet-client-key': 'server.key',
  // The server then passes an exec's WebSocket on as it is, and not as SPDY, which Node.js does not speak.
  'feature-gates': ['TranslateStreamCloseWebsocketRequests=false', gates].filter(Boolean).join(),
});

const COLLECTORS = ['garbagecollector', 'namespace', 'clusterrole-aggregation'];
const WORKLOAD_CONTROLLERS = [
  'deployment',
  'replicaset',
  'replicationcontroller',
  'statefulset',
  'daemonset',
  'job',
  'cronjob',
  'ttl-after-finished',
  'disruption',
  'endpoint',
  'endpointslice',
  'persistentvolume-binder',
  'pvc-protection',
  'pv-protection',
  'ephemeral-volume',
];

export const controllerManagerFlags = (kubeconfig: string, withWorkloads: boolean) => ({
  kubeconfig,
  controllers: [...COLLECTORS, ...(withWorkloads ? WORKLOAD_CONTROLLERS : [])].join(),
  ...(withWorkloads && {
    // A claim whose binding met a conflict waits for the next period.
    'pvclaimbinder-sync-period': '1s',
    // The default is a folder of the system's, which it would try to create.
    'flex-volume-plugin-dir': 'volume-plugins',
  }),
  'leader-elect': false,
  'secure-port': 0,
  'kube-api-qps': 500,
  'kube-api-burst': 1000,
});

/** Waits until `check` passes, but fails at once, with its log, if one of the programs ends. */
export async function untilReady(what: string, programs: Program[], check: () => Promise<unknown>): Promise<void> {
  const failure = await eventually(
    async () => {
      const ended = programs.map((program) => program.failure()).find(Boolean);
      if (!ended) await check();
      return ended;
    },
    { timeout: 120_000 },
  ).catch((cause: Error) => new Error(`${what} was not ready after two minutes: ${cause.message}`, { cause }));
  if (failure) throw failure;
}
