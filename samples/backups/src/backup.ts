import { defineResource, olderVersion, type ResourceOf } from 'kube-tender';
import { z } from 'zod';

export const DEFAULT_IMAGE = 'busybox:1.37';

const claim = z.string().min(1).describe('The PersistentVolumeClaim to back up.');
const count = z.int().min(1).describe('How many archives to keep.');
const status = z.object({});

export const BackupV1 = defineResource({
  group: 'samples.example.com',
  version: 'v1',
  kind: 'Backup',
  spec: z.object({ cron: z.string(), claim, keep: count.optional() }),
  status,
});

export const Backup = defineResource({
  group: 'samples.example.com',
  version: 'v2',
  kind: 'Backup',
  spec: z.object({
    schedule: z.object({ cron: z.string(), timeZone: z.string().optional() }),
    claim,
    retention: z.object({ count: count.default(7) }).prefault({}),
    image: z.string().optional(),
  }),
  status,
  printerColumns: [
    { name: 'Schedule', type: 'string', jsonPath: '.spec.schedule.cron' },
    { name: 'Keep', type: 'integer', jsonPath: '.spec.retention.count' },
  ],
  olderVersions: [
    olderVersion(BackupV1, {
      up: ({ cron, keep, ...rest }) => ({ ...rest, schedule: { cron }, retention: { count: keep } }),
      down: ({ schedule, retention, ...rest }) => ({ ...rest, cron: schedule?.cron, keep: retention?.count }),
    }),
  ],
});
export type Backup = ResourceOf<typeof Backup>;
