import type * as models from '@kubernetes/client-node';
import type { BuiltIn } from '../wire.js';
import { builtIn } from './describe.js';

/** An object of the kind ConfigMap. */
export type ConfigMap = BuiltIn<'v1', 'ConfigMap', models.V1ConfigMap>;
/** The kind ConfigMap of `v1`. */
export const ConfigMap = builtIn<ConfigMap>('v1', 'ConfigMap');

/** An object of the kind Endpoints. */
export type Endpoints = BuiltIn<'v1', 'Endpoints', models.V1Endpoints>;
/** The kind Endpoints of `v1`. */
export const Endpoints = builtIn<Endpoints>('v1', 'Endpoints');

/** An object of the kind Event. */
export type Event = BuiltIn<'v1', 'Event', models.CoreV1Event>;
/** The kind Event of `v1`. */
export const Event = builtIn<Event>('v1', 'Event');

/** An object of the kind LimitRange. */
export type LimitRange = BuiltIn<'v1', 'LimitRange', models.V1LimitRange>;
/** The kind LimitRange of `v1`. */
export const LimitRange = builtIn<LimitRange>('v1', 'LimitRange');

/** An object of the kind Namespace. */
export type Namespace = BuiltIn<'v1', 'Namespace', models.V1Namespace>;
/** The kind Namespace of `v1`. */
export const Namespace = builtIn<Namespace>('v1', 'Namespace', { scope: 'Cluster', hasStatus: true });

/** An object of the kind Node. */
export type Node = BuiltIn<'v1', 'Node', models.V1Node>;
/** The kind Node of `v1`. */
export const Node = builtIn<Node>('v1', 'Node', { scope: 'Cluster', hasStatus: true });

/** An object of the kind PersistentVolume. */
export type PersistentVolume = BuiltIn<'v1', 'PersistentVolume', models.V1PersistentVolume>;
/** The kind PersistentVolume of `v1`. */
export const PersistentVolume = builtIn<PersistentVolume>('v1', 'PersistentVolume', {
  scope: 'Cluster',
  hasStatus: true,
});

/** An object of the kind PersistentVolumeClaim. */
export type PersistentVolumeClaim = BuiltIn<'v1', 'PersistentVolumeClaim', models.V1PersistentVolumeClaim>;
/** The kind PersistentVolumeClaim of `v1`. */
export const PersistentVolumeClaim = builtIn<PersistentVolumeClaim>('v1', 'PersistentVolumeClaim', { hasStatus: true });

/** An object of the kind Pod. */
export type Pod = BuiltIn<'v1', 'Pod', models.V1Pod>;
/** The kind Pod of `v1`. */
export const Pod = builtIn<Pod>('v1', 'Pod', { hasStatus: true });

/** An object of the kind PodTemplate. */
export type PodTemplate = BuiltIn<'v1', 'PodTemplate', models.V1PodTemplate>;
/** The kind PodTemplate of `v1`. */
export const PodTemplate = builtIn<PodTemplate>('v1', 'PodTemplate');

/** An object of the kind ReplicationController. */
export type ReplicationController = BuiltIn<'v1', 'ReplicationController', models.V1ReplicationController>;
/** The kind ReplicationController of `v1`. */
export const ReplicationController = builtIn<ReplicationController>('v1', 'ReplicationController', { hasStatus: true });

/** An object of the kind ResourceQuota. */
export type ResourceQuota = BuiltIn<'v1', 'ResourceQuota', models.V1ResourceQuota>;
/** The kind ResourceQuota of `v1`. */
export const ResourceQuota = builtIn<ResourceQuota>('v1', 'ResourceQuota', { hasStatus: true });

/** An object of the kind Secret. */
export type Secret = BuiltIn<'v1', 'Secret', models.V1Secret>;
/** The kind Secret of `v1`. */
export const Secret = builtIn<Secret>('v1', 'Secret');

/** An object of the kind Service. */
export type Service = BuiltIn<'v1', 'Service', models.V1Service>;
/** The kind Service of `v1`. */
export const Service = builtIn<Service>('v1', 'Service', { hasStatus: true });

/** An object of the kind ServiceAccount. */
export type ServiceAccount = BuiltIn<'v1', 'ServiceAccount', models.V1ServiceAccount>;
/** The kind ServiceAccount of `v1`. */
export const ServiceAccount = builtIn<ServiceAccount>('v1', 'ServiceAccount');
