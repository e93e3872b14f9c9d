import type { DefinedResource, KubernetesObject, ResourceType } from '../../../core/src/index.js';
import { type CrdManifest, keyOf, type ServerClient } from '../../../core/src/internal.js';
import type { CustomResourceDefinition } from '../../../core/src/kinds.js';
import { RETIRE_FIRST } from '../crd-changes.js';
import { findByMetadata } from './owner-references.js';

/** One line for each version that `wanted` removes from the installed CRD while the cluster still depends on it. */
export async function unsafeRemovals(
  client: ServerClient,
  type: DefinedResource,
  { installed, wanted }: { installed: CustomResourceDefinition; wanted: CrdManifest },
  ownable: readonly ResourceType[],
): Promise<string[]> {
  const removed = installed.spec.versions.filter(({ name }) => !wanted.spec.versions.some((v) => v.name === name));
  const lines: string[] = [];
  for (const { name, served } of removed) {
    const refusal = `The version ${name} of ${installed.metadata.name} cannot be removed yet`;
    if (served) {
      lines.push(`${refusal}: it is still served. ${RETIRE_FIRST}.`);
      continue;
    }
    const reason = installed.status?.storedVersions?.includes(name)
      ? 'objects may be stored in it'
      : await firstMention(client, type, `${type.group}/${name}`, ownable);
    if (reason) lines.push(`${refusal}: ${reason}. Run tender migrate.`);
  }
  return lines;
}

async function firstMention(
  client: ServerClient,
  type: DefinedResource,
  version: string,
  ownable: readonly ResourceType[],
): Promise<string | undefined> {
  const [managed] = await findByMetadata(client, type, ({ metadata: { managedFields = [] } }) =>
    managedFields.some(({ apiVersion }) => apiVersion === version),
  );
  if (managed) return `the managedFields of ${type.kind} ${keyOf(managed.metadata)} name it`;
  const isOwned = ({ metadata: { ownerReferences = [] } }: KubernetesObject) =>
    ownerReferences.some(({ apiVersion, kind }) => apiVersion === version && kind === type.kind);
  for (const kind of ownable) {
    const [owned] = await findByMetadata(client, kind, isOwned);
    if (owned) return `an owner reference of ${kind.kind} ${keyOf(owned.metadata)} names it`;
  }
  return undefined;
}
