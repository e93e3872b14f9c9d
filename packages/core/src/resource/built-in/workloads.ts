import type * as models from '@kubernetes/client-node';
import type { BuiltIn } from '../wire.js';
import { builtIn } from './describe.js';

/** An object of the kind ControllerRevision. */
export type ControllerRevision = BuiltIn<'apps/v1', 'ControllerRevision', models.V1ControllerRevision>;
/** The kind ControllerRevision of `apps/v1`. */
export const ControllerRevision = builtIn<ControllerRevision>('apps/v1', 'ControllerRevision');

/** An object of the kind DaemonSet. */
export type DaemonSet = BuiltIn<'apps/v1', 'DaemonSet', models.V1DaemonSet>;
/** The kind DaemonSet of `apps/v1`. */
export const DaemonSet = builtIn<DaemonSet>('apps/v1', 'DaemonSet', { hasStatus: true });

/** An object of the kind Deployment. */
export type Deployment = BuiltIn<'apps/v1', 'Deployment', models.V1Deployment>;
/** The kind Deployment of `apps/v1`. */
export const Deployment = builtIn<Deployment>('apps/v1', 'Deployment', { hasStatus: true });

/** An object of the kind ReplicaSet. */
export type ReplicaSet = BuiltIn<'apps/v1', 'ReplicaSet', models.V1ReplicaSet>;
/** The kind ReplicaSet of `apps/v1`. */
export const ReplicaSet = builtIn<ReplicaSet>('apps/v1', 'ReplicaSet', { hasStatus: true });

/** An object of the kind StatefulSet. */
export type StatefulSet = BuiltIn<'apps/v1', 'StatefulSet', models.V1StatefulSet>;
/** The kind StatefulSet of `apps/v1`. */
export const StatefulSet = builtIn<StatefulSet>('apps/v1', 'StatefulSet', { hasStatus: true });

/** An object of the kind HorizontalPodAutoscaler. */
export type HorizontalPodAutoscaler = BuiltIn<
  'autoscaling/v2',
  'HorizontalPodAutoscaler',
  models.V2HorizontalPodAutoscaler
>;
/** The kind HorizontalPodAutoscaler of `autoscaling/v2`. */
export const HorizontalPodAutoscaler = builtIn<HorizontalPodAutoscaler>('autoscaling/v2', 'HorizontalPodAutoscaler', {
  hasStatus: true,
});

/** An object of the kind CronJob. */
export type CronJob = BuiltIn<'batch/v1', 'CronJob', models.V1CronJob>;
/** The kind CronJob of `batch/v1`. */
export const CronJob = builtIn<CronJob>('batch/v1', 'CronJob', { hasStatus: true });

/** An object of the kind Job. */
export type Job = BuiltIn<'batch/v1', 'Job', models.V1Job>;
/** The kind Job of `batch/v1`. */
export const Job = builtIn<Job>('batch/v1', 'Job', { hasStatus: true });

/** An object of the kind RuntimeClass. */
export type RuntimeClass = BuiltIn<'node.k8s.io/v1', 'RuntimeClass', models.V1RuntimeClass>;
/** The kind RuntimeClass of `node.k8s.io/v1`. */
export const RuntimeClass = builtIn<RuntimeClass>('node.k8s.io/v1', 'RuntimeClass', { scope: 'Cluster' });

/** An object of the kind PodDisruptionBudget. */
export type PodDisruptionBudget = BuiltIn<'policy/v1', 'PodDisruptionBudget', models.V1PodDisruptionBudget>;
/** The kind PodDisruptionBudget of `policy/v1`. */
export const PodDisruptionBudget = builtIn<PodDisruptionBudget>('policy/v1', 'PodDisruptionBudget', {
  hasStatus: true,
});

/** An object of the kind PriorityClass. */
export type PriorityClass = BuiltIn<'scheduling.k8s.io/v1', 'PriorityClass', models.V1PriorityClass>;
/** The kind PriorityClass of `scheduling.k8s.io/v1`. */
export const PriorityClass = builtIn<PriorityClass>('scheduling.k8s.io/v1', 'PriorityClass', { scope: 'Cluster' });
