import type { PolicyRule } from '../../../core/src/internal.js';
import type { HelmExpression } from '../yaml-text.js';
import { joinText, type Site, type Text } from './site.js';

/** A rule whose names may be left to Helm. */
export type NamedRule = Omit<PolicyRule, 'resourceNames'> & { readonly resourceNames?: readonly Text[] | undefined };

export interface NamedGrants {
  readonly cluster: readonly NamedRule[];
  readonly namespaces: ReadonlyMap<string, readonly NamedRule[]>;
  readonly home: readonly NamedRule[];
}

const RBAC = 'rbac.authorization.k8s.io';

export function serviceAccountManifest({ serviceAccount, namespace, labels }: Site, annotations?: unknown): object {
  return {
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { name: serviceAccount, namespace, labels, annotations },
  };
}

/** With no namespace, a ClusterRole. */
export function roleAndBinding(
  site: Site,
  purpose: 'controller' | 'leader-election',
  namespace: Text | undefined,
  rules: readonly NamedRule[] | HelmExpression,
): object[] {
  if (Array.isArray(rules) && rules.length === 0) return [];
  const kind = namespace === undefined ? 'ClusterRole' : 'Role';
  // The suffix keeps an operator named "view" or "admin" off the cluster's own roles.
  const metadata = { name: joinText(site.name, `-${purpose}`), namespace, labels: site.labels };
  const roleRef = { apiGroup: RBAC, kind, name: metadata.name };
  const subjects = [{ kind: 'ServiceAccount', name: site.serviceAccount, namespace: site.namespace }];
  return [
    { apiVersion: `${RBAC}/v1`, kind, metadata, rules },
    { apiVersion: `${RBAC}/v1`, kind: `${kind}Binding`, metadata, roleRef, subjects },
  ];
}

/** A role with its binding for each place where the operator needs something. */
export function roleManifests(site: Site, grants: NamedGrants): object[] {
  return [
    ...roleAndBinding(site, 'controller', undefined, grants.cluster),
    ...[...grants.namespaces].flatMap(([namespace, rules]) => roleAndBinding(site, 'controller', namespace, rules)),
    ...roleAndBinding(site, 'leader-election', site.namespace, grants.home),
  ];
}
