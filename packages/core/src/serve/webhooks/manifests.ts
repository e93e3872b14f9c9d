// What tells the API server of an operator's webhooks. None of it has a caBundle, which GitOps tools would fight over.
import type { CrdManifest } from '../../resource/crd.js';
import { isDefined } from '../../resource/define-resource.js';
import type { Requirement } from '../../resource/label-selector.js';
import { qualifiedName } from '../../resource/resource-type.js';
import type { AdmissionPhase, AdmissionSpec } from '../../spec/admissions.js';
import { admissionPath, CONFIGURATION_KINDS, CONVERSION_PATH, type Webhooks } from '../../spec/webhooks.js';
import { changedCondition } from './changed-part.js';

/** Where the webhooks are. `Text` is a string, or something that stands for one, such as a Helm expression. */
export interface WebhookSite<Text> {
  readonly operator: string;
  /** Of the Service, the Secret and the configurations. */
  readonly name: Text;
  readonly namespace: Text;
  /** The Service's. */
  readonly port: number;
  /** The one that the operator's Pods run as. */
  readonly serviceAccount: Text;
  join(...pieces: readonly (Text | string)[]): Text;
}

const NAMESPACE_NAME = 'kubernetes.io/metadata.name';

export function clientConfigOf<Text>({ name, namespace, port }: WebhookSite<Text>, path: string) {
  return { service: { name, namespace, port, path } };
}

/** The CRD, with its `spec.conversion` if its kind is one that the webhooks convert. */
export function withConversion<Text>(crd: CrdManifest, webhooks: Webhooks | undefined, site: WebhookSite<Text>) {
  if (!webhooks?.converted.some((type) => qualifiedName(type) === crd.metadata.name)) return crd;
  const webhook = { conversionReviewVersions: ['v1'], clientConfig: clientConfigOf(site, CONVERSION_PATH) };
  return { ...crd, spec: { ...crd.spec, conversion: { strategy: 'Webhook', webhook } } };
}

/** The mutating and the validating configuration, as far as they have webhooks. */
export function admissionConfigurations<Text>(admissions: readonly AdmissionSpec[], site: WebhookSite<Text>) {
  return (['mutate', 'validate'] as const).flatMap((phase) => {
    const webhooks = admissions
      .filter(({ phases }) => phases.includes(phase))
      .map((each) => webhookOf(each, phase, site));
    const { apiVersion, kind } = CONFIGURATION_KINDS[phase];
    return webhooks.length === 0 ? [] : [{ apiVersion, kind, metadata: { name: site.name }, webhooks }];
  });
}

function webhookOf<Text>(admission: AdmissionSpec, phase: AdmissionPhase, site: WebhookSite<Text>) {
  const { resource, namespaces } = admission;
  const operations = admission.operations.filter((operation) => phase === 'validate' || operation !== 'delete');
  const sparesSystem = !admission.includeSystem && !isDefined(resource);
  const inNamespaces: Requirement[] = [...admission.namespaceSelector];
  if (namespaces !== 'all') inNamespaces.push({ key: NAMESPACE_NAME, operator: 'In', values: namespaces });
  else if (sparesSystem) inNamespaces.push({ key: NAMESPACE_NAME, operator: 'NotIn', values: ['kube-system'] });
  const own = sparesSystem ? ownObjects(admission, site) : undefined;
  return {
    name: `${admission.name}.${site.operator}.${phase}`,
    admissionReviewVersions: ['v1'],
    clientConfig: clientConfigOf(site, admissionPath(phase, admission)),
    rules: [
      {
        apiGroups: [resource.group],
        apiVersions: [resource.version],
        resources: [resource.plural],
        operations: operations.map((operation) => operation.toUpperCase()),
        scope: resource.scope,
      },
    ],
    // A write through another version arrives converted.
    matchPolicy: 'Equivalent',
    namespaceSelector: selectorOf(inNamespaces),
    objectSelector: selectorOf(admission.labelSelector),
    matchConditions: [
      { name: 'changed', expression: site.join(changedCondition(admission)) },
      ...(own ? [{ name: 'not-the-operator', expression: site.join('!(', ...own, ')') }] : []),
    ],
    failurePolicy: admission.failurePolicy === 'fail' ? 'Fail' : 'Ignore',
    timeoutSeconds: admission.timeout / 1000,
    sideEffects: 'NoneOnDryRun',
  };
}

/** CEL for the objects that must be written before the operator can answer. Names hold no quote, so they stay text. */
function ownObjects<Text>({ resource }: AdmissionSpec, site: WebhookSite<Text>): (Text | string)[] | undefined {
  const atHome = [`request.namespace == '`, site.namespace, `' && `];
  const runsAsOperator = (pod: string) => [
    ...atHome,
    `(object != null ? object : oldObject).${pod}.?serviceAccountName.orValue('') == '`,
    site.serviceAccount,
    `'`,
  ];
  const isNamed = (name: Text | string) => [`request.?name.orValue('') == '`, name, `'`];
  switch (qualifiedName(resource)) {
    case 'pods':
      return runsAsOperator('spec');
    case 'deployments.apps':
    case 'replicasets.apps':
      return runsAsOperator('spec.template.spec');
    case 'secrets':
      // Helm records a release in a Secret, before the first Pod is ready and at each rollback.
      return [
        ...atHome,
        `(request.?name.orValue('') in ['`,
        site.name,
        `', '${site.operator}-settings'] || (object != null ? object : oldObject).?type.orValue('') == 'helm.sh/release.v1')`,
      ];
    case 'configmaps':
      // No Pod starts without it.
      return [...atHome, ...isNamed('kube-root-ca.crt')];
    case 'serviceaccounts':
      return [...atHome, ...isNamed(site.serviceAccount)];
    case 'services':
    case 'endpoints':
      return [...atHome, ...isNamed(site.name)];
    case 'endpointslices.discovery.k8s.io':
      return [
        ...atHome,
        `(object != null ? object : oldObject).metadata.?labels[?'kubernetes.io/service-name'].orValue('') == '`,
        site.name,
        `'`,
      ];
    case 'customresourcedefinitions.apiextensions.k8s.io':
      return [`request.userInfo.username == 'system:serviceaccount:`, site.namespace, ':', site.serviceAccount, `'`];
    default:
      return undefined;
  }
}

function selectorOf(requirements: readonly Requirement[]) {
  const matchExpressions = requirements.map(({ key, operator, values }) => ({
    key,
    operator,
    ...(values.length > 0 && { values: [...values] }),
  }));
  return matchExpressions.length > 0 ? { matchExpressions } : undefined;
}
