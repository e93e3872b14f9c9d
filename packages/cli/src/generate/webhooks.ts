// The Service and the configurations by which the API server reaches an operator's webhooks.
import {
  admissionConfigurations,
  type CrdManifest,
  type Grants,
  type OperatorSpec,
  type PolicyRule,
  WEBHOOKS_READY_PATH,
  type WebhookSite,
  withConversion,
} from '../../../core/src/internal.js';
import { HelmExpression } from '../yaml-text.js';
import type { Installation } from './installation.js';
import type { Part } from './parts.js';
import type { NamedGrants } from './rbac.js';
import { joinText, type Site, type Text } from './site.js';

/** The Service names the Pod's port, so it passes over the Pods of an earlier build that has no such port. */
export const WEBHOOK_PORT_NAME = 'webhooks';
const SERVICE_PORT = 443;

function webhookSite({ name: operator }: OperatorSpec, site: Site): WebhookSite<Text> {
  const { webhookName: name, namespace, serviceAccount } = site;
  return { operator, name, namespace, serviceAccount, port: SERVICE_PORT, join: joinText };
}

/** With certificates from files the operator publishes no authority. This asks cert-manager to, where there is one. */
function injection({ webhooks }: OperatorSpec, site: Site) {
  if (!webhooks.certificateDirectory) return undefined;
  return { 'cert-manager.io/inject-ca-from': joinText(site.namespace, '/', site.webhookName) };
}

/** The CRD, with its conversion webhook if it needs one. */
export function servedCrd({ spec, webhooks }: Installation, site: Site, crd: CrdManifest): object {
  const served = withConversion(crd, webhooks, webhookSite(spec, site));
  const annotations = injection(spec, site);
  if (served === crd || !annotations) return served;
  return { ...served, metadata: { ...crd.metadata, annotations: { ...crd.metadata.annotations, ...annotations } } };
}

export function webhookParts({ spec, webhooks }: Installation, site: Site): Part[] {
  if (!webhooks) return [];
  const { webhookName: name, namespace, labels, selector } = site;
  const ports = [{ name: WEBHOOK_PORT_NAME, port: SERVICE_PORT, targetPort: WEBHOOK_PORT_NAME }];
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, namespace, labels },
    spec: { selector, ports },
  };
  const configurations = admissionConfigurations(webhooks.admissions, webhookSite(spec, site)).map((configuration) => ({
    ...configuration,
    metadata: { name, labels, annotations: injection(spec, site) },
  }));
  return [{ name: 'webhooks', objects: [service, ...configurations] }];
}

/** The grants, for an installation that gives its webhooks another name than the configuration does. */
export function withWebhookName(grants: Grants, { webhooks }: OperatorSpec, name: Text): NamedGrants {
  const rename = (rule: PolicyRule) => ({
    ...rule,
    resourceNames: rule.resourceNames?.map((each) =>
      each === webhooks.name && rule.resources[0] !== 'leases' ? name : each,
    ),
  });
  return { ...grants, cluster: grants.cluster.map(rename), home: grants.home.map(rename) };
}

/** What a Deployment of the user's needs. */
export function webhookAdvice({ spec, webhooks }: Installation, { selector, webhookName }: Site): string[] {
  if (!webhooks) return [];
  const { port, certificateDirectory } = spec.webhooks;
  const name = typeof webhookName === 'string' ? webhookName : `{{ ${webhookName.source} }}`;
  const labels = Object.entries(selector).map((label) => label.join('='));
  const needs = [
    `the port { name: ${WEBHOOK_PORT_NAME}, containerPort: ${port} }`,
    `the readiness probe { httpGet: { path: ${WEBHOOKS_READY_PATH}, port: ${WEBHOOK_PORT_NAME}, scheme: HTTPS } }`,
    ...(selector instanceof HelmExpression ? [] : [`the labels ${labels.join(', ')}`]),
    ...(name === spec.webhooks.name ? [] : [`the variable OPERATOR_WEBHOOKS__NAME, with the value ${name}`]),
    ...(certificateDirectory ? [`the Secret ${name}, mounted at ${certificateDirectory}`] : []),
  ];
  return [['For its webhooks the Pod needs:', ...needs].join('\n  ')];
}
