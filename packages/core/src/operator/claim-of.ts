import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { undividedKinds } from '../dependents/divided-kinds.js';
import { Leadership } from '../leadership/leadership.js';
import type { OperatorClaim } from '../leadership/work-claim.js';
import type { OperatorSpec } from '../spec/specs.js';
import type { Logger } from '../telemetry/logger.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { Connection } from '../transport/connect.js';

/** How this replica gets its work. With no connection, it competes with nobody. */
export async function claimOf(
  spec: OperatorSpec,
  connection: Connection | undefined,
  log: Logger,
  metrics: Metrics,
): Promise<OperatorClaim> {
  const { leaderElection, sharding, shutdownTimeout, controllers } = spec;
  if (!leaderElection.enabled || !connection) return new Leadership(undefined);
  const { name, namespace = connection.namespace ?? 'default' } = leaderElection;
  const identity = `${hostname()}_${randomUUID()}`;
  const election = { ...leaderElection, transport: connection.transport, identity, namespace, log };
  if (sharding.enabled) {
    const { Sharding } = await import('../leadership/sharding/sharding.js');
    const kinds = controllers.map(({ resource }) => resource);
    return new Sharding({ ...election, kinds, undivided: undividedKinds(spec), shutdownTimeout, metrics });
  }
  const claim = new Leadership(election);
  metrics.onScrape(() => metrics.leader.set({ name }, Number(claim.elector?.isLeader)));
  return claim;
}
