import type { Client } from '../../../core/src/client/client.js';
import { CustomResourceDefinition } from '../../../core/src/resource/built-in.js';
import { type CrdManifest, customResourceDefinition } from '../../../core/src/resource/crd.js';
import type { DefinedResource } from '../../../core/src/resource/define-resource.js';
import { jsonEqual } from '../../../core/src/support/json.js';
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
