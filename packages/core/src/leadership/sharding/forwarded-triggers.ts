import type { ForwardedTrigger } from './table.js';

/** With names of the greatest length, this many fill about a quarter of the room that annotations have. */
export const MOST_FORWARDED_KEYS = 200;

/** Drops repeats. Past the limit, a trigger stands for its whole bucket, so the list is bounded and none is lost. */
export function mergeTriggers(triggers: readonly ForwardedTrigger[]): ForwardedTrigger[] {
  const merged = new Map<string, ForwardedTrigger>();
  for (const { kind, bucket, key } of triggers) {
    const wholeBucket = `${kind} ${bucket}`;
    const single = `${wholeBucket} ${key}`;
    if (merged.has(single) || merged.has(wholeBucket)) continue;
    if (key !== undefined && merged.size < MOST_FORWARDED_KEYS) merged.set(single, { kind, bucket, key });
    else merged.set(wholeBucket, { kind, bucket });
  }
  return [...merged.values()];
}
