// The chart's values. values.yaml and its schema both come from this one list.
import type { JsonObject } from '../../../../core/src/internal.js';
import { yamlText } from '../../yaml-text.js';
import { canRunSeveral, deploymentDefaults } from '../deployment.js';
import type { Installation } from '../installation.js';
import { configSchema, LABEL_VALUE } from './config.js';

export interface ChartValue {
  readonly comment: string;
  readonly schema: JsonObject;
  /** One with no default is accepted, but not listed in values.yaml. */
  readonly default?: unknown;
}
export type ChartValues = Readonly<Record<string, ChartValue>>;

const LABEL = '[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?';
const flag = { type: 'boolean' };
const text = (pattern?: string) => ({ type: ['string', 'null'], pattern: pattern && `^(${pattern})?$` });
const mapOf = (values: JsonObject) => ({ type: ['object', 'null'], additionalProperties: values });
const listOf = (items: JsonObject) => ({ type: ['array', 'null'], items });
const group = (properties: JsonObject) => ({ type: ['object', 'null'], properties, additionalProperties: false });
/** A Kubernetes type. Helm checks the names of its fields, and the API server what they hold. */
const fields = (names: string) => group(Object.fromEntries(names.split(' ').map((name) => [name, {}])));

const annotations = mapOf({ type: ['string', 'null'] });
const labels = mapOf(text(LABEL_VALUE));
const subdomain = text('[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?');
const count = { type: ['integer', 'null'], minimum: 0 };
const countOrShare = { ...text('[0-9]+%'), type: ['integer', 'string', 'null'], minimum: 0 };
const duration = text('([0-9]+(ms|s|m|h))+');
const pullPolicy = { enum: ['Always', 'IfNotPresent', 'Never', '', null] };
const IMAGE = '[A-Za-z0-9][-A-Za-z0-9_.:/@]*';
const COMMON_SECURITY =
  'appArmorProfile runAsGroup runAsNonRoot runAsUser seLinuxOptions seccompProfile windowsOptions';

export function imageParts(reference: string): { repository: string; tag: string; digest: string } {
  const [named = '', digest = ''] = reference.split('@');
  // A colon before a slash belongs to the registry's port.
  const [, repository = named, tag = ''] = /^(.*):([^/]*)$/.exec(named) ?? [];
  return { repository, tag, digest };
}

export function chartValues(installation: Installation): ChartValues {
  return {
    ...operatorValues(installation),
    ...podValues(installation),
    ...(installation.spec.http.enabled && MONITORING_VALUES),
    replicas: { comment: 'Another name for replicaCount.', schema: count },
    imagePullPolicy: { comment: 'Another name for image.pullPolicy.', schema: pullPolicy },
    global: { comment: 'Helm gives it to every subchart. This one reads nothing from it.', schema: {} },
    enabled: { comment: "For the condition of a parent chart's dependency.", schema: flag },
  };
}

function operatorValues({ spec, image, keys }: Installation): ChartValues {
  const imageFields = {
    repository: text('([-A-Za-z0-9_.]+(:[0-9]+)?/)?[a-z0-9][-a-z0-9_./]*'),
    tag: {
      ...text('[A-Za-z0-9_][-A-Za-z0-9_.]{0,127}(@[a-z0-9]+:[0-9a-f]{32,})?'),
      type: ['string', 'integer', 'null'],
      minimum: 0,
    },
    digest: text('[a-z0-9]+:[0-9a-f]{32,}'),
    pullPolicy,
  };
  return {
    image: {
      comment:
        'A digest wins over the tag. Quote a tag that looks like a number.\nOne string, such as example/name:1.2.3, also works.',
      default: { ...imageParts(image), pullPolicy: 'IfNotPresent' },
      schema: { ...group(imageFields), type: ['object', 'string'], pattern: `^${IMAGE}$` },
    },
    imagePullSecrets: { comment: 'Such as [{ name: registry }].', default: [], schema: listOf(fields('name')) },
    replicaCount: {
      comment: replicasComment(spec),
      default: deploymentDefaults(spec).replicas,
      schema: count,
    },
    watchNamespaces: {
      comment:
        'Every controller watches only these namespaces, and gets a Role in each. They must exist.\nIf empty, the namespaces are those that the image is configured with.',
      default: [],
      // In a variable, "all" means every namespace.
      schema: listOf({ type: 'string', pattern: `^${LABEL}$`, not: { const: 'all' } }),
    },
    config: {
      comment:
        'Overrides keys of operator.yaml, such as { log: { level: debug } }. A change replaces the Pods.\nSecret settings, and options that would need other roles, are refused.',
      default: {},
      schema: configSchema(keys),
    },
    nameOverride: {
      comment: `Replaces "${spec.name}" in the objects' names and in the label app.kubernetes.io/name.`,
      default: '',
      schema: text(LABEL),
    },
    fullnameOverride: {
      comment: "Replaces it in the objects' names only. A second release in a cluster needs one.",
      default: '',
      schema: text(LABEL),
    },
    crds: {
      comment: 'Installs and upgrades the CRDs. Neither turning this off nor an uninstall deletes them.',
      default: { install: true },
      schema: group({ install: flag }),
    },
    rbac: {
      comment: 'Creates the roles and their bindings.',
      default: { create: true },
      schema: group({ create: flag }),
    },
    serviceAccount: {
      comment:
        "The Pods' account. Unless given, its name is the Deployment's.\nThe operator's Pods mount its token whatever automount says.",
      default: { create: true, name: '', annotations: {}, automount: true },
      schema: group({ create: flag, name: subdomain, annotations, automount: flag }),
    },
    podDisruptionBudget: {
      comment: 'Limits evictions. Give minAvailable or maxUnavailable, which is 1 if neither is given.',
      default: { enabled: false, minAvailable: '', maxUnavailable: '' },
      schema: group({ enabled: flag, minAvailable: countOrShare, maxUnavailable: countOrShare }),
    },
  };
}

