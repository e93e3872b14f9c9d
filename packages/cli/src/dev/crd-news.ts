import { type Client, customResourceDefinition, type DefinedResource } from '../../../core/src/index.js';
import { type CrdManifest, jsonEqual } from '../../../core/src/internal.js';
import { CustomResourceDefinition } from '../../../core/src/kinds.js';
import { breakingChanges } from '../crd-changes.js';

/** Lines that say what installing this kind's CRD changes in the cluster. */
export async function crdNews(client: Client, type: DefinedResource): Promise<string[]> {
  const wanted = customResourceDefinition(type);
  const { name } = wanted.metadata;
  const installed = (await client.get(CustomResourceDefinition, { name })) as CrdManifest | undefined;
  if (!installed) return [`Installing the CRD ${name}.`];
  const warnings = breakingChanges(installed, wanted).map(
    (change) => `warning: this can break stored objects: ${change}`,
  );
  const isSame = warnings.length === 0 && jsonEqual(installed.spec.versions, wanted.spec.versions);
  return isSame ? [] : [`Changing the CRD ${name}.`, ...warnings];
}
