import { type Context, ControllerConfiguration, Dependent, keep, type Reconciler, UpdateControl } from 'kube-tender';
import { Endpoint, Html, Nginx, Route } from './dependents.js';
import { WebPage } from './web-page.js';

// cert-manager adds such a path to the Ingress while it proves a host, with a rule of its own if we list no such host.
const isAcmeChallenge = ({ path }: { path?: string }) => path?.startsWith('/.well-known/acme-challenge/') ?? false;

@ControllerConfiguration({ name: 'webpage', resource: WebPage })
@Dependent(Html)
@Dependent(Nginx, {
  name: 'deployment',
  readyWhen: (deployment, page) => (deployment.status?.availableReplicas ?? 0) >= page.spec.replicas,
})
@Dependent(Endpoint)
@Dependent(Route, {
  existsWhen: (page) => Boolean(page.spec.host),
  keep: [
    keep.items((ingress) => ingress.spec?.rules, {
      key: (rule) => rule.host,
      items: (rule) => rule.http?.paths,
      isTheirs: isAcmeChallenge,
    }),
  ],
})
export class WebPageReconciler implements Reconciler<WebPage> {
  reconcile({ metadata, spec }: WebPage, context: Context): UpdateControl<WebPage> {
    const route = context.get(Route)?.spec?.rules?.find(({ host }) => host === spec.host);
    const host = route?.host ?? `${metadata.name}.${metadata.namespace}.svc`;
    return UpdateControl.patchStatus({ url: `http://${host}/` });
  }
}
