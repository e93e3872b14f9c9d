import type * as models from '@kubernetes/client-node';
import type { BuiltIn } from '../wire.js';
import { builtIn } from './describe.js';

/** An object of the kind EndpointSlice. */
export type EndpointSlice = BuiltIn<'discovery.k8s.io/v1', 'EndpointSlice', models.V1EndpointSlice>;
/** The kind EndpointSlice of `discovery.k8s.io/v1`. */
export const EndpointSlice = builtIn<EndpointSlice>('discovery.k8s.io/v1', 'EndpointSlice');

/** An object of the kind IPAddress. */
export type IPAddress = BuiltIn<'networking.k8s.io/v1', 'IPAddress', models.V1IPAddress>;
/** The kind IPAddress of `networking.k8s.io/v1`. */
export const IPAddress = builtIn<IPAddress>('networking.k8s.io/v1', 'IPAddress', { scope: 'Cluster' });

/** An object of the kind Ingress. */
export type Ingress = BuiltIn<'networking.k8s.io/v1', 'Ingress', models.V1Ingress>;
/** The kind Ingress of `networking.k8s.io/v1`. */
export const Ingress = builtIn<Ingress>('networking.k8s.io/v1', 'Ingress', { hasStatus: true });

/** An object of the kind IngressClass. */
export type IngressClass = BuiltIn<'networking.k8s.io/v1', 'IngressClass', models.V1IngressClass>;
/** The kind IngressClass of `networking.k8s.io/v1`. */
export const IngressClass = builtIn<IngressClass>('networking.k8s.io/v1', 'IngressClass', { scope: 'Cluster' });

/** An object of the kind NetworkPolicy. */
export type NetworkPolicy = BuiltIn<'networking.k8s.io/v1', 'NetworkPolicy', models.V1NetworkPolicy>;
/** The kind NetworkPolicy of `networking.k8s.io/v1`. */
export const NetworkPolicy = builtIn<NetworkPolicy>('networking.k8s.io/v1', 'NetworkPolicy');

/** An object of the kind ServiceCIDR. */
export type ServiceCIDR = BuiltIn<'networking.k8s.io/v1', 'ServiceCIDR', models.V1ServiceCIDR>;
/** The kind ServiceCIDR of `networking.k8s.io/v1`. */
export const ServiceCIDR = builtIn<ServiceCIDR>('networking.k8s.io/v1', 'ServiceCIDR', {
  scope: 'Cluster',
  hasStatus: true,
});

/** An object of the kind DeviceClass. */
export type DeviceClass = BuiltIn<'resource.k8s.io/v1', 'DeviceClass', models.V1DeviceClass>;
/** The kind DeviceClass of `resource.k8s.io/v1`. */
export const DeviceClass = builtIn<DeviceClass>('resource.k8s.io/v1', 'DeviceClass', { scope: 'Cluster' });

/** An object of the kind ResourceClaim. */
export type ResourceClaim = BuiltIn<'resource.k8s.io/v1', 'ResourceClaim', models.ResourceV1ResourceClaim>;
/** The kind ResourceClaim of `resource.k8s.io/v1`. */
export const ResourceClaim = builtIn<ResourceClaim>('resource.k8s.io/v1', 'ResourceClaim', { hasStatus: true });

/** An object of the kind ResourceClaimTemplate. */
export type ResourceClaimTemplate = BuiltIn<
  'resource.k8s.io/v1',
  'ResourceClaimTemplate',
  models.V1ResourceClaimTemplate
>;
/** The kind ResourceClaimTemplate of `resource.k8s.io/v1`. */
export const ResourceClaimTemplate = builtIn<ResourceClaimTemplate>('resource.k8s.io/v1', 'ResourceClaimTemplate');

/** An object of the kind ResourceSlice. */
export type ResourceSlice = BuiltIn<'resource.k8s.io/v1', 'ResourceSlice', models.V1ResourceSlice>;
/** The kind ResourceSlice of `resource.k8s.io/v1`. */
export const ResourceSlice = builtIn<ResourceSlice>('resource.k8s.io/v1', 'ResourceSlice', { scope: 'Cluster' });

/** An object of the kind CSIDriver. */
export type CSIDriver = BuiltIn<'storage.k8s.io/v1', 'CSIDriver', models.V1CSIDriver>;
/** The kind CSIDriver of `storage.k8s.io/v1`. */
export const CSIDriver = builtIn<CSIDriver>('storage.k8s.io/v1', 'CSIDriver', { scope: 'Cluster' });

/** An object of the kind CSINode. */
export type CSINode = BuiltIn<'storage.k8s.io/v1', 'CSINode', models.V1CSINode>;
/** The kind CSINode of `storage.k8s.io/v1`. */
export const CSINode = builtIn<CSINode>('storage.k8s.io/v1', 'CSINode', { scope: 'Cluster' });

/** An object of the kind CSIStorageCapacity. */
export type CSIStorageCapacity = BuiltIn<'storage.k8s.io/v1', 'CSIStorageCapacity', models.V1CSIStorageCapacity>;
/** The kind CSIStorageCapacity of `storage.k8s.io/v1`. */
export const CSIStorageCapacity = builtIn<CSIStorageCapacity>('storage.k8s.io/v1', 'CSIStorageCapacity');

/** An object of the kind StorageClass. */
export type StorageClass = BuiltIn<'storage.k8s.io/v1', 'StorageClass', models.V1StorageClass>;
/** The kind StorageClass of `storage.k8s.io/v1`. */
export const StorageClass = builtIn<StorageClass>('storage.k8s.io/v1', 'StorageClass', { scope: 'Cluster' });

/** An object of the kind VolumeAttachment. */
export type VolumeAttachment = BuiltIn<'storage.k8s.io/v1', 'VolumeAttachment', models.V1VolumeAttachment>;
/** The kind VolumeAttachment of `storage.k8s.io/v1`. */
export const VolumeAttachment = builtIn<VolumeAttachment>('storage.k8s.io/v1', 'VolumeAttachment', {
  scope: 'Cluster',
  hasStatus: true,
});

/** An object of the kind VolumeAttributesClass. */
export type VolumeAttributesClass = BuiltIn<
  'storage.k8s.io/v1',
  'VolumeAttributesClass',
  models.V1VolumeAttributesClass
>;
/** The kind VolumeAttributesClass of `storage.k8s.io/v1`. */
export const VolumeAttributesClass = builtIn<VolumeAttributesClass>('storage.k8s.io/v1', 'VolumeAttributesClass', {
  scope: 'Cluster',
});
