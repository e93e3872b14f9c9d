// The objects through which Prometheus scrapes the operator and raises its alerts.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { SDK_ROOT } from '../sdk-copy.js';
import { joinText, type Labels, serviceName, type Site, type Text } from './site.js';

const MONITORING = 'monitoring.coreos.com/v1';
/** The name of one of our series in a query, and the brace that opens its selector if it has one. */
const SERIES = /\b((?:tender|controller_runtime|workqueue|rest_client|leader_election)_\w+)(\{?)/;

interface AlertRules {
  readonly groups: readonly { readonly rules: readonly { readonly expr: string }[] }[];
}

/** The Prometheus Operator also makes it the `job` label of what it scrapes. */
export const metricsServiceName = (site: Site): Text => serviceName(site, 'metrics');

export function metricsService(site: Site, annotations?: unknown): object {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: metricsServiceName(site), namespace: site.namespace, labels: site.labels, annotations },
    spec: { selector: site.selector, ports: [{ name: 'metrics', port: 8080, targetPort: 'http' }] },
  };
}

/** With no `endpoint`, Prometheus' own interval and timeout apply. */
export function serviceMonitor(site: Site, labels: Labels, endpoint: unknown = METRICS_ENDPOINT): object {
  return {
    apiVersion: MONITORING,
    kind: 'ServiceMonitor',
    metadata: { name: site.name, namespace: site.namespace, labels },
    spec: { selector: { matchLabels: site.selector }, endpoints: [endpoint] },
  };
}

export const METRICS_ENDPOINT = { port: 'metrics', path: '/metrics' };

/** Selects the series that the ServiceMonitor scrapes. */
export function seriesSelector(site: Site): Text {
  return joinText('job="', metricsServiceName(site), '",namespace="', site.namespace, '"');
}

/** Go operators have series of the same names, so each query is narrowed by `selector`. */
export function prometheusRule(site: Site, labels: Labels, selector: Text): object {
  const alerts = parse(readFileSync(join(SDK_ROOT, 'packages/core/monitoring/alerts.yaml'), 'utf8')) as AlertRules;
  const groups = alerts.groups.map((group) => ({
    ...group,
    rules: group.rules.map((rule) => ({ ...rule, expr: joinText(...narrowed(rule.expr, selector)) })),
  }));
  return {
    apiVersion: MONITORING,
    kind: 'PrometheusRule',
    metadata: { name: site.name, namespace: site.namespace, labels },
    spec: { groups },
  };
}

function narrowed(query: string, selector: Text): Text[] {
  const found = SERIES.exec(query);
  if (!found) return [query];
  const [whole, name, brace] = found;
  const rest = query.slice(found.index + whole.length);
  return [`${query.slice(0, found.index)}${name}{`, selector, brace ? ',' : '}', ...narrowed(rest, selector)];
}
