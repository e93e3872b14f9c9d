// What a few built-in kinds do that neither managedFields nor a refusal shows.
import { type KubernetesObject, specOf } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import { isObject, type JsonObject, objectAt } from '../support/json.js';
import { ApiError, hasCode } from '../transport/errors.js';
import type { DesiredState } from './desired-state.js';
import { managerOf, ourFields } from './drift.js';
import { holdOf } from './field-paths.js';

function isService({ group, kind }: ResourceType): boolean {
  return group === '' && kind === 'Service';
}

/** Manifests give an aggregated ClusterRole `rules: []` for Kubernetes to fill. Applied, that would empty it again. */
export function dropPlaceholders({ group, kind }: ResourceType, state: DesiredState): void {
  if (group !== 'rbac.authorization.k8s.io' || kind !== 'ClusterRole' || !state['aggregationRule']) return;
  if (Array.isArray(state['rules']) && state['rules'].length === 0) delete state['rules'];
}

/** Where a built-in workload holds the spec of its Pods. */
function podSpecPath({ group, kind }: ResourceType): string[] | undefined {
  if (group === 'batch' && kind === 'CronJob') return ['spec', 'jobTemplate', 'spec', 'template', 'spec'];
  const isWorkload = group === 'apps' || group === 'batch' || (group === '' && kind === 'ReplicationController');
  return isWorkload ? ['spec', 'template', 'spec'] : undefined;
}

/**
 * The server fills `serviceAccountName` and its old spelling, `serviceAccount`, from each other. So an account that
 * `desired` drops would come back from the other field, unless that is emptied in the same write.
 */
export function clearDroppedAccount(
  type: ResourceType,
  state: DesiredState,
  live: KubernetesObject,
  manager: string,
): void {
  const path = podSpecPath(type);
  const wanted = path && objectAt(state, path);
  if (!wanted || wanted['serviceAccountName'] || wanted['serviceAccount']) return;
  if (!objectAt(live, path)?.['serviceAccountName']) return;
  const ours = ourFields(live, manager);
  const isOurs = (name: string): boolean => ours !== undefined && holdOf(ours, live, [...path, name]) !== undefined;
  if (wanted['serviceAccountName'] === '' || isOurs('serviceAccountName')) wanted['serviceAccount'] = '';
  else if (isOurs('serviceAccount') && !managerOf(live, [...path, 'serviceAccountName'], manager))
    wanted['serviceAccountName'] = '';
}

/** Describes a change that the server would accept and not make. */
export function ignoredChange(
  type: ResourceType,
  state: DesiredState,
  live: KubernetesObject,
  manager: string,
): string | undefined {
  if (!isService(type) || specOf(live)['clusterIP'] !== 'None') return undefined;
  const { clusterIP, clusterIPs, type: serviceType } = specOf(state);
  if (clusterIP || clusterIPs || serviceType === 'ExternalName') return undefined;
  if (['clusterIP', 'clusterIPs'].some((name) => managerOf(live, ['spec', name], manager))) return undefined;
  return `Service "${live.metadata.name}" stays headless without spec.clusterIP: "None", since that field is immutable`;
}

/** The server allocates node ports before it validates, and answers a port that is named twice with a bare 500. */
export function asValidationError(type: ResourceType, error: unknown): unknown {
  if (!isService(type) || !hasCode(error, 500) || !/^duplicate nodePort: \{\w+ \d+\}$/.test(error.message))
    return error;
  const causes = [{ reason: 'FieldValueDuplicate', field: 'spec.ports' }];
  return new ApiError({ code: 422, reason: 'Invalid', message: error.message, details: { causes } });
}

/** A Service less the ports and addresses that the live one holds. They are free only once that is deleted. */
export function withoutAllocations(type: ResourceType, state: DesiredState, live: KubernetesObject): DesiredState {
  if (!isService(type)) return state;
  const portsOf = ({ ports }: JsonObject): JsonObject[] => (Array.isArray(ports) ? ports.filter(isObject) : []);
  const [spec, held] = [structuredClone(specOf(state)), specOf(live)];
  const heldPorts = new Set([held['healthCheckNodePort'], ...portsOf(held).map(({ nodePort }) => nodePort)]);
  if (spec['type'] === 'NodePort' || spec['type'] === 'LoadBalancer') {
    for (const port of portsOf(spec)) if (heldPorts.has(port['nodePort'])) delete port['nodePort'];
    if (heldPorts.has(spec['healthCheckNodePort'])) delete spec['healthCheckNodePort'];
  }
  const address: unknown = spec['clusterIP'] ?? (Array.isArray(spec['clusterIPs']) && spec['clusterIPs'][0]);
  if (address !== 'None' && address === held['clusterIP']) spec['clusterIP'] = spec['clusterIPs'] = undefined;
  return { ...state, spec };
}

/** Whether deleting the object deletes Pods that it runs. */
export function runsPods(live: KubernetesObject): boolean {
  const { template, jobTemplate } = specOf(live);
  return isObject(jobTemplate) || (isObject(template) && 'containers' in specOf(template));
}

export interface PodTemplate {
  metadata?: { annotations?: Record<string, string> | undefined } | undefined;
}

/** The Pod template of a workload, or of a custom kind that has one in the same place. */
export function podTemplateOf(object: object): PodTemplate | undefined {
  return objectAt(object, ['spec', 'jobTemplate', 'spec', 'template']) ?? objectAt(object, ['spec', 'template']);
}

const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

/** Without the time that `kubectl rollout restart` left in the old template, a replacement would restart the Pods. */
export function keepRestartTime(state: DesiredState, old: KubernetesObject, manager: string): void {
  const template = podTemplateOf(state);
  const time = podTemplateOf(old)?.metadata?.annotations?.[RESTARTED_AT];
  const path = ['spec', 'template', 'metadata', 'annotations', RESTARTED_AT];
  if (!template || time === undefined || managerOf(old, path, manager)) return;
  template.metadata = {
    ...template.metadata,
    annotations: { [RESTARTED_AT]: time, ...template.metadata?.annotations },
  };
}

/**
 * Where `desired` leaves the count to another party, a replacement would start with one Pod and delete the others.
 * So it gets the old count, which every later apply repeats until that party sets it again.
 */
export function keepReplicas(state: DesiredState, old: KubernetesObject, isReplaced: boolean, manager: string): void {
  const [spec, { replicas }] = [specOf(state), specOf(old)];
  if (spec['replicas'] !== undefined || typeof replicas !== 'number') return;
  const ours = ourFields(old, manager);
  if (isReplaced || (ours && holdOf(ours, old, ['spec', 'replicas']))) spec['replicas'] = replicas;
}
