// What each kind that runs Pods waits for.
import type {
  DaemonSet,
  Deployment,
  Job,
  Pod,
  ReplicaSet,
  ReplicationController,
  StatefulSet,
} from '../resource/built-in.js';
import { conditionOf, explained, holds, unobserved, unobservedIfStated } from './conditions.js';

const ON_DELETE = 'updated, and updates the others only when they are deleted';

function fewer(count = 0, wanted: number, state: string): string | undefined {
  return count < wanted ? `has ${count} of ${wanted} Pods ${state}` : undefined;
}

function surplus(count = 0, wanted: number): string | undefined {
  return count > wanted ? `has ${count} Pods, and wants ${wanted}` : undefined;
}

export function deployment(object: Deployment): string | undefined {
  const { spec, status } = object;
  const wanted = spec?.replicas ?? 1;
  const awaited =
    fewer(status?.updatedReplicas, wanted, spec?.paused ? 'updated, and is paused' : 'updated') ??
    surplus(status?.replicas, wanted) ??
    fewer(status?.availableReplicas, wanted, 'available');
  const progress = conditionOf(object, 'Progressing');
  const trouble = holds(object, 'ReplicaFailure') ?? (progress?.['status'] === 'False' ? progress : undefined);
  return unobserved(object) ?? (awaited && explained(awaited, trouble));
}

export function statefulSet(object: StatefulSet): string | undefined {
  const { spec, status } = object;
  const wanted = spec?.replicas ?? 1;
  const isOnDelete = spec?.updateStrategy?.type === 'OnDelete';
  // Pods below the partition are meant to stay as they are.
  const held = isOnDelete ? 0 : (spec?.updateStrategy?.rollingUpdate?.partition ?? 0);
  const missing = (status?.replicas ?? 0) < wanted;
  return (
    unobserved(object) ??
    surplus(status?.replicas, wanted) ??
    (missing ? undefined : fewer(status?.updatedReplicas, wanted - held, isOnDelete ? ON_DELETE : 'updated')) ??
    fewer(status?.availableReplicas, wanted, 'available')
  );
}

export function daemonSet(object: DaemonSet): string | undefined {
  const { spec, status } = object;
  const wanted = status?.desiredNumberScheduled ?? 0;
  return (
    unobserved(object) ??
    fewer(status?.updatedNumberScheduled, wanted, spec?.updateStrategy?.type === 'OnDelete' ? ON_DELETE : 'updated') ??
    fewer(status?.numberAvailable, wanted, 'available')
  );
}

export function replicaSet(object: ReplicaSet | ReplicationController): string | undefined {
  const wanted = object.spec?.replicas ?? 1;
  const awaited =
    surplus(object.status?.replicas, wanted) ?? fewer(object.status?.availableReplicas, wanted, 'available');
  return unobserved(object) ?? (awaited && explained(awaited, holds(object, 'ReplicaFailure')));
}

export function job(object: Job): string | undefined {
  const failure = holds(object, 'Failed') ?? holds(object, 'FailureTarget');
  if (failure) return explained('has failed', failure);
  if (holds(object, 'Complete')) return undefined;
  return object.spec?.suspend ? 'is suspended' : 'has not finished';
}

export function pod(object: Pod): string | undefined {
  const { status = {} } = object;
  if (status.phase === 'Succeeded') return undefined;
  if (status.phase === 'Failed') return explained('has failed', status);
  // Such a Pod runs to an end, like a Job, and is Ready all the while.
  if (holds(object, 'Ready'))
    return /^(Never|OnFailure)$/.test(object.spec?.restartPolicy ?? '')
      ? 'has not finished'
      : unobservedIfStated(object);
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  const stuck = containers.find(({ state }) => state?.waiting);
  if (stuck) return explained(`waits for its container ${stuck.name}`, { reason: stuck.state?.waiting?.reason });
  const scheduling = conditionOf(object, 'PodScheduled');
  if (scheduling?.['status'] === 'False') return explained('is not scheduled', scheduling);
  return explained('is not Ready', conditionOf(object, 'Ready'));
}
