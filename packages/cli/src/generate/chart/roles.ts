// The chart's roles, which follow `watchNamespaces` and the Lease's name.
import type { Grants } from '../../../../core/src/internal.js';
import { HelmExpression, yamlText } from '../../yaml-text.js';
import type { Installation } from '../installation.js';
import { type NamedGrants, type NamedRule, roleAndBinding } from '../rbac.js';
import { HelmText, type Site } from '../site.js';
import { withWebhookName } from '../webhooks.js';
import { block, templateName } from './template-text.js';

/** They stand for watched namespaces. No real one can have such a name. */
const WATCHED = ['$first', '$second'] as const;

export function rolesText({ spec }: Installation, site: Site): string {
  const documents = (...of: Parameters<typeof roleAndBinding>) => `---\n${yamlText(...roleAndBinding(...of))}`;
  const rules = new HelmExpression('toJson $rules');
  return [
    `{{- $grants := include ${templateName(spec.name, 'grants')} $values | fromYaml }}\n`,
    block(
      'range $values.watchNamespaces',
      '{{- $_ := set $grants.namespaces . (concat (get $grants.namespaces . | default list) $grants.watched | uniq) }}\n',
    ),
    block('with $rules := $grants.cluster', documents(site, 'controller', undefined, rules)),
    block(
      'range $namespace, $rules := $grants.namespaces',
      documents(site, 'controller', new HelmText('$namespace'), rules),
    ),
    block('with $rules := $grants.home', documents(site, 'leader-election', site.namespace, rules)),
  ].join('');
}

/** The body of a template that takes the resolved values, and gives the rules by where they apply. */
export function grantsText(installation: Installation): string {
  const text = (grants: Grants) =>
    grantsAsYaml(
      withWebhookName(grants, installation.spec, new HelmText('.webhookName')),
      installation.spec.leaderElection.name,
    );
  // With a second namespace a dependent may lie outside its primary's, which takes a finalizer and so more rights.
  return [
    `{{- if not .watchNamespaces }}\n${text(installation.grants)}`,
    `{{- else if eq (len .watchNamespaces) 1 }}\n${text(installation.grantsIn(WATCHED.slice(0, 1)))}`,
    `{{- else }}\n${text(installation.grantsIn(WATCHED))}`,
    '{{- end }}\n',
  ].join('');
}

function grantsAsYaml({ cluster, namespaces, home }: NamedGrants, leaseName: string): string {
  const renamed = (rules: readonly NamedRule[] = []) =>
    rules.map((rule) => ({
      ...rule,
      resourceNames: rule.resourceNames?.map((name) =>
        rule.resources.includes('leases') && name === leaseName ? new HelmText('.leaseName') : name,
      ),
    }));
  const fixed = [...namespaces].filter(([namespace]) => !WATCHED.some((each) => each === namespace));
  return yamlText({
    cluster: renamed(cluster),
    watched: renamed(namespaces.get(WATCHED[0])),
    namespaces: Object.fromEntries(fixed.map(([namespace, rules]) => [namespace, renamed(rules)])),
    home: renamed(home),
  });
}
