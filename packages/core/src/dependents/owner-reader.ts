import { type KubernetesObject, keyOf, type ObjectKey } from '../resource/object.js';
import { mapBounded } from '../support/semaphore.js';
import type { Host } from './runner.js';

const READS_AT_ONCE = 16;

/** Reads primaries from the server, by key, and brings the cache up to them. Those that do not exist are left out. */
export async function readOwners(host: Host, owners: readonly ObjectKey[]): Promise<Map<string, KubernetesObject>> {
  const { client, caches, primaries, controller } = host;
  const found = new Map<string, KubernetesObject>();
  const wanted = new Set(owners.map(keyOf));
  const namespace = owners[0]?.namespace;
  const inOneNamespace = owners.every((owner) => owner.namespace === namespace);
  const isWatchedWhole = primaries.informers().some(({ selection }) => selection.namespace === undefined);
  // One list is cheaper once the owners are many, and a good part of all there are.
  if (owners.length > READS_AT_ONCE && owners.length * 10 > primaries.size && (inOneNamespace || isWatchedWhole)) {
    for (const object of await client.list(controller.resource, {
      namespace: inOneNamespace ? namespace : undefined,
    })) {
      if (!wanted.has(keyOf(object.metadata))) continue;
      caches.observe(controller.resource, object);
      found.set(keyOf(object.metadata), object);
    }
    return found;
  }
  await mapBounded(owners, READS_AT_ONCE, async (owner) => {
    const object = await caches.refresh(controller.resource, owner);
    if (object) found.set(keyOf(owner), object);
  });
  return found;
}
