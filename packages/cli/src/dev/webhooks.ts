// During development only a local control plane can call webhooks, since they are served on loopback.
import { randomBytes } from 'node:crypto';
import type { Client, DefinedResource } from '../../../core/src/index.js';
import {
  type Assembly,
  type OperatorDefinition,
  qualifiedName,
  resolveConfiguration,
  type ResolveOptions,
  type WebhookHooks,
  webhooksOf,
} from '../../../core/src/internal.js';
import { installCrds } from '../../../testing/src/kit/crds.js';
import { LoopbackWebhooks } from '../../../testing/src/kit/loopback-webhooks.js';
import { withCluster } from '../cluster-client.js';
import { tell } from '../terminal.js';

const NAMESPACE = 'default';

/** What `Runtime.create` takes besides, to serve on a free port and have the control plane call it there. */
export function localWebhooks(
  { overrides }: ResolveOptions,
  built: () => Assembly,
): WebhookHooks & Partial<ResolveOptions> {
  const id = randomBytes(5).toString('hex');
  let port = 0;
  const using = (action: (webhooks: LoopbackWebhooks) => Promise<void>) =>
    withCluster(built().spec.client, (client) => action(new LoopbackWebhooks(client, built(), NAMESPACE, port, id)));
  return {
    overrides: { ...overrides, webhooks: { port, host: '127.0.0.1', namespace: NAMESPACE } },
    onWebhooksListening(taken) {
      port = taken;
      return using((webhooks) => webhooks.install());
    },
    onWebhooksServing: () => using((webhooks) => webhooks.untilCalled()),
  };
}

/** Also removes the configurations of the last build, whose classes this one may not have. */
export async function installLocally(client: Client, assembly: Assembly, types: readonly DefinedResource[]) {
  const webhooks = new LoopbackWebhooks(client, assembly, NAMESPACE);
  await webhooks.remove();
  return webhooks.installCrds(types);
}

/** The overrides that switch every admission class off. */
export async function withoutWebhooks(definition: OperatorDefinition, sources: ResolveOptions) {
  const { spec } = await resolveConfiguration(definition, sources);
  const names = spec.admissions.filter(({ enabled }) => enabled).map(({ name }) => name);
  if (names.length === 0) return {};
  tell(`warning: this cluster cannot call webhooks on your machine, so these do not run: ${names.join(', ')}.`);
  const admission = Object.fromEntries(names.map((name) => [name, { enabled: false }]));
  return { overrides: { ...sources.overrides, admission } };
}

export function installRemotely(client: Client, { spec, wiring }: Assembly, types: readonly DefinedResource[]) {
  const [converted] = webhooksOf(spec, wiring.controllers)?.converted ?? [];
  if (!converted) return installCrds(client, types);
  throw new Error(
    `${qualifiedName(converted)} needs a conversion webhook, which this cluster cannot call on your machine. ` +
      'Run tender dev with no --context or --kubeconfig, or deploy the operator.',
  );
}
