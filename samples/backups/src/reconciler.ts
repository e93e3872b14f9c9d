import { ControllerConfiguration, Dependent, type Desired, KubernetesDependent } from 'kube-tender';
import { CronJob } from 'kube-tender/kinds';
import { Backup, DEFAULT_IMAGE } from './backup.js';

const SCRIPT = `
mkdir -p "/data/.backups/$NAME" && cd "/data/.backups/$NAME"
tar -czf partial --exclude ./.backups -C /data .
mv partial "$(date -u +%Y%m%dT%H%M%SZ).tgz"
ls -r *.tgz | tail -n "+$((KEEP + 1))" | xargs -r rm
`;

export class Schedule extends KubernetesDependent<Backup, CronJob> {
  readonly resource = CronJob;

  desired({ metadata, spec }: Backup): Desired<CronJob> {
    const container = {
      name: 'backup',
      // A Backup from before the admission class has no image.
      image: spec.image ?? DEFAULT_IMAGE,
      command: ['sh', '-ec', SCRIPT],
      env: [
        { name: 'NAME', value: metadata.name },
        { name: 'KEEP', value: String(spec.retention.count) },
      ],
      volumeMounts: [{ name: 'data', mountPath: '/data' }],
    };
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: spec.claim } }];
    return {
      spec: {
        schedule: spec.schedule.cron,
        timeZone: spec.schedule.timeZone,
        concurrencyPolicy: 'Forbid',
        jobTemplate: { spec: { template: { spec: { restartPolicy: 'Never', containers: [container], volumes } } } },
      },
    };
  }
}

@ControllerConfiguration({ name: 'backups', resource: Backup })
@Dependent(Schedule)
export class BackupReconciler {}
