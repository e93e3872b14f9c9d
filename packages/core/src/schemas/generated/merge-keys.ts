// Generated from Kubernetes 1.34 by packages/tooling/src/generate-schemas.js. Do not edit.

/** By type and field. A list with a `key` is merged: by that field, or by value if it is empty. */
export const MERGING: Record<string, Record<string, { key?: string; type?: string }>> = {
  APIService: { metadata: { type: 'ObjectMeta' } },
  CSIDriver: { metadata: { type: 'ObjectMeta' } },
  CSINode: { metadata: { type: 'ObjectMeta' }, spec: { type: 'CSINodeSpec' } },
  CSINodeSpec: { drivers: { key: 'name' } },
  CSIStorageCapacity: { metadata: { type: 'ObjectMeta' } },
  CertificateSigningRequest: { metadata: { type: 'ObjectMeta' } },
  ClusterRole: { metadata: { type: 'ObjectMeta' } },
  ClusterRoleBinding: { metadata: { type: 'ObjectMeta' } },
  ConfigMap: { metadata: { type: 'ObjectMeta' } },
  Container: {
    env: { key: 'name' },
    ports: { key: 'containerPort' },
    volumeDevices: { key: 'devicePath' },
    volumeMounts: { key: 'mountPath' },
  },
  ControllerRevision: { metadata: { type: 'ObjectMeta' } },
  CronJob: { metadata: { type: 'ObjectMeta' }, spec: { type: 'CronJobSpec' } },
  CronJobSpec: { jobTemplate: { type: 'JobTemplateSpec' } },
  CustomResourceDefinition: { metadata: { type: 'ObjectMeta' } },
  DaemonSet: { metadata: { type: 'ObjectMeta' }, spec: { type: 'DaemonSetSpec' } },
  DaemonSetSpec: { template: { type: 'PodTemplateSpec' } },
  Deployment: { metadata: { type: 'ObjectMeta' }, spec: { type: 'DeploymentSpec' } },
  DeploymentSpec: { template: { type: 'PodTemplateSpec' } },
  DeviceClass: { metadata: { type: 'ObjectMeta' } },
  EndpointSlice: { metadata: { type: 'ObjectMeta' } },
  Endpoints: { metadata: { type: 'ObjectMeta' } },
  EphemeralContainer: {
    env: { key: 'name' },
    ports: { key: 'containerPort' },
    volumeDevices: { key: 'devicePath' },
    volumeMounts: { key: 'mountPath' },
  },
  EphemeralVolumeSource: { volumeClaimTemplate: { type: 'PersistentVolumeClaimTemplate' } },
  Event: { metadata: { type: 'ObjectMeta' } },
  FlowSchema: { metadata: { type: 'ObjectMeta' } },
  HorizontalPodAutoscaler: { metadata: { type: 'ObjectMeta' } },
  IPAddress: { metadata: { type: 'ObjectMeta' } },
  Ingress: { metadata: { type: 'ObjectMeta' } },
  IngressClass: { metadata: { type: 'ObjectMeta' } },
  Job: { metadata: { type: 'ObjectMeta' }, spec: { type: 'JobSpec' } },
  JobSpec: { template: { type: 'PodTemplateSpec' } },
  JobTemplateSpec: { metadata: { type: 'ObjectMeta' }, spec: { type: 'JobSpec' } },
  Lease: { metadata: { type: 'ObjectMeta' } },
  LimitRange: { metadata: { type: 'ObjectMeta' } },
  MutatingWebhook: { matchConditions: { key: 'name' } },
  MutatingWebhookConfiguration: {
    metadata: { type: 'ObjectMeta' },
    webhooks: { key: 'name', type: 'MutatingWebhook' },
  },
  Namespace: { metadata: { type: 'ObjectMeta' } },
  NetworkPolicy: { metadata: { type: 'ObjectMeta' } },
  Node: { metadata: { type: 'ObjectMeta' }, spec: { type: 'NodeSpec' } },
  NodeSpec: { podCIDRs: { key: '' } },
  ObjectMeta: { finalizers: { key: '' }, ownerReferences: { key: 'uid' } },
  PersistentVolume: { metadata: { type: 'ObjectMeta' } },
  PersistentVolumeClaim: { metadata: { type: 'ObjectMeta' } },
  PersistentVolumeClaimTemplate: { metadata: { type: 'ObjectMeta' } },
  Pod: { metadata: { type: 'ObjectMeta' }, spec: { type: 'PodSpec' } },
  PodDisruptionBudget: { metadata: { type: 'ObjectMeta' } },
  PodSpec: {
    containers: { key: 'name', type: 'Container' },
    ephemeralContainers: { key: 'name', type: 'EphemeralContainer' },
    hostAliases: { key: 'ip' },
    imagePullSecrets: { key: 'name' },
    initContainers: { key: 'name', type: 'Container' },
    resourceClaims: { key: 'name' },
    schedulingGates: { key: 'name' },
    topologySpreadConstraints: { key: 'topologyKey' },
    volumes: { key: 'name', type: 'Volume' },
  },
  PodTemplate: { metadata: { type: 'ObjectMeta' }, template: { type: 'PodTemplateSpec' } },
  PodTemplateSpec: { metadata: { type: 'ObjectMeta' }, spec: { type: 'PodSpec' } },
  PriorityClass: { metadata: { type: 'ObjectMeta' } },
  PriorityLevelConfiguration: { metadata: { type: 'ObjectMeta' } },
  ReplicaSet: { metadata: { type: 'ObjectMeta' }, spec: { type: 'ReplicaSetSpec' } },
  ReplicaSetSpec: { template: { type: 'PodTemplateSpec' } },
  ReplicationController: { metadata: { type: 'ObjectMeta' }, spec: { type: 'ReplicationControllerSpec' } },
  ReplicationControllerSpec: { template: { type: 'PodTemplateSpec' } },
  ResourceClaim: { metadata: { type: 'ObjectMeta' } },
  ResourceClaimTemplate: { metadata: { type: 'ObjectMeta' }, spec: { type: 'ResourceClaimTemplateSpec' } },
  ResourceClaimTemplateSpec: { metadata: { type: 'ObjectMeta' } },
  ResourceQuota: { metadata: { type: 'ObjectMeta' } },
  ResourceSlice: { metadata: { type: 'ObjectMeta' } },
  Role: { metadata: { type: 'ObjectMeta' } },
  RoleBinding: { metadata: { type: 'ObjectMeta' } },
  RuntimeClass: { metadata: { type: 'ObjectMeta' } },
  Secret: { metadata: { type: 'ObjectMeta' } },
  Service: { metadata: { type: 'ObjectMeta' }, spec: { type: 'ServiceSpec' } },
  ServiceAccount: { metadata: { type: 'ObjectMeta' }, secrets: { key: 'name' } },
  ServiceCIDR: { metadata: { type: 'ObjectMeta' } },
  ServiceSpec: { ports: { key: 'port' } },
  StatefulSet: { metadata: { type: 'ObjectMeta' }, spec: { type: 'StatefulSetSpec' } },
  StatefulSetSpec: { template: { type: 'PodTemplateSpec' } },
  StorageClass: { metadata: { type: 'ObjectMeta' } },
  ValidatingAdmissionPolicy: { metadata: { type: 'ObjectMeta' }, spec: { type: 'ValidatingAdmissionPolicySpec' } },
  ValidatingAdmissionPolicyBinding: { metadata: { type: 'ObjectMeta' } },
  ValidatingAdmissionPolicySpec: { matchConditions: { key: 'name' }, variables: { key: 'name' } },
  ValidatingWebhook: { matchConditions: { key: 'name' } },
  ValidatingWebhookConfiguration: {
    metadata: { type: 'ObjectMeta' },
    webhooks: { key: 'name', type: 'ValidatingWebhook' },
  },
  Volume: { ephemeral: { type: 'EphemeralVolumeSource' } },
  VolumeAttachment: { metadata: { type: 'ObjectMeta' } },
  VolumeAttributesClass: { metadata: { type: 'ObjectMeta' } },
};

