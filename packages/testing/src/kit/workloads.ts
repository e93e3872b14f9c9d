import type { KubernetesObject } from '../../../core/src/index.js';

type Workload = KubernetesObject & {
  spec?: { replicas?: number; completions?: number; resources?: { requests?: object } };
  status?: { startTime?: string; completionTime?: string };
};

/** The status that a cluster with nodes would give the object in the end. */
export function readyStatusOf({ kind, metadata, spec, status }: Workload): object {
  const now = `${new Date().toISOString().slice(0, 19)}Z`;
  const holds = (...types: string[]) => types.map((type) => ({ type, status: 'True', lastTransitionTime: now }));
  const observedGeneration = metadata.generation;
  const replicas = spec?.replicas ?? 1;
  const counts = { observedGeneration, replicas, readyReplicas: replicas, availableReplicas: replicas };
  switch (kind) {
    case 'Deployment':
      return { ...counts, updatedReplicas: replicas, conditions: holds('Available', 'Progressing') };
    case 'StatefulSet':
      return { ...counts, updatedReplicas: replicas, currentReplicas: replicas };
    case 'ReplicaSet':
      return counts;
    case 'DaemonSet':
      const nodes = { desiredNumberScheduled: 1, currentNumberScheduled: 1, updatedNumberScheduled: 1 };
      return { observedGeneration, ...nodes, numberReady: 1, numberAvailable: 1 };
    case 'Job':
      // The server refuses a change to either.
      const times = { startTime: status?.startTime ?? now, completionTime: status?.completionTime ?? now };
      return { ...times, succeeded: spec?.completions ?? 1, conditions: holds('SuccessCriteriaMet', 'Complete') };
    case 'Pod':
      return { phase: 'Running', conditions: holds('Initialized', 'ContainersReady', 'Ready') };
    case 'PersistentVolumeClaim':
      return { phase: 'Bound', capacity: spec?.resources?.requests };
    default:
      throw new Error(
        `makeReady knows workloads and claims, but not ${kind}. Write its status with client.patchStatus.`,
      );
  }
}
