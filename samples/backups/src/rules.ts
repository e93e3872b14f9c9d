import {
  type Admission,
  AdmissionConfiguration,
  type AdmissionRequest,
  type Draft,
  injectable,
  Settings,
} from 'kube-tender';
import { PersistentVolumeClaim } from 'kube-tender/kinds';
import { z } from 'zod';
import { Backup, DEFAULT_IMAGE } from './backup.js';

export class BackupSettings extends Settings({ image: z.string().default(DEFAULT_IMAGE) }) {}

@injectable()
@AdmissionConfiguration({ resource: Backup, permissions: [{ resource: PersistentVolumeClaim, verbs: ['get'] }] })
export class BackupRules implements Admission<Backup> {
  constructor(private readonly settings: BackupSettings) {}

  mutate(backup: Draft<Backup>): void {
    if (backup.spec) backup.spec.image ??= this.settings.image;
  }

  async validate({ metadata, spec }: Backup, request: AdmissionRequest<Backup>): Promise<void> {
    const before = request.old?.spec;
    const claim = { name: spec.claim, namespace: metadata.namespace };
    if (spec.claim !== before?.claim && !(await request.client.get(PersistentVolumeClaim, claim))) {
      request.refuse(`There is no PersistentVolumeClaim "${spec.claim}".`, 'spec.claim');
    }
    if (before && spec.retention.count < before.retention.count) {
      request.warn(`The next run deletes all but the newest ${spec.retention.count} archives.`);
    }
  }
}