/** The fields by which lists of these names are merged. */
export interface MergeKeys {
  containers: 'name';
  drivers: 'name';
  env: 'name';
  ephemeralContainers: 'name';
  hostAliases: 'ip';
  imagePullSecrets: 'name';
  initContainers: 'name';
  matchConditions: 'name';
  ownerReferences: 'uid';
  ports: 'containerPort' | 'port';
  resourceClaims: 'name';
  schedulingGates: 'name';
  secrets: 'name';
  topologySpreadConstraints: 'topologyKey';
  variables: 'name';
  volumeDevices: 'devicePath';
  volumeMounts: 'mountPath';
  volumes: 'name';
  webhooks: 'name';
}

export const BUILT_IN_VERSIONS = [
  'admissionregistration.k8s.io/v1',
  'apiextensions.k8s.io/v1',
  'apiregistration.k8s.io/v1',
  'apps/v1',
  'autoscaling/v2',
  'batch/v1',
  'certificates.k8s.io/v1',
  'coordination.k8s.io/v1',
  'discovery.k8s.io/v1',
  'flowcontrol.apiserver.k8s.io/v1',
  'networking.k8s.io/v1',
  'node.k8s.io/v1',
  'policy/v1',
  'rbac.authorization.k8s.io/v1',
  'resource.k8s.io/v1',
  'scheduling.k8s.io/v1',
  'storage.k8s.io/v1',
  'v1',
];
