import type { ResourceType } from '../../../core/src/index.js';
import { blocksOwnerDeletion, messageOf, qualifiedName, type WiredController } from '../../../core/src/internal.js';
import { Role, RoleBinding } from '../../../core/src/kinds.js';
import { eventually } from '../eventually.js';
import type { OperatorTest } from './operator-test.js';

const PROBE = 'tender-owner-probe';
const known = new Set<string>();

/**
 * For all but administrators, OwnerReferencesPermissionEnforcement refuses a controller reference to a kind
 * that it does not know, and it reads the kinds at most every 30 seconds. This waits until it knows the primaries.
 */
export async function untilOwnersAreKnown(
  test: OperatorTest,
  controllers: readonly WiredController[],
  uninstalled: ReadonlySet<string>,
): Promise<void> {
  const idOf = ({ apiVersion, kind }: ResourceType) => `${test.controlPlane.directory} ${apiVersion} ${kind}`;
  const owners = controllers.filter(blocksOwnerDeletion).map(({ spec }) => spec.resource);
  const unknown = owners.filter((type) => !known.has(idOf(type)) && !uninstalled.has(qualifiedName(type)));
  if (unknown.length === 0) return;
  await test.apply(Role, PROBE, { rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['create'] }] });
  await test.apply(RoleBinding, PROBE, {
    roleRef: { apiGroup: Role.group, kind: 'Role', name: PROBE },
    subjects: [{ kind: 'User', name: PROBE }],
  });
  for (const type of unknown) {
    await eventually(() => probe(test, type), { timeout: 45_000 });
    known.add(idOf(type));
  }
  await Promise.all([test.delete(RoleBinding, PROBE), test.delete(Role, PROBE)]);
}

async function probe({ controlPlane, namespace }: OperatorTest, { apiVersion, kind }: ResourceType): Promise<void> {
  const ownerReferences = [{ apiVersion, kind, name: PROBE, uid: PROBE, blockOwnerDeletion: true }];
  const path = `/api/v1/namespaces/${namespace}/configmaps?dryRun=All`;
  try {
    await controlPlane.request(
      'POST',
      path,
      { metadata: { name: PROBE, ownerReferences } },
      { 'impersonate-user': PROBE },
    );
  } catch (error) {
    // It gets as far as this refusal only for a kind that it knows.
    if (!messageOf(error).includes('set finalizers on')) throw error;
  }
}
