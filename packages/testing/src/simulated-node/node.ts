import type { Namespace, PersistentVolume, PersistentVolumeClaim, Pod } from '../../../core/src/kinds.js';
import type { AdminClient } from '../control-plane/admin-client.js';
import { Follower } from './follow.js';
import { serveKubelet } from './kubelet-server.js';
import { claimsOf, NODE_NAME, PodLifecycle } from './pod-lifecycle.js';
import { Storage, VOLUMES } from './storage.js';

/** Adds a Node and a StorageClass, and acts for both until the returned function is called. */
export async function startSimulatedNode(client: AdminClient, directory: string): Promise<() => void> {
  const stopping = new AbortController();
  const { signal } = stopping;
  const stop = (): void => {
    stopping.abort();
    client.close();
  };
  const [lifecycle, storage] = [new PodLifecycle(client), new Storage(client)];
  // The client's sockets do not keep the process alive, but a caller who waits must.
  const alive = setInterval(() => {}, 60_000);
  try {
    await register(client, await serveKubelet(client, directory, signal));
    await storage.createDefaultClass();
  } catch (error) {
    stop();
    throw error;
  } finally {
    clearInterval(alive);
  }

  const pods = new Follower<Pod>(client, '/api/v1/pods', signal, (pod) => lifecycle.advance(pod));
  // A test changes its namespace's annotation when it changes its rules.
  new Follower<Namespace>(client, '/api/v1/namespaces', signal, ({ metadata }) => pods.revisit(metadata.name));
  new Follower<PersistentVolume>(client, VOLUMES, signal, (volume) => storage.reclaim(volume));
  new Follower<PersistentVolumeClaim>(client, '/api/v1/persistentvolumeclaims', signal, (claim) => {
    pods.revisit(claim.metadata.namespace, (pod) => claimsOf(pod).includes(claim.metadata.name));
    return storage.serve(claim);
  });
  return stop;
}

async function register(client: AdminClient, port: number): Promise<void> {
  const labels = { 'kubernetes.io/hostname': NODE_NAME, 'kubernetes.io/os': 'linux' };
  await client.send('POST', '/api/v1/nodes', {
    metadata: { name: NODE_NAME, labels },
    status: {
      addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
      daemonEndpoints: { kubeletEndpoint: { Port: port } },
      conditions: [{ type: 'Ready', status: 'True' }],
    },
  });
  // Admission taints each new Node as not ready.
  await client.send('PATCH', `/api/v1/nodes/${NODE_NAME}`, { spec: { taints: null } });
}
