import { type Context, ControllerConfiguration, Dependent, keep, type Reconciler, UpdateControl } from 'kube-tender';
import { Endpoint, Html, Nginx, Route } from './dependents.js';
import { WebPage } from './web-page.js';

// cert-manager adds such a path to the Ingress while it proves the host.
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
  keep: [keep.items((ingress) => ingress.spec?.rules?.[0]?.http?.paths, isAcmeChallenge)],
})
export class WebPageReconciler implements Reconciler<WebPage> {
  reconcile({ metadata }: WebPage, context: Context): UpdateControl<WebPage> {
    const host = context.get(Route)?.spec?.rules?.[0]?.host ?? `${metadata.name}.${metadata.namespace}.svc`;
    return UpdateControl.patchStatus({ url: `http://${host}/` });
  }
}
