// The caBundle fields, by which the API server knows whom to trust: in webhook configurations and in CRDs.
import type { Client, JsonPatch } from '../../client/client.js';
import type { KubernetesObject } from '../../resource/object.js';
import type { BundleHolder } from '../../spec/webhooks.js';
import type { ServiceKey } from './certificate-secret.js';

interface ClientConfig {
  readonly service?: Partial<ServiceKey>;
  readonly caBundle?: string;
}

interface WithClientConfigs extends KubernetesObject {
  readonly webhooks?: readonly { readonly clientConfig?: ClientConfig }[];
  readonly spec?: { readonly conversion?: { readonly webhook?: { readonly clientConfig?: ClientConfig } } };
}

/**
 * Rewrites the bundles of the webhooks that call `service`. Any other is some other installation's, and is left alone.
 * `revise` gives the new bundle, or nothing to keep the present one. Rejects with 409 if the object changed meanwhile.
 */
export async function reviseBundles(
  client: Client,
  { type, name }: BundleHolder,
  service: ServiceKey,
  revise: (bundle: string) => string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const holder: WithClientConfigs | undefined = await client.get(type, { name }, { signal });
  if (!holder) return;
  const places = holder.webhooks?.map(({ clientConfig }, index) => ({ path: `/webhooks/${index}`, clientConfig })) ?? [
    { path: '/spec/conversion/webhook', clientConfig: holder.spec?.conversion?.webhook?.clientConfig },
  ];
  const changes = places.flatMap(({ path, clientConfig }): JsonPatch => {
    if (clientConfig?.service?.name !== service.name || clientConfig.service.namespace !== service.namespace) return [];
    const bundle = revise(Buffer.from(clientConfig.caBundle ?? '', 'base64').toString());
    if (bundle === undefined) return [];
    return [{ op: 'add', path: `${path}/clientConfig/caBundle`, value: Buffer.from(bundle).toString('base64') }];
  });
  if (changes.length === 0) return;
  const unchanged = {
    op: 'replace',
    path: '/metadata/resourceVersion',
    value: holder.metadata.resourceVersion,
  } as const;
  await client.jsonPatch(type, { name }, [unchanged, ...changes], { signal });
}
