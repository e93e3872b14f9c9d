// The manifests that Kustomize and Helm share, besides the Deployment and RBAC. One that is added here is in both.
import type { Installation } from './installation.js';
import { metricsService, prometheusRule, seriesSelector, serviceMonitor } from './monitoring.js';
import type { HelmText, Site } from './site.js';
import { servedCrd, webhookParts } from './webhooks.js';

export interface Part {
  /** The file's path, without its extension. */
  readonly name: string;
  readonly objects: readonly object[];
  /** For a part that is left out unless asked for. Kustomize gets it as a component. */
  readonly optional?: {
    /** The chart's value that turns it on. */
    readonly value: string;
    /** The optional parts that its component brings along. */
    readonly needs?: readonly string[];
  };
}

/** In a chart, gives what chart/helpers.ts has resolved at `valuePath`. Elsewhere it gives `fixed`. */
export type Choose = <Fixed>(fixed: Fixed, valuePath: string) => Fixed | HelmText;

/** Helm upgrades CRDs that are templates. These keep them, and so all resources, when a release or its switch goes. */
export const KEEP_CRD = {
  'helm.sh/resource-policy': 'keep',
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
};

export function crdParts(
  installation: Installation,
  site: Site,
  annotations?: Readonly<Record<string, string>>,
): Part[] {
  return installation.crds.map((crd) => ({
    name: `crds/${crd.metadata.name}`,
    objects: [
      servedCrd(installation, site, annotations ? { ...crd, metadata: { ...crd.metadata, annotations } } : crd),
    ],
  }));
}

export function otherParts(installation: Installation, site: Site, choose: Choose): Part[] {
  const { spec } = installation;
  const labelsOf = (value: string) => choose(site.labels, `${value}.labels`);
  const monitoring: Part[] = [
    {
      name: 'metrics-service',
      objects: [metricsService(site, choose(undefined, 'metricsService.annotations'))],
      optional: { value: 'metricsService.enabled' },
    },
    {
      name: 'service-monitor',
      objects: [serviceMonitor(site, labelsOf('serviceMonitor'), choose(undefined, 'serviceMonitor.endpoint'))],
      optional: { value: 'serviceMonitor.enabled', needs: ['metrics-service'] },
    },
    {
      name: 'alerts',
      objects: [
        prometheusRule(site, labelsOf('prometheusRule'), choose(seriesSelector(site), 'prometheusRule.selector')),
      ],
      optional: { value: 'prometheusRule.enabled' },
    },
  ];
  const budget = {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: site.name, namespace: site.namespace, labels: site.labels },
    spec: choose({ maxUnavailable: 1, selector: { matchLabels: site.selector } }, 'podDisruptionBudget.spec'),
  };
  return [
    ...webhookParts(installation, site),
    ...(spec.http.enabled ? monitoring : []),
    { name: 'disruption-budget', objects: [budget], optional: { value: 'podDisruptionBudget.enabled' } },
  ];
}
