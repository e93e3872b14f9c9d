import { jsonEqual } from '../../../core/src/internal.js';
import type { PersistentVolumeClaim, Pod } from '../../../core/src/kinds.js';
import type { AdminClient } from '../control-plane/admin-client.js';
import { pathOf } from './follow.js';
import { behaviourOnDeletion, hasEnded, statusOf, usualBehaviour } from './pod-status.js';
import { askScript, type Behaviour } from './script.js';

export const NODE_NAME = 'simulated-node';

export function claimsOf({ spec }: Pod): string[] {
  return spec?.volumes?.flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []) ?? [];
}

/** Does for Pods what a scheduler and a kubelet would, one step a call. */
export class PodLifecycle {
  #addresses = 0;

  constructor(private readonly client: AdminClient) {}

  async advance(pod: Pod): Promise<void> {
    if (!pod.spec?.nodeName) return this.#schedule(pod);
    if (pod.spec.nodeName !== NODE_NAME) return;
    const { deletionTimestamp, deletionGracePeriodSeconds, uid } = pod.metadata;
    if (!hasEnded(pod)) return this.#report(pod, deletionTimestamp ? behaviourOnDeletion(pod) : await this.#ask(pod));
    if (deletionGracePeriodSeconds)
      await this.client.send('DELETE', pathOf('pods', pod), { gracePeriodSeconds: 0, preconditions: { uid } });
  }

  async #schedule(pod: Pod): Promise<void> {
    const { name, namespace, uid, deletionTimestamp } = pod.metadata;
    if (deletionTimestamp || pod.spec?.schedulingGates?.length) return;
    const claims = claimsOf(pod);
    if (claims.length > 0) {
      const path = `/api/v1/namespaces/${namespace}/persistentvolumeclaims`;
      const { items } = await this.client.send<{ items: PersistentVolumeClaim[] }>('GET', path);
      const usable = items.filter(({ metadata, status }) => status?.phase === 'Bound' && !metadata.deletionTimestamp);
      if (!claims.every((claim) => usable.some(({ metadata }) => metadata.name === claim))) return;
    }
    const binding = { metadata: { name, uid }, target: { kind: 'Node', name: NODE_NAME } };
    await this.client.send('POST', `${pathOf('pods', pod)}/binding`, binding);
  }

  async #ask(pod: Pod): Promise<Behaviour> {
    const { reply, error } = await askScript(this.client, 'behaviour', { pod });
    return error === undefined ? (reply ?? usualBehaviour(pod)) : { does: 'exit', exitCode: 1, message: error };
  }

  async #report(pod: Pod, behaviour: Behaviour): Promise<void> {
    const now = `${new Date().toISOString().slice(0, 19)}Z`;
    const status = statusOf(pod, behaviour, pod.status?.podIP ?? this.#nextAddress(), now);
    // Through JSON, which drops what is undefined.
    if (jsonEqual(JSON.parse(JSON.stringify(status)), pod.status)) return;
    await this.client.send('PUT', `${pathOf('pods', pod)}/status`, { ...pod, status });
  }

  /** From the range that is set aside for benchmarks, so that it is no real Pod's or host's. */
  #nextAddress(): string {
    const count = ++this.#addresses;
    return `198.18.${(count >> 8) & 255}.${count & 255}`;
  }
}
