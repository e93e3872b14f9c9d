import { expect } from '@jest/globals';
import { CronJob, PersistentVolumeClaim } from 'kube-tender/kinds';
import type { OperatorTest } from 'kube-tender/testing';
import { Backup, BackupV1 } from '../src/backup.js';

export const addClaim = (t: OperatorTest, name: string) =>
  t.apply(PersistentVolumeClaim, name, {
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  });

/** One client writes v1, and another adds what only v2 can say. */
export async function life(t: OperatorTest) {
  await addClaim(t, 'data');
  await t.apply(BackupV1, 'nightly', { spec: { cron: '0 3 * * *', claim: 'data' } });
  expect((await t.ready(Backup, 'nightly')).spec).toEqual({
    schedule: { cron: '0 3 * * *' },
    claim: 'data',
    retention: { count: 7 },
    image: 'busybox:1.37',
  });

  await t.patch(Backup, 'nightly', { spec: { schedule: { timeZone: 'Europe/Oslo' }, image: 'own:1' } }, 'editor');
  await t.apply(BackupV1, 'nightly', { spec: { cron: '0 4 * * *', claim: 'data', keep: 9 } });
  await t.ready(Backup, 'nightly');
  const { spec } = await t.waitFor(CronJob, 'nightly');
  expect(spec).toMatchObject({ schedule: '0 4 * * *', timeZone: 'Europe/Oslo' });
  expect(spec?.jobTemplate.spec?.template.spec?.containers).toMatchObject([
    { image: 'own:1', env: [{ value: 'nightly' }, { value: '9' }] },
  ]);
}
