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
} from '../../../core/src/internal.js';
import { definedResources } from '../../../testing/src/kit/crds.js';

/** All that the manifests are made from. */
export interface Installation {
  readonly spec: OperatorSpec;
  readonly crds: readonly CrdManifest[];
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
  const crds = definedResources(wiring.controllers).map(customResourceDefinition);
  return {
    spec,
    crds: crds.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)),
    grants: requiredPermissions(wiring.controllers, spec),
    grantsIn(namespaces) {
      const moved = { namespaces, namespaceSelector: undefined };
      const controllers = wiring.controllers.map((each) => ({ ...each, spec: { ...each.spec, ...moved } }));
      return requiredPermissions(controllers, spec);
    },
    keys: configuration.keys,
    entries: configuration.entries,
    ownsNamespace: choices.namespace === undefined,
    version,
    image,
    namespace,
  };
}

function checkRunsInPod({ http, client, profile }: OperatorSpec): void {
  const refuse = (what: string): never => {
    const subject = profile ? `The profile "${profile}"` : 'The configuration';
    throw new Error(`${subject} cannot run in a Pod: ${what}. Change that, or choose another with --profile.`);
  };
  if (client.kubeconfig ?? client.context) refuse('it sets client.kubeconfig or client.context');
  if (http.enabled && http.port === 0) refuse('probes need a fixed http.port, and it is 0');
  if (http.enabled && /^(127\.|localhost$|::1$)/.test(http.host ?? ''))
    refuse('probes cannot reach http.host on loopback');
}
