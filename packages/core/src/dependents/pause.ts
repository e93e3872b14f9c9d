import { isPaused } from '../apply/marks.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import { quoteError } from '../resource/quote-error.js';
import type { ControllerSpec } from '../spec/specs.js';
import type { Logger } from '../telemetry/logger.js';

/** By the annotation, or by `pausedWhen`. If that throws, the primary may be paused, and so is left alone. */
export function isPausedFor(spec: ControllerSpec, primary: KubernetesObject, log?: Logger): boolean {
  try {
    if (isPaused(primary)) return true;
    const answer: unknown = spec.pausedWhen?.(primary);
    if (!(answer instanceof Promise)) return Boolean(answer);
    answer.catch(() => {});
    throw new Error('it must not be async');
  } catch (error) {
    const resource = keyOf(primary.metadata);
    log?.error(`pausedWhen threw, so the primary counts as paused: ${quoteError(spec.resource, error)}`, { resource });
    return true;
  }
}
