import type { Grants, PolicyRule } from '../../../core/src/internal.js';
import { ClusterRole, ClusterRoleBinding, Role, RoleBinding, ServiceAccount } from '../../../core/src/kinds.js';
import { eventually } from '../eventually.js';
import type { OperatorTest } from '../kit/operator-test.js';

const ACCOUNT = 'tender-operator';

/** Makes the test's service account, which may do nothing yet, and gives its token. */
export async function accountToken(test: OperatorTest): Promise<string> {
  await test.apply(ServiceAccount, ACCOUNT);
  return test.controlPlane.serviceAccountToken(test.namespace, ACCOUNT);
}

/** Binds the account to the rules that pass the filter, and waits until the server honours them. */
export async function grant(test: OperatorTest, grants: Grants, isKept: (rule: PolicyRule) => boolean): Promise<void> {
  const places = new Map<string | undefined, PolicyRule[]>([[undefined, grants.cluster], ...grants.namespaces]);
  places.set(test.namespace, [...(places.get(test.namespace) ?? []), ...grants.home]);
  await Promise.all([...places].map(([namespace, rules]) => bind(test, namespace, rules.filter(isKept))));
}

async function bind(test: OperatorTest, namespace: string | undefined, rules: PolicyRule[]): Promise<void> {
  if (rules.length === 0) return;
  const key = { namespace, name: `${ACCOUNT}-${test.namespace}` };
  const subjects = [{ kind: 'ServiceAccount', name: ACCOUNT, namespace: test.namespace }];
  const roleRef = { apiGroup: Role.group, kind: namespace ? 'Role' : 'ClusterRole', name: key.name };
  await (namespace ? test.apply(Role, key, { rules }) : test.apply(ClusterRole, key, { rules }));
  await (namespace
    ? test.apply(RoleBinding, key, { roleRef, subjects })
    : test.apply(ClusterRoleBinding, key, { roleRef, subjects }));
  await Promise.all(rules.map((rule) => eventually(() => assertAllowed(test, namespace, rule))));
}

async function assertAllowed(test: OperatorTest, namespace: string | undefined, rule: PolicyRule): Promise<void> {
  const [resource, subresource] = rule.resources[0]?.split('/') ?? [];
  const target = { group: rule.apiGroups[0], resource, subresource, name: rule.resourceNames?.[0] };
  const user = `system:serviceaccount:${test.namespace}:${ACCOUNT}`;
  const spec = { user, resourceAttributes: { ...target, namespace, verb: rule.verbs[0] } };
  const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
  const { status } = await test.controlPlane.request<{ status: { allowed: boolean } }>('POST', path, { spec });
  if (!status.allowed) throw new Error(`The server does not honour the rule for ${rule.resources.join()} yet.`);
}
