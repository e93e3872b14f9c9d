import { yamlText } from '../../yaml-text.js';
import { type DeploymentOptions, deploymentManifest } from '../deployment.js';
import { type File, jsonSchemaFile, templateFile, textFile, yamlFile } from '../files.js';
import type { Installation } from '../installation.js';
import { crdParts, KEEP_CRD, otherParts } from '../parts.js';
import { serviceAccountManifest } from '../rbac.js';
import { HelmText, type Site } from '../site.js';
import { helpersText } from './helpers.js';
import { rolesText } from './roles.js';
import { block, templateName } from './template-text.js';
import { chartValues, valuesSchema, valuesText } from './values.js';

const CONTAINER_FIELDS = ['imagePullPolicy', 'env', 'envFrom', 'port', 'resources', 'securityContext', 'volumeMounts'];
const WORKLOAD_FIELDS = [
  'replicas',
  'matchLabels',
  'podLabels',
  'podAnnotations',
  'podSecurityContext',
  'terminationGracePeriodSeconds',
  'volumes',
];
const POD_FIELDS = [
  'imagePullSecrets',
  'priorityClassName',
  'nodeSelector',
  'tolerations',
  'affinity',
  'topologySpreadConstraints',
];

export function chartFiles(installation: Installation): File[] {
  const { spec, version } = installation;
  const values = chartValues(installation);
  const template = (name: string, text: string) =>
    templateFile(
      `templates/${name}.yaml`,
      `{{- $values := include ${templateName(spec.name, 'values')} . | fromJson }}\n${text}`,
    );
  const when = (value: string | undefined, objects: readonly object[]) =>
    value === undefined ? yamlText(...objects) : block(`if $values.${value}`, yamlText(...objects));
  const json = (path: string) =>
    new HelmText(`$values.${path}`, `include ${templateName(spec.name, 'json')} $values.${path}`);
  const site: Site = {
    name: new HelmText('$values.fullname'),
    namespace: new HelmText('$.Release.Namespace'),
    serviceAccount: new HelmText('$values.serviceAccount.name'),
    webhookName: new HelmText('$values.webhookName'),
    labels: json('labels'),
    selector: json('selector'),
  };
  const fromValues = (keys: readonly string[]) => Object.fromEntries(keys.map((key) => [key, json(key)]));

  const options: DeploymentOptions = {
    image: json('image'),
    ...fromValues([...CONTAINER_FIELDS, ...WORKLOAD_FIELDS]),
    // The operator needs its token also where the account does not mount one by default.
    pod: { automountServiceAccountToken: true, ...fromValues(POD_FIELDS) },
  };
  const account = {
    ...serviceAccountManifest(site, json('serviceAccount.annotations')),
    automountServiceAccountToken: json('serviceAccount.automount'),
  };
  const others = otherParts(installation, site, (_, valuePath) => json(valuePath));
  return [
    yamlFile('Chart.yaml', { apiVersion: 'v2', name: spec.name, type: 'application', version, appVersion: version }),
    textFile('values.yaml', valuesText(values)),
    jsonSchemaFile('values.schema.json', valuesSchema(values)),
    templateFile('templates/_tender.tpl', helpersText(installation, values)),
    ...crdParts(installation, site, KEEP_CRD).map(({ name, objects }) => template(name, when('crds.install', objects))),
    template(
      'rbac',
      when('serviceAccount.create', [account]) + block('if $values.rbac.create', rolesText(installation, site)),
    ),
    template('deployment', yamlText(deploymentManifest(installation, site, options))),
    ...others.map(({ name, objects, optional }) => template(name, when(optional?.value, objects))),
  ];
}
