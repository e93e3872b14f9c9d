import { qualifiedName } from '../resource/resource-type.js';
import type { OperatorSpec } from '../spec/specs.js';
import { roleOf } from './roles.js';

/**
 * The kinds whose primaries all stay on the leader under sharding, by their qualified names. It goes by kind and not
 * by controller, since the controllers of one kind write the same status.
 */
export function undividedKinds({ controllers }: OperatorSpec): string[] {
  const undivided = controllers.filter(
    ({ enabled, sharded, dependents }) =>
      enabled && (!sharded || dependents.some((dependent) => roleOf(dependent).underSharding === 'staysOnLeader')),
  );
  return [...new Set(undivided.map(({ resource }) => qualifiedName(resource)))].sort();
}
