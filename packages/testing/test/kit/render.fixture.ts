import {
  BulkDependent,
  type Context,
  ContextKey,
  ControllerConfiguration,
  Dependent,
  ExternalDependent,
  injectable,
  KubernetesDependent,
  Operator,
  ReadOnlyDependent,
  Settings,
  SharedDependent,
  Watch,
} from 'kube-tender';
import { ConfigMap, Deployment, Node, Secret, Service } from 'kube-tender/kinds';
import { render } from 'kube-tender/testing';
import { z } from 'zod';

const region = new ContextKey<string>('region');

export class Passwords {
  next(): string {
    return 'real';
  }
}

export class Database extends ExternalDependent<Deployment, { url: string }, { size: number }> {
  desired = () => ({ size: 3 });
  fetch = () => Promise.reject(new Error('The outside was called.'));
  apply = this.fetch;
  delete = this.fetch;
}

export class Inputs extends ReadOnlyDependent<Deployment, ConfigMap> {
  readonly resource = ConfigMap;
  override references = () => ['input'];
}

class LoginSettings extends Settings({ user: z.string().default('admin') }) {}

@injectable()
export class Login extends KubernetesDependent<Deployment, Secret> {
  readonly resource = Secret;

  constructor(
    private readonly passwords: Passwords,
    private readonly settings: LoginSettings,
  ) {
    super();
  }

  desired(_: Deployment, context: Context) {
    const url = context.get(Database)?.url ?? 'none';
    return {
      stringData: { url, user: this.settings.user, password: this.passwords.next(), region: context.get(region) },
    };
  }
}

export class Endpoints extends BulkDependent<Deployment, Service> {
  readonly resource = Service;
  desired = (_: Deployment, context: Context) =>
    [...context.get(Inputs), ...context.secondaries(Node)].map(({ metadata: { name } }) => ({ metadata: { name } }));
}

export class Index extends SharedDependent<Deployment, ConfigMap, string> {
  readonly resource = ConfigMap;
  contribute = ({ metadata }: Deployment) => ({ index: metadata.name });
  merge = (names: readonly string[]) => ({ data: { names: names.join() } });
}

@ControllerConfiguration({ resource: Deployment })
@Watch(Node)
@Dependent(Database, { readyWhen: ({ url }) => url !== '' })
@Dependent(Inputs)
@Dependent(Login, { dependsOn: [Database], existsWhen: ({ metadata }) => metadata.name !== 'public' })
@Dependent(Endpoints, { dependsOn: [Login] })
@Dependent(Index)
class AppReconciler {
  initContext(_: Deployment, context: Context): void {
    context.set(region, 'north');
  }
}

export const operator = new Operator({ name: 'apps' }).register(AppReconciler);

/** Never called: it is for the compiler. */
export async function types(): Promise<[string | undefined, number | undefined, number, number]> {
  // @ts-expect-error A Deployment has no such field.
  await render(operator, Deployment, 'a', { data: {} });
  // @ts-expect-error A read-only dependent finds a list.
  await render(operator, Deployment, 'a', {}, { given: (give) => give(Inputs, { data: {} }) });
  // @ts-expect-error An external dependent finds its state, not what it wants.
  await render(operator, Deployment, 'a', {}, { given: (give) => give(Database, { size: 1 }) });
  const app = await render(
    operator,
    Deployment,
    'a',
    {},
    { given: (give) => [give(Login, { data: {} }), give(Node, [{}])] },
  );
  // @ts-expect-error It is absent while its existsWhen is false.
  void app.desired(Login).stringData;
  return [
    app.desired(Login)?.stringData?.['user'],
    app.desired(Database)?.size,
    app.desired(Endpoints).length,
    app.desired(Index).length,
  ];
}
