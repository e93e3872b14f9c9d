import type { KubernetesObject } from '../resource/object.js';
import { isObject } from '../support/json.js';
import { isReady, whyNotReady } from './is-ready.js';

/** Reads what a `readyWhen` answered about `value`. */
export function readinessFrom(
  answer: unknown,
  readyWhen: unknown,
  value: unknown,
): { ready: boolean; reason?: string } {
  if (isObject(answer) && 'waitingFor' in answer) {
    const reason = answer['waitingFor'];
    return typeof reason === 'string' ? { ready: false, reason } : { ready: true };
  }
  // isReady gives a plain boolean, so that it is safe in a user's `if`.
  if (!answer && readyWhen === isReady) return { ready: false, reason: whyNotReady(value as KubernetesObject) };
  return { ready: Boolean(answer) };
}
