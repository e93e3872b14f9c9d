// Each write is conditional and can be repeated, and storedVersions is trimmed last. So a migration that stops at
// any point has lost nothing, and the server still refuses to remove the version.
import type { DefinedResource, KubernetesObject, ResourceType } from '../../../core/src/index.js';
import {
  hasCode,
  jsonEqual,
  keyOf,
  mapBounded,
  messageOf,
  missingConversion,
  qualifiedName,
  type ServerClient,
} from '../../../core/src/internal.js';
import { CustomResourceDefinition } from '../../../core/src/kinds.js';
import { MIGRATION_MANAGER, withoutRetiredEntries, withReferencesReturned } from './field-managers.js';
import { findByMetadata, withCurrentReferences } from './owner-references.js';

export interface MigrationOptions {
  /** Where to look for owner references. */
  readonly ownable: readonly ResourceType[];
  readonly onProgress: (kind: ResourceType, done: number, total: number) => void;
}

export interface MigrationResult {
  /** One line for each object or kind that could not be migrated. With any, no version can be removed. */
  readonly failures: readonly string[];
  readonly removable: readonly string[];
  readonly stillServed: readonly string[];
}

/** The fields of the metadata to set, or nothing if the object needs no write. */
type Rewrite = (object: KubernetesObject) => Partial<KubernetesObject['metadata']> | undefined;

const AS_MIGRATION = { fieldManager: MIGRATION_MANAGER };
const WRITES_AT_ONCE = 8;
const MOST_CONFLICTS = 10;

/** Stores all objects of a kind in its current version, and removes what would break once older versions are gone. */
export async function migrateKind(
  client: ServerClient,
  type: DefinedResource,
  { ownable, onProgress }: MigrationOptions,
): Promise<MigrationResult> {
  const crd = await installedCrd(client, type);
  const older = crd.spec.versions.filter(({ name }) => name !== type.version);
  const stillServed = older.filter(({ served }) => served).map(({ name }) => name);
  const served = [type.version, ...stillServed];
  const isRetired = (apiVersion: string) => !served.some((name) => apiVersion === `${type.group}/${name}`);
  const stored = crd.status?.storedVersions ?? [];

  const failures: string[] = [];
  const rewriteAll = async (
    kind: ResourceType,
    objects: KubernetesObject[],
    migrate: (object: KubernetesObject) => Promise<unknown>,
  ): Promise<void> => {
    let done = 0;
    await mapBounded(objects, WRITES_AT_ONCE, async (object) => {
      await migrate(object).catch((error: unknown) => {
        failures.push(`${kind.kind} ${keyOf(object.metadata)}: ${messageOf(error)}`);
      });
      onProgress(kind, ++done, objects.length);
    });
  };

  // The server stores an object anew, even for a write that changes nothing, if it was stored in another version.
  const mayBeStoredOld = stored.some((name) => name !== type.version);
  const rewritePrimary: Rewrite = (object) => {
    const managedFields = withoutRetiredEntries(object, isRetired);
    if (managedFields) return { managedFields };
    return mayBeStoredOld ? {} : undefined;
  };
  await rewriteAll(type, (await client.list(type)).filter(rewritePrimary), (object) =>
    rewriteObject(client, type, object, rewritePrimary),
  );

  for (const kind of ownable) {
    try {
      const owned = await findByMetadata(client, kind, (object) => withCurrentReferences(object, type) !== undefined);
      await rewriteAll(kind, owned, (object) => updateReferences(client, kind, object, type));
    } catch (error) {
      failures.push(`${qualifiedName(kind)}: ${messageOf(error)}`);
    }
  }
  if (failures.length > 0) return { failures, removable: [], stillServed };

  // A served version stays listed, since its clients can still put it into managedFields.
  const remaining = stored.filter((name) => served.includes(name));
  await trimStoredVersions(client, type, crd, remaining);
  return { failures, removable: older.filter((version) => !version.served).map(({ name }) => name), stillServed };
}

async function installedCrd(client: ServerClient, type: DefinedResource): Promise<CustomResourceDefinition> {
  const name = qualifiedName(type);
  const crd = await client.get(CustomResourceDefinition, { name });
  if (!crd) throw new Error(`The cluster has no CRD ${name}. Deploy this build first.`);
  const danger = missingConversion(type, crd);
  if (danger) throw new Error(danger);
  const storage = crd.spec.versions.find((version) => version.storage)?.name;
  if (storage === type.version) return crd;
  throw new Error(`The cluster stores ${name} as ${storage}, and this build as ${type.version}. Deploy it first.`);
}

async function updateReferences(
  client: ServerClient,
  kind: ResourceType,
  listed: KubernetesObject,
  owner: ResourceType,
): Promise<void> {
  let before = listed;
  const patched = await rewriteObject(client, kind, listed, (object) => {
    before = object;
    const ownerReferences = withCurrentReferences(object, owner);
    return ownerReferences && { ownerReferences };
  });
  if (!patched) return;
  await rewriteObject(client, kind, patched, (object) => {
    const managedFields = withReferencesReturned(object, before);
    return managedFields && { managedFields };
  });
}

/** Gives the object as it was written, or nothing if it needed no write or is gone. */
async function rewriteObject(
  client: ServerClient,
  kind: ResourceType,
  listed: KubernetesObject,
  rewrite: Rewrite,
): Promise<KubernetesObject | undefined> {
  const { name, namespace } = listed.metadata;
  let object: KubernetesObject | undefined = listed;
  for (let conflicts = 0; object; conflicts++) {
    const changes = rewrite(object);
    if (!changes) break;
    const metadata = { ...changes, resourceVersion: object.metadata.resourceVersion };
    try {
      if (Object.keys(changes).length > 0)
        return await client.patch(kind, { name, namespace }, { metadata }, AS_MIGRATION);
      // If conversion is down, an apply fails, where a patch would pass and could erase all managedFields.
      return await client.apply(
        kind,
        { metadata: { ...metadata, name, namespace, uid: object.metadata.uid } },
        AS_MIGRATION,
      );
    } catch (error) {
      if (conflicts >= MOST_CONFLICTS || !(hasCode(error, 409) || hasCode(error, 404))) throw error;
      object = await client.get(kind, { name, namespace });
    }
  }
  return undefined;
}

async function trimStoredVersions(
  client: ServerClient,
  type: DefinedResource,
  atStart: CustomResourceDefinition,
  storedVersions: string[],
): Promise<void> {
  const { metadata, status } = await installedCrd(client, type);
  const { name, uid, generation, resourceVersion } = metadata;
  if (uid !== atStart.metadata.uid || generation !== atStart.metadata.generation)
    throw new Error(`The CRD ${name} changed during the migration. Run tender migrate again.`);
  if (jsonEqual(status?.storedVersions, storedVersions)) return;
  const patch = { metadata: { resourceVersion }, status: { storedVersions } };
  await client.patch(CustomResourceDefinition, { name }, patch, { subresource: 'status' });
}
