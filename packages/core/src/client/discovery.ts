import type { ResourceType } from '../resource/resource-type.js';
import type { Transport } from '../transport/transport.js';

interface Groups {
  readonly groups: readonly {
    readonly name: string;
    readonly versions: readonly { readonly groupVersion: string }[];
  }[];
}

interface Resources {
  readonly resources: readonly { readonly name: string }[];
}

/**
 * Whether the server itself says that it has the kind in no version. A 404 does not prove that:
 * a gateway may send one, and the objects of a version that is no longer served still exist.
 */
export async function isKindGone(transport: Transport, type: ResourceType, signal?: AbortSignal): Promise<boolean> {
  if (!type.group) return false;
  const get = (path: string) => transport.send({ method: 'GET', path, signal });
  try {
    const { groups } = (await get('/apis')) as Groups;
    for (const { groupVersion } of groups.find(({ name }) => name === type.group)?.versions ?? []) {
      const { resources } = (await get(`/apis/${groupVersion}`)) as Resources;
      if (resources.some(({ name }) => name === type.plural)) return false;
    }
    return true;
  } catch {
    return false;
  }
}
