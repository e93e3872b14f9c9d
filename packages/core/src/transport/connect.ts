import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import type { Clock } from '../support/clock.js';
import { messageOf, StartupError } from '../support/errors.js';
import type { Redactor } from '../support/redactor.js';
import type { Logger } from '../telemetry/logger.js';
import { toKubeConfig } from './auth/client-node.js';
import { usesPlugin } from './auth/credentials.js';
import { oneLine } from './failures.js';
import { HttpTransport, type TransportOptions, type Liveness } from './http/http-transport.js';
import {
  addressOf,
  type KubeConfigLike,
  readKubeconfig,
  readKubeConfigObject,
  serverOf,
  type Target,
} from './auth/kubeconfig.js';
import { proxyFor } from './http/proxy.js';
import { Routes } from './http/route.js';
import type { Transport } from './transport.js';

export interface ConnectOptions {
  readonly env: NodeJS.ProcessEnv;
  /** The path of a kubeconfig file. */
  readonly kubeconfig?: string | undefined;
  /** The user's own object. A path wins over it, so that tests and flags decide which cluster is reached. */
  readonly kubeConfig?: KubeConfigLike | undefined;
  readonly context?: string | undefined;
  /** Milliseconds. */
  readonly requestTimeout: number;
  /** No limit if absent or 0. */
  readonly requestsPerSecond?: number | undefined;
  readonly batchesWatches?: TransportOptions['batchesWatches'];
  readonly userAgent: string;
  readonly redactor: Redactor;
  readonly log: Logger;
  /** Takes the server's host, and gives what is called once for each attempt, watches included. */
  readonly observe?: (host: string) => TransportOptions['onResponse'];
  readonly serviceAccountFolder?: string;
  readonly liveness?: Liveness;
  /** Times the re-reading of credentials. */
  readonly clock?: Clock;
}

export interface Connection {
  readonly transport: Transport;
  /** Whether the Pod's service account is in use. */
  readonly inCluster: boolean;
  /** Whether the process runs in a Pod, whichever credentials it uses. */
  readonly inPod: boolean;
  /** The namespace of the service account or of the context. */
  readonly namespace: string | undefined;
  /** The same server and identity, for client-node's own APIs. The first call loads that library. */
  kubeConfig(): Promise<KubeConfigLike>;
}

interface Source {
  readonly inCluster: boolean;
  read(context: string | undefined): Promise<Target>;
}

const SERVICE_ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Finds the API server and reads the credentials for it. It sends no request. */
export async function connect(options: ConnectOptions): Promise<Connection> {
  const source = locate(options);
  const read = async (context: string | undefined) => withProxy(await source.read(context), options);
  const target = await read(options.context);
  const proxy = target.cluster['proxy-url'];
  if (proxy) options.log.info(`The API server is reached through the proxy ${new URL(proxy).host}.`);
  // The context is pinned, so that `kubectl config use-context` does not move a running operator.
  const routes = new Routes({ ...options, target, reload: () => read(target.context) });
  // A plugin may call out, so it waits for the first request.
  if (!usesPlugin(target)) {
    await routes.read().catch((cause: unknown) => {
      throw new StartupError(`Cannot use the ${target.origin}: ${oneLine(messageOf(cause))}`, { cause });
    });
  }
  const onResponse = options.observe?.(target.server.host);
  const given = options.kubeconfig ? undefined : options.kubeConfig;
  let kubeConfig = given?.currentContext === target.context ? Promise.resolve(given) : undefined;
  return {
    transport: new HttpTransport({ ...options, server: addressOf(target.server), routes, onResponse }),
    inCluster: source.inCluster,
    inPod: Boolean(options.env.KUBERNETES_SERVICE_HOST),
    namespace: target.namespace,
    kubeConfig: () => (kubeConfig ??= toKubeConfig(target)),
  };
}

function withProxy(target: Target, { env, redactor }: ConnectOptions): Target {
  const proxy = proxyFor(target, env);
  if (proxy?.password) redactor.addRotating(proxy.password);
  return proxy ? { ...target, cluster: { ...target.cluster, 'proxy-url': proxy.href } } : target;
}

function locate(options: ConnectOptions): Source {
  const { env, kubeconfig, kubeConfig, context, serviceAccountFolder = SERVICE_ACCOUNT_FOLDER } = options;
  if (kubeconfig) return fromFiles([kubeconfig]);
  if (kubeConfig) return { inCluster: false, read: async (wanted) => readKubeConfigObject(kubeConfig, wanted) };
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  if (listed.length > 0) {
    const present = listed.filter((path) => existsSync(path));
    if (present.length > 0) return fromFiles(present);
    throw new StartupError(`KUBECONFIG names no file that exists: ${listed.join(', ')}. Correct it or unset it.`);
  }
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  // A context can only mean a kubeconfig.
  const inPod = host && !context;
  if (inPod && existsSync(join(serviceAccountFolder, 'token'))) {
    return { inCluster: true, read: () => readServiceAccount(serviceAccountFolder, host, port || '443') };
  }
  const inHome = join(env.HOME || homedir(), '.kube', 'config');
  if (existsSync(inHome)) return fromFiles([inHome]);
  throw new StartupError(
    inPod
      ? `No kubeconfig, and no service account token in ${serviceAccountFolder}. Set automountServiceAccountToken: true on the Pod.`
      : `No kubeconfig: KUBECONFIG is not set and ${inHome} does not exist. Set KUBECONFIG to your cluster's file.`,
  );
}

function fromFiles(paths: readonly string[]): Source {
  const absolute = paths.map((path) => resolve(path));
  return { inCluster: false, read: (context) => readKubeconfig(absolute, context) };
}

async function readServiceAccount(folder: string, host: string, port: string): Promise<Target> {
  const origin = `service account in ${folder}`;
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const cluster = { server, 'certificate-authority': join(folder, 'ca.crt') };
  const namespace = await readFile(join(folder, 'namespace'), 'utf8').catch(() => '');
  return {
    origin,
    context: 'in-cluster',
    server: serverOf(cluster, origin),
    cluster,
    user: { tokenFile: join(folder, 'token') },
    namespace: namespace.trim() || undefined,
  };
}
