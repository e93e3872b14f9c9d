import { valueAt } from '../support/json.js';
import type { KubernetesObject } from './object.js';

/** Whether its status describes its generation. Undefined if the status does not say. */
export function isObserved(object: KubernetesObject): boolean | undefined {
  const observed = valueAt(object, ['status', 'observedGeneration']);
  return observed === undefined ? undefined : observed === object.metadata.generation;
}
