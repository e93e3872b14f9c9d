// The caBundle fields, by which the API server knows whom to trust: in webhook configurations and in CRDs.
import type { Client, JsonPatch } from '../../client/client.js';
import { keyOf, type KubernetesObject } from '../../resource/object.js';
import type { BundleHolder } from '../../spec/webhooks.js';
import type { ServiceKey } from './certificate-secret.js';

const BUNDLE_MANAGER = 'tender-certificates';

interface ClientConfig {
  readonly service?: ServiceKey;
  readonly caBundle?: string;
}

interface WithClientConfigs extends KubernetesObject {
  readonly webhooks?: readonly { readonly clientConfig?: ClientConfig }[];
  readonly spec?: { readonly conversion?: { readonly webhook?: { readonly clientConfig?: ClientConfig } } };
}

/**
 * Rewrites the bundles of the webhooks that call `service`. Any other is some other installation's, and is left alone.
 * `revise` gives the new bundle, or nothing to keep the present one. Rejects with 409 if the object changed meanwhile.
 * Gives a warning for each other Service that is called.
 */
export async function reviseBundles(
  client: Client,
  { type, name }: BundleHolder,
  service: ServiceKey,
  revise: (bundle: string) => string | undefined,
  signal: AbortSignal,
): Promise<string[]> {
  const holder: WithClientConfigs | undefined = await client.get(type, { name }, { signal });
  if (!holder) return [];
  const places = holder.webhooks?.map(({ clientConfig }, index) => ({ path: `/webhooks/${index}`, clientConfig })) ?? [
    { path: '/spec/conversion/webhook', clientConfig: holder.spec?.conversion?.webhook?.clientConfig },
  ];
  const warnings = new Set<string>();
  const changes = places.flatMap(({ path, clientConfig }): JsonPatch => {
    if (!clientConfig?.service) return [];
    const called = keyOf(clientConfig.service);
    if (called !== keyOf(service)) {
      warnings.add(
        `The ${type.kind} ${name} calls the Service ${called}, not ${keyOf(service)}, so that caBundle is left alone.`,
      );
      return [];
    }
    const bundle = revise(Buffer.from(clientConfig.caBundle ?? '', 'base64').toString());
    if (bundle === undefined) return [];
    return [{ op: 'add', path: `${path}/clientConfig/caBundle`, value: Buffer.from(bundle).toString('base64') }];
  });
  const patch = ({ metadata }: KubernetesObject, operations: JsonPatch): Promise<KubernetesObject> => {
    const unchanged = { op: 'replace', path: '/metadata/resourceVersion', value: metadata.resourceVersion } as const;
    return client.jsonPatch(type, { name }, [unchanged, ...operations], { signal, fieldManager: BUNDLE_MANAGER });
  };
  const revised = changes.length > 0 ? await patch(holder, changes) : holder;
  if (holder.webhooks) return [...warnings];

  // A bundle that has a manager outlives the rest of `spec.conversion`, and the server then refuses the apply that
  // drops the conversion webhook. One that has none stays through every other apply, and goes with that one.
  const entries = revised.metadata.managedFields ?? [];
  const others = entries.filter(({ manager }) => manager !== BUNDLE_MANAGER);
  if (others.length > 0 && others.length < entries.length)
    await patch(revised, [{ op: 'replace', path: '/metadata/managedFields', value: others }]);
  return [...warnings];
}
