import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { accessTo, readAuthority, writeKubeconfig, type ControlPlaneAccess } from './access.js';
import { AdminClient } from './admin-client.js';
import { findBinaries, type Binaries } from './binaries.js';
import { createCertificates } from './certificates.js';
import { startControllerManager } from './controller-manager.js';
import { untilCrdsAreDiscovered } from './discovery.js';
import { apiServerFlags, etcdFlags, freePorts, kubeletFlags, untilReady } from './servers.js';
import { startStandIn } from './stand-in/collector.js';
import { Workspace } from './workspace.js';

/** How to start a control plane. */
export interface ControlPlaneOptions {
  /** The Kubernetes version, like `1.33`. Default: `TENDER_KUBERNETES_VERSION`. `KUBEBUILDER_ASSETS` overrides both. */
  version?: string;
  /** Flags to add to kube-apiserver's, or to replace, without the leading dashes. */
  apiServerFlags?: Record<string, string | number | boolean>;
  /** Runs Kubernetes' workload controllers with a simulated node and storage, so that Pods become ready. */
  pods?: boolean;
}

const NO_PODS = 'Pods are not simulated, so workloads do not become ready: there is no kube-controller-manager.';

/** A control plane that this process owns. */
export interface ControlPlane extends ControlPlaneAccess {
  /** Kills the API server and waits for a new one, with the same address and data. */
  restartApiServer(): Promise<void>;
  /** Ends the servers and removes their data. */
  stop(): Promise<void>;
}

/**
 * Starts etcd, kube-apiserver and a garbage collector on loopback, installing them first if need be.
 * They do not keep this process alive, and they end with it, however it ends.
 */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  return startFrom(await findBinaries(options.version), options);
}

/** Starts a control plane from the given programs. */
export async function startFrom(binaries: Binaries, options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  if (options.pods && !binaries.controllerManager) process.stderr.write(`${NO_PODS}\n`);
  for (let attempt = 1; ; attempt++) {
    const workspace = new Workspace();
    try {
      return await boot(workspace, binaries, options);
    } catch (cause) {
      await workspace.close();
      const { message } = cause as Error;
      // Someone else can take a free port before our server binds it.
      if (attempt < 3 && message.includes('address already in use')) continue;
      throw new Error(`Cannot start the control plane: ${message}`, { cause });
    }
  }
}

async function boot(workspace: Workspace, binaries: Binaries, options: ControlPlaneOptions): Promise<ControlPlane> {
  const { directory } = workspace;
  const ports = await freePorts();
  const etcd = workspace.run(binaries.etcd, etcdFlags(ports));
  const token = await createCredentials(directory);
  const server = `https://127.0.0.1:${ports.api}`;
  const kubeconfig = writeKubeconfig({ server, token, directory }, {}, 'kubeconfig');
  const client = new AdminClient(server, token, readAuthority(directory));
  const backgroundClient = () => new AdminClient(server, token, readAuthority(directory), true);
  const simulatesPods = Boolean(options.pods && binaries.controllerManager);
  const flags = {
    ...apiServerFlags(ports),
    ...options.apiServerFlags,
    ...(simulatesPods && kubeletFlags(options.apiServerFlags?.['feature-gates'])),
  };

  async function startApiServer() {
    const program = workspace.run(binaries.apiServer, flags);
    await untilReady('kube-apiserver', [etcd, program], async () => {
      await client.send('GET', '/readyz');
      // The server makes its namespaces in the background.
      for (const name of ['default', 'kube-system']) await client.send('GET', `/api/v1/namespaces/${name}`);
    });
    return program;
  }
  let apiServer = await startApiServer();
  const collector = binaries.controllerManager
    ? startControllerManager(workspace, binaries.controllerManager, kubeconfig, client, simulatesPods)
    : startStandIn(backgroundClient());
  const node = simulatesPods ? await import('../simulated-node/node.js') : undefined;
  const stopNode = await node?.startSimulatedNode(backgroundClient(), directory);
  const address = { server, token, kubeconfig, kubectl: binaries.kubectl, directory, simulatesPods };

  async function refreshCollector(): Promise<void> {
    // A kind that discovery never lists, such as one that an APIService hides, must not hold up the others.
    await untilCrdsAreDiscovered(client).catch(() => {});
    await collector.refresh();
  }

  return {
    ...accessTo(address, refreshCollector),
    async restartApiServer() {
      await apiServer.kill();
      apiServer = await startApiServer();
      // The controller manager gives up if the server goes while it starts, and otherwise backs off for long.
      await refreshCollector();
    },
    async stop() {
      stopNode?.();
      await collector.stop();
      client.close();
      await workspace.close();
    },
  };
}

/** Writes the keys and certificates that the flags name, and returns the administrator's token. */
async function createCredentials(directory: string): Promise<string> {
  const token = randomUUID();
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  await writeFile(join(directory, 'service-accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  await writeFile(join(directory, 'tokens.csv'), `${token},admin,admin,system:masters\n`);
  await createCertificates(directory);
  return token;
}
