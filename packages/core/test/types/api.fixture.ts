import {
  type Context,
  ContextKey,
  ControllerConfiguration,
  defineResource,
  Dependent,
  KubernetesDependent,
  type Matcher,
  Operator,
  ReadOnlyDependent,
  type Reconciler,
  type ResourceOf,
  Settings,
  UpdateControl,
} from 'kube-tender';
import { ConfigMap, Deployment, Secret } from 'kube-tender/kinds';
import { z } from 'zod';

const names = { group: 'example.com', version: 'v1' } as const;
const schemas = { spec: z.object({ html: z.string() }), status: z.object({ url: z.string() }) };
const Page = defineResource({ ...names, kind: 'Page', ...schemas });
type Page = ResourceOf<typeof Page>;
// It has the same shape, so that only its kind tells it apart.
const Post = defineResource({ ...names, kind: 'Post', ...schemas });
type Post = ResourceOf<typeof Post>;

class HtmlSettings extends Settings({ indent: z.int() }) {}
class Html extends KubernetesDependent<Page, ConfigMap> {
  readonly resource = ConfigMap;
  constructor(readonly settings: HtmlSettings) {
    super();
  }
  desired = ({ spec }: Page) => ({ data: { html: spec.html } });
}
class Keys extends ReadOnlyDependent<Page, Secret> {
  readonly resource = Secret;
}
class Mislabelled extends KubernetesDependent<Page, ConfigMap> {
  // @ts-expect-error the descriptor of another kind
  readonly resource = Secret;
  // @ts-expect-error an unknown spec field
  desired = ({ spec }: Page) => ({ data: { html: spec.body } });
}
void Mislabelled;

class ConfigMapMatcher implements Matcher<ConfigMap> {
  matches = (actual: ConfigMap) => actual.immutable === true;
}
class DeploymentMatcher implements Matcher<Deployment> {
  matches(actual: Deployment) {
    return actual.spec?.replicas === 1;
  }
}
Dependent(Html, { matcher: ConfigMapMatcher, readyWhen: ({ data }, { spec }) => data?.html === spec.html });
// @ts-expect-error a matcher for another kind
Dependent(Html, { matcher: DeploymentMatcher });
// @ts-expect-error an option of another role
Dependent(Keys, { adopt: true });

@ControllerConfiguration({ resource: Page })
@Dependent(Html)
@Dependent(Keys)
class PageReconciler implements Reconciler<Page> {
  reconcile(page: Page, context: Context): UpdateControl<Page> {
    context.get(Keys) satisfies Secret[];
    context.get(Html)?.data satisfies Record<string, string> | undefined;
    // @ts-expect-error a dependent that may be absent
    void context.get(Html).data;
    // @ts-expect-error a value of another type than its key's
    context.set(new ContextKey<number>('count'), 'one');
    // @ts-expect-error an unknown status field
    if (page.spec.html === 'a') return UpdateControl.patchStatus({ address: '' });
    // @ts-expect-error a status field of the wrong type
    if (page.spec.html === 'b') return UpdateControl.patchStatus({ url: 1 });
    // @ts-expect-error an unknown spec field
    if (page.spec.html === 'c') return UpdateControl.patchResource({ spec: { body: '' } });
    if (page.spec.html === 'd') return UpdateControl.patchStatus<Page>({ url: undefined }).rescheduleAfter('1m');
    if (page.spec.html === 'e') return UpdateControl.patchStatus({ ...page.status, url: '' });
    return page.spec.html ? UpdateControl.patchStatus({ url: '' }) : UpdateControl.noUpdate().notReady('empty');
  }
}

@ControllerConfiguration({ resource: Post })
// @ts-expect-error a dependent of another primary
@Dependent(Html)
export class PostReconciler implements Reconciler<Post> {
  reconcile(_: Post) {}
}

// @ts-expect-error a reconciler of another kind
@ControllerConfiguration({ resource: Page })
export class Misplaced implements Reconciler<Post> {
  cleanup(_: Post) {}
}

new Operator({ name: 'pages' }).register(PageReconciler, (config) => {
  config
    .set({
      namespaces: ['a'],
      retry: { maxAttempts: 3 },
      filter: ({ spec }, before) => spec.html !== before?.spec.html,
    })
    .dependent(Html, { matcher: ConfigMapMatcher, settings: { indent: 2 } })
    .dependent('keys', { cache: 'metadata' });
  // @ts-expect-error an unknown option
  config.set({ concurency: 1 });
  // @ts-expect-error the kind cannot be overridden
  config.set({ resource: Post });
  // @ts-expect-error an unknown spec field
  config.set({ filter: ({ spec }) => spec.body === '' });
  // @ts-expect-error a matcher for another kind
  config.dependent(Html, { matcher: DeploymentMatcher });
  // @ts-expect-error a setting of the wrong type
  config.dependent(Html, { settings: { indent: 'two' } });
  // @ts-expect-error an option of another role
  config.dependent(Html, { poll: '1m' });
  // @ts-expect-error a dependent keeps its name
  config.dependent(Html, { name: 'other' });
  // @ts-expect-error an unknown option, by name too
  config.dependent('html', { adpot: true });
  // @ts-expect-error not a dependent
  config.dependent(ConfigMapMatcher, {});
});

// The KubeConfig of another version of client-node is another class, with hidden members of its own.
declare class OtherKubeConfig {
  protected authenticators: unknown[];
  currentContext: string;
  exportConfig(): string;
}
new Operator({ name: 'shop', kubeConfig: new OtherKubeConfig() });
// @ts-expect-error a path is no KubeConfig
new Operator({ name: 'shop', kubeConfig: 'config.yaml' });