function replicasComment(spec: Installation['spec']): string {
  if (!canRunSeveral(spec)) return 'At most 1, since this operator has no leader election.';
  if (spec.controllers.length === 0) return 'Every replica serves.';
  return spec.sharding.enabled
    ? 'The replicas divide the work.'
    : 'One replica leads, and the others stand by. With config.sharding.enabled, they divide the work.';
}

function podValues({ spec }: Installation): ChartValues {
  const defaults = deploymentDefaults(spec);
  const variable = { ...group({ name: { type: 'string' }, value: text(), valueFrom: {} }), required: ['name'] };
  return {
    podAnnotations: { comment: 'Values are text, so quote numbers and booleans.', default: {}, schema: annotations },
    podLabels: { comment: "Added to the chart's own labels.", default: {}, schema: labels },
    podSecurityContext: {
      comment: "With securityContext, it meets the restricted Pod Security Standard. The user is the image's.",
      default: defaults.podSecurityContext,
      schema: fields(
        `${COMMON_SECURITY} fsGroup fsGroupChangePolicy seLinuxChangePolicy supplementalGroups supplementalGroupsPolicy sysctls`,
      ),
    },
    securityContext: {
      comment: "The container's. Only /tmp is writable.",
      default: defaults.securityContext,
      schema: fields(
        `${COMMON_SECURITY} allowPrivilegeEscalation capabilities privileged procMount readOnlyRootFilesystem`,
      ),
    },
    resources: {
      comment: "The container's requests and limits.",
      default: defaults.resources,
      schema: fields('claims limits requests'),
    },
    env: {
      comment: 'More variables, each with a name and a value or valueFrom. They win over config.',
      default: [],
      schema: listOf(variable),
    },
    envFrom: {
      comment: 'The place for secret settings.',
      default: defaults.envFrom,
      schema: listOf(fields('configMapRef prefix secretRef')),
    },
    extraVolumes: {
      comment: 'More volumes of the Pod.',
      default: [],
      schema: listOf({ type: 'object', required: ['name'] }),
    },
    extraVolumeMounts: {
      comment: 'Where the container mounts them.',
      default: [],
      schema: listOf(fields('mountPath mountPropagation name readOnly recursiveReadOnly subPath subPathExpr')),
    },
    priorityClassName: { comment: 'A PriorityClass that exists.', default: '', schema: subdomain },
    nodeSelector: { comment: 'The labels that a node must have.', default: {}, schema: labels },
    tolerations: {
      comment: "As in a Pod's spec.",
      default: [],
      schema: listOf(fields('effect key operator tolerationSeconds value')),
    },
    affinity: {
      comment: "As in a Pod's spec.",
      default: {},
      schema: fields('nodeAffinity podAffinity podAntiAffinity'),
    },
    topologySpreadConstraints: {
      comment: "As in a Pod's spec. One with no labelSelector selects this release's Pods.",
      default: [],
      schema: listOf(
        fields(
          'labelSelector matchLabelKeys maxSkew minDomains nodeAffinityPolicy nodeTaintsPolicy topologyKey whenUnsatisfiable',
        ),
      ),
    },
  };
}

const MONITORING_VALUES: ChartValues = {
  metricsService: {
    comment: 'A Service for /metrics, on port 8080. serviceMonitor.enabled turns it on too.',
    default: { enabled: false, annotations: {} },
    schema: group({ enabled: flag, annotations }),
  },
  serviceMonitor: {
    comment:
      'Has the Prometheus Operator scrape that Service. Give the labels by which your Prometheus selects monitors.',
    default: { enabled: false, labels: {}, interval: '', scrapeTimeout: '' },
    schema: group({ enabled: flag, labels, interval: duration, scrapeTimeout: duration }),
  },
  prometheusRule: {
    comment:
      'The alert rules, on the series that the ServiceMonitor scrapes.\nIf you scrape in another way, give a selector such as job="operators".',
    default: { enabled: false, labels: {}, selector: '' },
    schema: group({ enabled: flag, labels, selector: text('[^{}]+') }),
  },
};

export function valuesText(values: ChartValues): string {
  return Object.entries(values)
    .filter(([, value]) => 'default' in value)
    .map(([key, value]) => `\n${value.comment.replaceAll(/^/gm, '# ')}\n${yamlText({ [key]: value.default })}`)
    .join('');
}

export function valuesSchema(values: ChartValues): JsonObject {
  const properties = Object.entries(values).map(([key, { comment, schema }]) => [
    key,
    { description: comment, ...schema },
  ]);
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    ...group(Object.fromEntries(properties)),
    type: 'object',
  };
}
