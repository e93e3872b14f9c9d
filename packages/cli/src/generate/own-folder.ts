// The CRDs, RBAC and webhooks alone, for a chart or Kustomize base that the user maintains.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { HelmExpression, yamlText } from '../yaml-text.js';
import { block } from './chart/template-text.js';
import { inFolder, isGenerated, type Output, templateFile } from './files.js';
import type { Installation } from './installation.js';
import { baseFiles, rbacPart } from './kustomize.js';
import { crdParts, KEEP_CRD } from './parts.js';
import { roleManifests, serviceAccountManifest } from './rbac.js';
import { fixedSite, HelmText, serviceName } from './site.js';
import { webhookAdvice, webhookParts, withWebhookName } from './webhooks.js';

const CHART = 'Chart.yaml';
const KUSTOMIZATIONS = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** Chooses the layout by what the folder is. */
export function outputInto(folder: string): (installation: Installation) => Output {
  const [index, other] = [CHART, ...KUSTOMIZATIONS].filter((name) => existsSync(join(folder, name)));
  const subject = JSON.stringify(folder);
  if (folder === '' || !index)
    throw new Error(`--into takes a folder with a ${CHART} or a kustomization.yaml, and ${subject} has neither.`);
  if (index === CHART && other)
    throw new Error(`${subject} has both ${CHART} and ${other}. Give --into a folder with one.`);
  if (isGenerated(readFileSync(join(folder, index), 'utf8')))
    throw new Error(`tender generate wrote ${subject}, with the CRDs and RBAC. Give --into a folder of your own.`);
  return index === CHART ? (installation) => intoChart(installation, folder) : intoBase;
}

function intoBase(installation: Installation): Output {
  const { spec, namespace } = installation;
  const site = fixedSite(spec, namespace);
  const files = baseFiles([
    ...crdParts(installation, site),
    rbacPart(installation, site),
    ...webhookParts(installation, site),
  ]);
  return {
    files: new Map(inFolder('tender', files)),
    roots: ['tender'],
    crdFolder: 'tender/crds/',
    advice: [
      `List "tender" under resources, and run the Pod as the service account ${spec.name} in ${namespace}.`,
      ...webhookAdvice(installation, site),
      ...profileAdvice(installation),
    ],
  };
}

function intoChart(installation: Installation, folder: string): Output {
  const { spec, grants } = installation;
  const fixed = fixedSite(spec, new HelmText('.Release.Namespace'));
  const account = namedTemplate(folder, 'serviceAccountName');
  const fullname = namedTemplate(folder, 'fullname');
  const selector = namedTemplate(folder, 'selectorLabels');
  const site = {
    ...fixed,
    name: fullname ?? fixed.name,
    webhookName: fullname ? serviceName({ name: fullname }, 'webhooks') : fixed.webhookName,
    selector: selector ? new HelmExpression(`${selector.unquoted} | fromYaml | toJson`) : fixed.selector,
    serviceAccount: account ?? spec.name,
  };
  const unlessOff = (group: string, key: string, objects: readonly object[]) =>
    block(`if ne (toString (.Values.${group}).${key}) "false"`, yamlText(...objects));
  const files = [
    ...crdParts(installation, site, KEEP_CRD).map(({ name, objects }) =>
      templateFile(`${name}.yaml`, unlessOff('crds', 'install', objects)),
    ),
    templateFile(
      'rbac.yaml',
      unlessOff('rbac', 'create', roleManifests(site, withWebhookName(grants, spec, site.webhookName))),
    ),
    ...webhookParts(installation, site).map(({ name, objects }) => templateFile(`${name}.yaml`, yamlText(...objects))),
    ...(account
      ? []
      : [templateFile('service-account.yaml', unlessOff('serviceAccount', 'create', [serviceAccountManifest(site)]))]),
  ];
  return {
    files: new Map(inFolder('templates/tender', files)),
    roots: ['templates/tender'],
    crdFolder: 'templates/tender/crds/',
    advice: [
      ...(account ? [] : [`Run the Pod as the service account ${spec.name}.`]),
      ...webhookAdvice(installation, site),
      ...profileAdvice(installation),
    ],
  };
}

/** A call of the chart's template `<prefix>.<suffix>`, if it defines one as `helm create` does. */
function namedTemplate(chart: string, suffix: string): HelmText | undefined {
  const folder = join(chart, 'templates');
  const definition = new RegExp(String.raw`\{\{-?\s*define\s+("[\w-]+\.${suffix}")`);
  const name = (existsSync(folder) ? readdirSync(folder) : [])
    .filter((file) => file.endsWith('.tpl'))
    .sort()
    .map((file) => definition.exec(readFileSync(join(folder, file), 'utf8'))?.[1])
    .find(Boolean);
  return name === undefined ? undefined : new HelmText(`include ${name} .`);
}

function profileAdvice({ spec: { profile } }: Installation): string[] {
  return profile ? [`The roles are those of the profile ${profile}, so give the Pod OPERATOR_PROFILE=${profile}.`] : [];
}
