import type { Runtime } from '../../../core/src/internal.js';
import { eventually } from '../eventually.js';

/** What the option `replicas` adds to the configuration. The lease stays long, so that a busy machine loses none. */
export const SHARDED = { sharding: { enabled: true }, leaderElection: { retryPeriod: '200ms' } };

export function assertReplicaCount(count: number): void {
  if (!Number.isInteger(count) || count < 1)
    throw new Error(`Give a whole number of replicas, at least 1, not ${count}.`);
}

/** Resolves when these replicas, and no others, hold all the work in even shares. */
export async function untilDivided(runtimes: readonly Runtime[], signal: AbortSignal): Promise<void> {
  const assertDivided = (): void => {
    if (!runtimes.every(({ assembly }) => assembly.claim.isBalancedAmong?.(runtimes.length)))
      throw new Error(`The ${runtimes.length} replicas have not divided the work.`);
  };
  await eventually(assertDivided, { signal });
  for (const { assembly } of runtimes) for (const { claim } of assembly.controllers) await claim.relisted();
}
