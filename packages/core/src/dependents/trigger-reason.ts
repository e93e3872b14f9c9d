import type { Change } from '../cache/store.js';

const WORDS = {
  startup: 'startup',
  retry: 'retry',
  reschedule: 'reschedule',
  resync: 'resync',
  created: 'it was created',
  changed: 'it changed',
  deleting: 'it is being deleted',
  paused: 'it was paused',
  unpaused: 'it was unpaused',
  finalizerRemoved: 'its finalizer was removed',
  cleanupMissed: 'it was deleted past its finalizer',
  forwarded: 'a trigger in code, on another replica',
  contributionsChanged: 'its contributions changed',
};

/** Why a primary is reconciled. */
export type TriggerReason =
  | keyof typeof WORDS
  | { readonly newGeneration: number | undefined }
  | { readonly secondary: Change; readonly kind: string }
  | { readonly watchChanged: string }
  | { readonly mapperRecovered: string }
  | { readonly polled: string; readonly failed: boolean }
  | { readonly leftController: string }
  | { readonly fromUser: string };

/** The words that users see, in `context.reasons`, in logs and in `tender explain`. */
export function describeReason(reason: TriggerReason): string {
  if (typeof reason === 'string') return WORDS[reason];
  if ('newGeneration' in reason) return `its generation became ${reason.newGeneration}`;
  if ('watchChanged' in reason) return `the watch on ${reason.watchChanged} changed state`;
  if ('mapperRecovered' in reason) return `the mapper of ${reason.mapperRecovered} recovered`;
  if ('polled' in reason) return `polling ${reason.polled} ${reason.failed ? 'failed' : 'found a change'}`;
  if ('leftController' in reason) return `it left ${reason.leftController}`;
  if ('fromUser' in reason) return reason.fromUser;
  const { key, previous, current } = reason.secondary;
  return `${reason.kind} ${key} ${current ? (previous ? 'changed' : 'was created') : 'was deleted'}`;
}
