import { expect, test } from '@jest/globals';
import { PersistentVolumeClaim } from 'kube-tender/kinds';
import { assertLosslessConversion, assertQuiet, withOperator } from 'kube-tender/testing';
import { Backup, BackupV1 } from '../src/backup.js';
import operator from '../src/operator.js';
import { addClaim, life } from './life.js';

const spec = { schedule: { cron: '@daily' }, claim: 'data' };

test('no conversion loses anything', () => assertLosslessConversion(Backup));

test('both versions reach the CronJob, and then it is quiet', () => assertQuiet(operator, life));

test('a claim must exist when it is named, and need not later', () =>
  withOperator(operator, async (t) => {
    await expect(t.apply(BackupV1, 'a', { spec: { cron: '@daily', claim: 'data' } })).rejects.toThrow('"data"');
    await addClaim(t, 'data');
    await t.apply(Backup, 'a', { spec });
    await expect(t.patch(Backup, 'a', { spec: { claim: 'other' } })).rejects.toThrow(/spec\.claim.*"other"/);

    await t.delete(PersistentVolumeClaim, 'data');
    await t.patch(PersistentVolumeClaim, 'data', { metadata: { finalizers: null } });
    await t.gone(PersistentVolumeClaim, 'data');
    expect((await t.patch(Backup, 'a', { spec: { retention: { count: 8 } } })).spec.retention.count).toBe(8);
  }));

test('with the operator down, a finalizer can be removed, whichever version wrote it', () =>
  withOperator(operator, async (t) => {
    await addClaim(t, 'data');
    const metadata = { finalizers: ['example.com/hold'] };
    await t.apply(BackupV1, 'old', { metadata, spec: { cron: '@daily', claim: 'data' } });
    await t.apply(Backup, 'new', { metadata, spec });
    await t.crash();
    await expect(t.patch(Backup, 'new', { spec: { image: 'own:1' } })).rejects.toThrow('failed calling webhook');
    for (const name of ['old', 'new']) {
      await t.delete(Backup, name);
      await t.patch(Backup, name, { metadata: { finalizers: null } });
      expect(await t.get(Backup, name)).toBeUndefined();
    }
  }));
