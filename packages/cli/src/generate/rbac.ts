import type { PolicyRule } from '../../../core/src/internal.js';
import type { HelmExpression } from '../yaml-text.js';
import { labelsOf } from './deployment.js';
import type { Installation } from './installation.js';

const RBAC = 'rbac.authorization.k8s.io';

/** The service account, and a role with its binding for each place where the operator needs something. */
export function rbacManifests({ spec, grants }: Installation, home: string | HelmExpression): object[] {
  const labels = labelsOf(spec);
  const subjects = [{ kind: 'ServiceAccount', name: spec.name, namespace: home }];
  const grant = (purpose: string, namespace: typeof home | undefined, rules: readonly PolicyRule[]): object[] => {
    if (rules.length === 0) return [];
    const kind = namespace === undefined ? 'ClusterRole' : 'Role';
    // The suffix keeps an operator named "view" or "admin" off the cluster's own roles.
    const metadata = { name: `${spec.name}-${purpose}`, namespace, labels };
    const roleRef = { apiGroup: RBAC, kind, name: metadata.name };
    return [
      { apiVersion: `${RBAC}/v1`, kind, metadata, rules },
      { apiVersion: `${RBAC}/v1`, kind: `${kind}Binding`, metadata, roleRef, subjects },
    ];
  };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: spec.name, namespace: home, labels } },
    ...grant('controller', undefined, grants.cluster),
    ...[...grants.namespaces].flatMap(([namespace, rules]) => grant('controller', namespace, rules)),
    ...grant('leader-election', home, grants.home),
  ];
}
