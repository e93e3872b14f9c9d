import { customResourceDefinition } from '../../../core/src/index.js';
import {
  type Assembly,
  type ConfigurationEntry,
  type ConfigurationKey,
  type CrdManifest,
  DNS_LABEL_RULE,
  type Grants,
  isDnsLabel,
  type OperatorSpec,
  requiredPermissions,
  type Webhooks,
  webhooksOf,
} from '../../../core/src/internal.js';
import { definedResources } from '../../../testing/src/kit/crds.js';

/** All that the manifests are made from. */
export interface Installation {
  readonly spec: OperatorSpec;
  readonly crds: readonly CrdManifest[];
  readonly webhooks: Webhooks | undefined;
  readonly grants: Grants;
  /** What the operator would need if every controller watched these namespaces in place of its own. */
  grantsIn(namespaces: readonly string[]): Grants;
  readonly keys: readonly ConfigurationKey[];
  /** The configuration that the image has. */
  readonly entries: readonly ConfigurationEntry[];
  readonly version: string;
  readonly image: string;
  readonly namespace: string;
  /** One that the user names may hold other things, so we neither label it nor have it deleted with us. */
  readonly ownsNamespace: boolean;
}

export interface Choices {
  readonly namespace?: string | undefined;
  readonly image?: string | undefined;
  /** The project's. */
  readonly version?: string | undefined;
}

const IMAGE = /^[a-z0-9][\w.:/@-]*$/i;
const SEMANTIC_VERSION = /^\d+\.\d+\.\d+(-[\da-z.-]+)?$/i;

export function installationOf({ spec, wiring, configuration }: Assembly, choices: Choices): Installation {
  // A tag cannot hold build metadata.
  const given = choices.version?.split('+')[0] ?? '';
  const version = SEMANTIC_VERSION.test(given) ? given : '0.1.0';
  const { namespace = `${spec.name}-system`, image = `${spec.name}:${version}` } = choices;
  if (!isDnsLabel(namespace))
    throw new Error(`${JSON.stringify(namespace)} cannot be a namespace. Give another with -n. ${DNS_LABEL_RULE}`);
  if (!IMAGE.test(image))
    throw new Error(`${JSON.stringify(image)} is not an image. Write one like registry.example.com/team/name:1.2.3.`);
  checkRunsInPod(spec);
  const webhooks = webhooksOf(spec, wiring.controllers);
  if (webhooks) checkWebhooksRunInPod(spec);
  const crds = definedResources(wiring.controllers, spec.admissions).map(customResourceDefinition);
  return {
    spec,
    crds: crds.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)),
    webhooks,
    grants: requiredPermissions(wiring.controllers, spec),
    grantsIn(namespaces) {
      const moved = { namespaces, namespaceSelector: undefined };
      const controllers = wiring.controllers.map((each) => ({ ...each, spec: { ...each.spec, ...moved } }));
      return requiredPermissions(controllers, spec);
    },
    keys: configuration.keys.filter(({ path }) => webhooks ?? path[0] !== 'webhooks'),
    entries: configuration.entries,
    ownsNamespace: choices.namespace === undefined,
    version,
    image,
    namespace,
  };
}

const LOOPBACK = /^(127\.|localhost$|::1$)/;

const refusalFor =
  ({ profile }: OperatorSpec) =>
  (what: string): never => {
    const subject = profile ? `The profile "${profile}"` : 'The configuration';
    throw new Error(`${subject} cannot run in a Pod: ${what}. Change that, or choose another with --profile.`);
  };

function checkWebhooksRunInPod(spec: OperatorSpec): void {
  const { http, webhooks, shutdownTimeout } = spec;
  const refuse = refusalFor(spec);
  if (webhooks.port === 0) refuse('the Service needs a fixed webhooks.port, and it is 0');
  if (http.enabled && webhooks.port === http.port) refuse('webhooks.port and http.port are the same');
  if (LOOPBACK.test(webhooks.host ?? '')) refuse('the API server cannot reach webhooks.host on loopback');
  if (webhooks.namespace) refuse('it sets webhooks.namespace, and the Service must be in the namespace of the Pod');
  if (webhooks.certificateDirectory?.startsWith('/') === false)
    refuse('webhooks.certificateDirectory is where a Secret is mounted, so it must begin with "/"');
  if ((webhooks.shutdownDelay ?? 0) > shutdownTimeout + 5000)
    refuse('webhooks.shutdownDelay is over 5s longer than shutdownTimeout, so the Pod would be killed first');
}

function checkRunsInPod(spec: OperatorSpec): void {
  const { http, client } = spec;
  const refuse = refusalFor(spec);
  if (client.kubeconfig ?? client.context) refuse('it sets client.kubeconfig or client.context');
  if (http.enabled && http.port === 0) refuse('probes need a fixed http.port, and it is 0');
  if (http.enabled && LOOPBACK.test(http.host ?? '')) refuse('probes cannot reach http.host on loopback');
}
