import type * as kinds from '../resource/built-in.js';
import type { KubernetesObject } from '../resource/object.js';
import { compareQuantities } from '../resource/quantity.js';
import { groupOf } from '../resource/resource-type.js';
import { own } from '../support/json.js';
import { awaitedByConditions, explained, holds, unmet, unobserved } from './conditions.js';
import { daemonSet, deployment, job, pod, replicaSet, statefulSet } from './workloads.js';

/** What a dependent gives: one object, a read-only dependent's list, or a bulk dependent's map. */
type Objects = KubernetesObject | readonly KubernetesObject[] | ReadonlyMap<string, KubernetesObject> | undefined;

/** Not every group under k8s.io is built in: the Gateway API's kinds are custom resources. */
const BUILT_IN_GROUP =
  /^([^.]*|(admissionregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

/** By group and kind. Each says what the object waits for, as the rest of a sentence that begins with its name. */
const RULES: Record<string, (object: never) => string | undefined> = {
  'apps/Deployment': deployment,
  'apps/StatefulSet': statefulSet,
  'apps/DaemonSet': daemonSet,
  'apps/ReplicaSet': replicaSet,
  '/ReplicationController': replicaSet,
  'batch/Job': job,
  '/Pod': pod,
  '/Node': (node: kinds.Node) => unmet(node, 'Ready'),
  '/PersistentVolumeClaim': claim,
  '/PersistentVolume': ({ status }: kinds.PersistentVolume) =>
    /^(Available|Bound)$/.test(status?.phase ?? '') ? undefined : `is ${status?.phase ?? 'Pending'}`,
  '/Service': (service: kinds.Service) => (service.spec?.type === 'LoadBalancer' ? address(service) : undefined),
  'networking.k8s.io/Ingress': address,
  'policy/PodDisruptionBudget': unobserved,
  'certificates.k8s.io/CertificateSigningRequest': (request: kinds.CertificateSigningRequest) =>
    request.status?.certificate
      ? undefined
      : explained('has no certificate', holds(request, 'Denied') ?? holds(request, 'Failed')),
  'storage.k8s.io/VolumeAttachment': ({ status }: kinds.VolumeAttachment) =>
    status?.attached ? undefined : explained('is not attached', status?.attachError),
  'apiextensions.k8s.io/CustomResourceDefinition': (crd: kinds.CustomResourceDefinition) => unmet(crd, 'Established'),
};

function claim({ spec, status }: kinds.PersistentVolumeClaim): string | undefined {
  if (status?.phase !== 'Bound') return status?.phase === 'Lost' ? 'has lost its volume' : 'is not bound';
  const [size, wanted] = [status.capacity?.['storage'], spec?.resources?.requests?.['storage']];
  return size && wanted && compareQuantities(size, wanted) < 0 ? `has ${size}, and grows to ${wanted}` : undefined;
}

function address({ status }: kinds.Service | kinds.Ingress): string | undefined {
  return status?.loadBalancer?.ingress?.some(({ ip, hostname }) => ip || hostname) ? undefined : 'has no address yet';
}

function awaitedBy(object: KubernetesObject): string | undefined {
  if (object.metadata.deletionTimestamp) return 'is being deleted';
  const group = groupOf(object.apiVersion);
  const rule = own(RULES, `${group}/${object.kind}`);
  if (rule) return rule(object as never);
  return BUILT_IN_GROUP.test(group) ? undefined : awaitedByConditions(object);
}

/** Why `isReady` is false, such as `StatefulSet db has 1 of 3 Pods available`. Undefined if it is true. */
export function whyNotReady(objects: Objects): string | undefined {
  // An empty list is a read that found nothing, where an empty map is a wish for nothing.
  if (!objects || (Array.isArray(objects) && objects.length === 0)) return 'it does not exist';
  const reasons = ('metadata' in objects ? [objects] : [...objects.values()]).flatMap((object) => {
    const awaited = awaitedBy(object);
    return awaited ? [`${object.kind} ${object.metadata.name} ${awaited}`] : [];
  });
  return reasons.length > 1 ? `${reasons[0]}; ${reasons.length - 1} more not ready` : reasons[0];
}

/** Whether each object has become what its present spec asks for. As a `readyWhen`, it says what it waits for. */
export function isReady(objects: Objects): boolean {
  return whyNotReady(objects) === undefined;
}
