import { type Context, type Desired, injectable, KubernetesDependent, Settings } from 'kube-tender';
import { ConfigMap, Deployment, Ingress, Service } from 'kube-tender/kinds';
import { z } from 'zod';
import type { WebPage } from './web-page.js';

const htmlName = (page: WebPage) => `${page.metadata.name}-html`;
// The uid, since a name may be longer than a label's value. A restored page has a new uid, but a Deployment's
// selector cannot change, so an existing one wins.
const podLabels = (page: WebPage, deployment: Deployment | undefined) =>
  deployment?.spec?.selector.matchLabels ?? { 'samples.example.com/page': page.metadata.uid };

export class Html extends KubernetesDependent<WebPage, ConfigMap> {
  readonly resource = ConfigMap;

  desired(page: WebPage): Desired<ConfigMap> {
    return { metadata: { name: htmlName(page) }, data: { 'index.html': page.spec.html } };
  }
}

export class NginxSettings extends Settings({ image: z.string().default('nginx:1.27') }) {}

@injectable()
export class Nginx extends KubernetesDependent<WebPage, Deployment> {
  readonly resource = Deployment;

  constructor(private readonly settings: NginxSettings) {
    super();
  }

  desired(page: WebPage, _context: Context, live: Deployment | undefined): Desired<Deployment> {
    const labels = podLabels(page, live);
    const nginx = {
      name: 'nginx',
      image: this.settings.image,
      ports: [{ containerPort: 80 }],
      resources: { requests: { cpu: '0.1', memory: '0.125Gi' } },
      volumeMounts: [{ name: 'html', mountPath: '/usr/share/nginx/html' }],
    };
    const volumes = [{ name: 'html', configMap: { name: htmlName(page) } }];
    return {
      spec: {
        replicas: page.spec.replicas,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [nginx], volumes } },
      },
    };
  }
}

export class Endpoint extends KubernetesDependent<WebPage, Service> {
  readonly resource = Service;

  desired(page: WebPage, context: Context): Desired<Service> {
    return { spec: { selector: podLabels(page, context.get(Nginx)), ports: [{ port: 80 }] } };
  }
}

export class Route extends KubernetesDependent<WebPage, Ingress> {
  readonly resource = Ingress;

  desired({ metadata, spec }: WebPage): Desired<Ingress> {
    const backend = { service: { name: metadata.name, port: { number: 80 } } };
    return { spec: { rules: [{ host: spec.host, http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }] } };
  }
}
