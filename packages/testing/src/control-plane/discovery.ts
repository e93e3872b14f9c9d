import { eventually } from '../eventually.js';
import type { AdminClient } from './admin-client.js';

interface Crd {
  metadata: { deletionTimestamp?: string };
  spec: { group: string; names: { plural: string }; versions: { name: string; served: boolean }[] };
  status?: { conditions?: { type: string; status: string; reason?: string }[] | null };
}

interface Group {
  metadata: { name?: string };
  versions?: { version: string; resources?: { resource: string }[] }[];
}

/** The form of discovery that controllers read. Kubernetes 1.29 has only its beta. */
const AGGREGATED = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join();

/** Waits until discovery lists the kinds of all CRDs, which it does a moment after the server starts to serve them. */
export function untilCrdsAreDiscovered(client: AdminClient): Promise<void> {
  const check = async (): Promise<void> => {
    const crds = await client.send<{ items: Crd[] }>('GET', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions');
    const groups = await client.send<{ items: Group[] }>('GET', '/apis', undefined, { accept: AGGREGATED });
    const listed = new Set(groups.items.flatMap(listedIn));
    const missing = crds.items.flatMap(expectedOf).filter((path) => !listed.has(path));
    if (missing.length > 0) throw new Error(`Discovery does not list ${missing.join(', ')}.`);
  };
  return eventually(check, { timeout: 10_000 });
}

function listedIn({ metadata, versions = [] }: Group): string[] {
  return versions.flatMap(({ version, resources = [] }) =>
    resources.map(({ resource }) => `${metadata.name}/${version}/${resource}`),
  );
}

function expectedOf({ metadata, spec, status }: Crd): string[] {
  const established = status?.conditions?.find(({ type }) => type === 'Established');
  const isRefused = established?.status === 'False' && established.reason !== 'Installing';
  if (isRefused || metadata.deletionTimestamp) return [];
  return spec.versions.filter(({ served }) => served).map(({ name }) => `${spec.group}/${name}/${spec.names.plural}`);
}
