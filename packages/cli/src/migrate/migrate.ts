import type { ResourceType } from '../../../core/src/index.js';
import { qualifiedName } from '../../../core/src/internal.js';
import { definedResources } from '../../../testing/src/kit/crds.js';
import { withCluster } from '../cluster-client.js';
import { checkOneVersionEach } from '../crd-warnings.js';
import { inspect } from '../inspect.js';
import { loadCurrentOperator } from '../load-operator.js';
import { type ClusterFlags, withProfile } from '../project.js';
import { inert, print, tell } from '../terminal.js';
import { migrateKind, type MigrationResult } from './migration.js';
import { ownableKinds } from './owner-references.js';

export interface MigrateFlags extends ClusterFlags {
  readonly profile?: string;
}

const OBJECTS_PER_LINE = 100;
const NAMED_FAILURES = 20;

export async function migrate(module: string | undefined, flags: MigrateFlags): Promise<number> {
  if (!flags.context && !flags.kubeconfig)
    throw new Error('tender migrate writes to a cluster, so name it with --context or --kubeconfig.');
  const assembly = await inspect(await loadCurrentOperator(module), withProfile(process.env, flags.profile, 'prod'));
  checkOneVersionEach(assembly);
  const types = definedResources(assembly.wiring.controllers, assembly.spec.admissions);
  if (types.length === 0) print('This operator defines no kind, so there is nothing to migrate.');
  return withCluster(flags, async (client) => {
    let code = 0;
    for (const type of types) {
      tell(`Migrating ${qualifiedName(type)} to ${type.version} on ${(await client.transport()).server}.`);
      const result = await migrateKind(client, type, { ownable: ownableKinds(assembly), onProgress });
      report(type, result);
      if (result.failures.length > 0) code = 1;
    }
    return code;
  });
}

function onProgress(kind: ResourceType, done: number, total: number): void {
  if (done === total || done % OBJECTS_PER_LINE === 0) tell(`  ${qualifiedName(kind)}: ${done} of ${total}`);
}

function report(type: ResourceType, { failures, removable, stillServed }: MigrationResult): void {
  if (failures.length > 0) {
    const more = failures.length > NAMED_FAILURES ? [`and ${failures.length - NAMED_FAILURES} more`] : [];
    tell(['error: these were not migrated:', ...failures.slice(0, NAMED_FAILURES).map(inert), ...more].join('\n  '));
    return tell('Fix the cause, and run tender migrate again.');
  }
  print(`Every ${type.kind} is stored as ${type.version}.`);
  for (const name of removable) print(`${name} can now be removed from olderVersions.`);
  for (const name of stillServed)
    print(`${name} is still served. To remove it, set served: false, deploy that, and run tender migrate again.`);
}
