import type { PersistentVolume, PersistentVolumeClaim } from '../../../core/src/kinds.js';
import type { AdminClient } from '../control-plane/admin-client.js';
import { pathOf } from './follow.js';

const PROVISIONER = 'simulated.kube-tender.dev';
export const VOLUMES = '/api/v1/persistentvolumes';

/** Does for claims what a storage driver would. Kubernetes' own controller binds them. */
export class Storage {
  constructor(private readonly client: AdminClient) {}

  async createDefaultClass(): Promise<void> {
    await this.client.send('POST', '/apis/storage.k8s.io/v1/storageclasses', {
      metadata: { name: 'standard', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
      provisioner: PROVISIONER,
      allowVolumeExpansion: true,
    });
  }

  /** Makes a claim's volume, or grows it. */
  async serve(claim: PersistentVolumeClaim): Promise<void> {
    const { metadata, spec, status } = claim;
    if (metadata.annotations?.['volume.kubernetes.io/storage-provisioner'] !== PROVISIONER) return;
    if (metadata.deletionTimestamp || !spec) return;
    const capacity = { storage: spec.resources?.requests?.['storage'] };
    if (!spec.volumeName) return this.#provision(claim, capacity);
    if (status?.phase !== 'Bound' || status.capacity?.['storage'] === capacity.storage) return;
    await this.client.send('PATCH', `${VOLUMES}/${spec.volumeName}`, { spec: { capacity } });
    const grown = { metadata: { resourceVersion: metadata.resourceVersion }, status: { capacity } };
    await this.client.send('PATCH', `${pathOf('persistentvolumeclaims', claim)}/status`, grown);
  }

  /** Deletes a volume whose claim has gone, unless it is to be retained. */
  async reclaim({ metadata, spec, status }: PersistentVolume): Promise<void> {
    if (spec?.csi?.driver !== PROVISIONER || metadata.deletionTimestamp) return;
    if (status?.phase !== 'Released' || spec.persistentVolumeReclaimPolicy !== 'Delete') return;
    const preconditions = { resourceVersion: metadata.resourceVersion };
    await this.client.send('DELETE', `${VOLUMES}/${metadata.name}`, { preconditions });
  }

  async #provision({ metadata, spec = {} }: PersistentVolumeClaim, capacity: object): Promise<void> {
    const { name, namespace, uid } = metadata;
    const { accessModes, storageClassName, volumeMode } = spec;
    const classPath = `/apis/storage.k8s.io/v1/storageclasses/${storageClassName}`;
    const { reclaimPolicy } = await this.client.send<{ reclaimPolicy: string }>('GET', classPath);
    await this.client.send('POST', VOLUMES, {
      metadata: { name: `pvc-${uid}`, annotations: { 'pv.kubernetes.io/provisioned-by': PROVISIONER } },
      spec: {
        capacity,
        accessModes,
        storageClassName,
        volumeMode,
        persistentVolumeReclaimPolicy: reclaimPolicy,
        claimRef: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name, namespace, uid },
        csi: { driver: PROVISIONER, volumeHandle: uid },
      },
    });
  }
}
