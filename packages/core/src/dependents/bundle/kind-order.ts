import { qualifiedName, type ResourceType } from '../../resource/resource-type.js';

export const NAMESPACES = 'namespaces';
export const CRDS = 'customresourcedefinitions.apiextensions.k8s.io';

const CUSTOM = '*';

/** What is referred to goes before what refers to it. Webhooks go last: until their Pods run, they refuse writes. */
const ORDER = [
  NAMESPACES,
  CRDS,
  'priorityclasses.scheduling.k8s.io',
  'runtimeclasses.node.k8s.io',
  'resourcequotas',
  'limitranges',
  'networkpolicies.networking.k8s.io',
  'serviceaccounts',
  'clusterroles.rbac.authorization.k8s.io',
  'roles.rbac.authorization.k8s.io',
  'clusterrolebindings.rbac.authorization.k8s.io',
  'rolebindings.rbac.authorization.k8s.io',
  'secrets',
  'configmaps',
  'storageclasses.storage.k8s.io',
  'persistentvolumes',
  'persistentvolumeclaims',
  'services',
  'daemonsets.apps',
  'statefulsets.apps',
  'deployments.apps',
  'replicasets.apps',
  'pods',
  'jobs.batch',
  'cronjobs.batch',
  CUSTOM,
  'apiservices.apiregistration.k8s.io',
  'mutatingwebhookconfigurations.admissionregistration.k8s.io',
  'validatingwebhookconfigurations.admissionregistration.k8s.io',
];

function rankOf(type: ResourceType): number {
  const name = qualifiedName(type);
  return ORDER.indexOf(ORDER.includes(name) ? name : CUSTOM);
}

/** The order of writing, and the reverse of that of deleting. Kinds with no place of their own keep their order. */
export function inWritingOrder(kinds: readonly ResourceType[]): ResourceType[] {
  return kinds.toSorted((a, b) => rankOf(a) - rankOf(b));
}
