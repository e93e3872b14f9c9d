export interface Page {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { name: string; namespace: string; uid: string; generation: number };
  readonly spec: { html: string; replicas: number };
  readonly status?: { observedGeneration?: number };
}

export interface PageObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { name: string; namespace: string; ownerReferences: object[] };
}

export const isObserved = ({ metadata, status }: Page): boolean => status?.observedGeneration === metadata.generation;

/** What the webpage sample makes of a page with no host, for the other entrants to make too. */
export function objectsOf(page: Page): PageObject[] {
  const { name, namespace, uid } = page.metadata;
  const owner = { apiVersion: page.apiVersion, kind: page.kind, name, uid, controller: true };
  const head = (apiVersion: string, kind: string, suffix = ''): PageObject => {
    return { apiVersion, kind, metadata: { name: name + suffix, namespace, ownerReferences: [owner] } };
  };
  const labels = { 'samples.example.com/page': uid };
  const nginx = {
    name: 'nginx',
    image: 'nginx:1.27',
    ports: [{ containerPort: 80 }],
    resources: { requests: { cpu: '0.1', memory: '0.125Gi' } },
    volumeMounts: [{ name: 'html', mountPath: '/usr/share/nginx/html' }],
  };
  const volumes = [{ name: 'html', configMap: { name: `${name}-html` } }];
  const template = { metadata: { labels }, spec: { containers: [nginx], volumes } };
  return [
    Object.assign(head('v1', 'ConfigMap', '-html'), { data: { 'index.html': page.spec.html } }),
    Object.assign(head('apps/v1', 'Deployment'), {
      spec: { replicas: page.spec.replicas, selector: { matchLabels: labels }, template },
    }),
    Object.assign(head('v1', 'Service'), { spec: { selector: labels, ports: [{ port: 80 }] } }),
  ];
}
