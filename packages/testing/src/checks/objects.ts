import type { KubernetesObject, ResourceType } from '../../../core/src/index.js';
import { collectionPath, isOfType } from '../../../core/src/internal.js';
import { eventually } from '../eventually.js';
import type { OperatorTest } from '../kit/operator-test.js';
import { collectionPathOf, objectPathOf } from './writes.js';

type Reply = KubernetesObject & { items?: KubernetesObject[] };

/** What the operator may have touched, by path, once the garbage collector has dealt with the owners that are gone. */
export function objectsOf(test: OperatorTest): Promise<Map<string, KubernetesObject>> {
  const kinds = test.runtime.assembly.wiring.controllers
    .flatMap(({ spec, dependents }) => [spec.resource, ...dependents.flatMap(({ kinds }) => kinds)])
    .filter(({ scope }) => scope === 'Namespaced');
  const collected = async (): Promise<Map<string, KubernetesObject>> => {
    const found = await Promise.all([...pathsOf(test, kinds)].map((path) => read(test, path)));
    const entries = new Map(
      found
        .flat()
        .filter(([, object]) => !isRolloutHistory(object))
        .map((entry) => [entry[1].metadata.uid, entry]),
    );
    const objects = new Map(entries.values());
    for (const { kind, metadata } of objects.values()) {
      if (metadata.deletionTimestamp || !test.namespaces.includes(metadata.namespace ?? '')) continue;
      const lost = metadata.ownerReferences?.find(
        (owner) => !entries.has(owner.uid) && kinds.some((type) => isOfType(type, owner)),
      );
      if (lost) throw new Error(`${kind} ${metadata.name} still names ${lost.kind} ${lost.name}, which is gone.`);
    }
    return objects;
  };
  return eventually(collected, { signal: test.interruption.signal });
}

/** Kubernetes keeps these for a workload, beside the copies that `keepChildren` stores. */
function isRolloutHistory({ kind, metadata }: KubernetesObject): boolean {
  return kind === 'ControllerRevision' && metadata.labels?.['controller.kubernetes.io/hash'] !== undefined;
}

/** Whole collections in the test's namespaces. Elsewhere other tests' objects lie, so only those that were written. */
function pathsOf({ namespaces, proxy }: OperatorTest, kinds: readonly ResourceType[]): Set<string> {
  const declared = kinds.flatMap((type) => namespaces.map((namespace) => collectionPath(type, namespace)));
  const written = proxy.writes
    .filter(({ status = 500 }) => status < 300)
    .flatMap((write) =>
      namespaces.includes(write.namespace ?? '') ? collectionPathOf(write) : (objectPathOf(write) ?? []),
    );
  return new Set([...declared, ...written]);
}

async function read({ controlPlane }: OperatorTest, path: string): Promise<(readonly [string, KubernetesObject])[]> {
  try {
    const reply = await controlPlane.request<Reply>('GET', path);
    if (!reply.items) return [[path, reply]];
    const type = { apiVersion: reply.apiVersion, kind: reply.kind.replace(/List$/, '') };
    return reply.items.map((item) => [`${path}/${encodeURIComponent(item.metadata.name)}`, { ...item, ...type }]);
  } catch (error) {
    // Gone, or of a kind whose CRD is absent, or of one that is not stored, like a TokenReview.
    if ([404, 405].includes(Number((error as { status?: number }).status))) return [];
    throw error;
  }
}
