// Readiness by Kubernetes' conventions for a status. Each function gives what is awaited, or nothing.
import { type KubernetesObject, statusOf } from '../resource/object.js';
import { isObject, type JsonObject } from '../support/json.js';

const LONGEST_MESSAGE = 200;

export function conditionOf(object: KubernetesObject, type: string): JsonObject | undefined {
  const { conditions } = statusOf(object);
  return Array.isArray(conditions) ? conditions.filter(isObject).find((each) => each['type'] === type) : undefined;
}

export function holds(object: KubernetesObject, type: string): JsonObject | undefined {
  const condition = conditionOf(object, type);
  return condition?.['status'] === 'True' ? condition : undefined;
}

/** `text`, and the condition's own words if it has any. */
export function explained(text: string, condition: { reason?: unknown; message?: unknown } | undefined): string {
  const words = [condition?.reason, condition?.message].filter((part) => typeof part === 'string' && part).join(': ');
  if (!words) return text;
  return `${text}: ${words.length > LONGEST_MESSAGE ? `${words.slice(0, LONGEST_MESSAGE)}...` : words}`;
}

export function unobserved(object: KubernetesObject): string | undefined {
  return outdated(object, statusOf(object)['observedGeneration'] ?? 0);
}

export function unobservedIfStated(object: KubernetesObject): string | undefined {
  return outdated(object, statusOf(object)['observedGeneration']);
}

/** A later generation is outdated too: a restored copy starts again at 1, and may bring its old status. */
function outdated({ metadata: { generation } }: KubernetesObject, observed: unknown): string | undefined {
  const isOutdated = generation !== undefined && typeof observed === 'number' && observed !== generation;
  return isOutdated ? `has no status for generation ${generation} yet` : undefined;
}

export function unmet(object: KubernetesObject, type: string): string | undefined {
  const condition = conditionOf(object, type);
  if (!condition) return `has no ${type} condition yet`;
  const stale = outdated(object, condition['observedGeneration']);
  return stale ?? (condition['status'] === 'True' ? undefined : explained(`is not ${type}`, condition));
}

export function awaitedByConditions(object: KubernetesObject): string | undefined {
  const trouble = ['Stalled', 'Reconciling'].find((type) => holds(object, type));
  const main = ['Ready', 'Available'].find((type) => conditionOf(object, type)) ?? 'Ready';
  return (
    unobservedIfStated(object) ?? (trouble ? explained(`is ${trouble}`, holds(object, trouble)) : unmet(object, main))
  );
}
