import { expect } from '@jest/globals';
import { PersistentVolumeClaim, StatefulSet } from 'kube-tender/kinds';
import type { OperatorTest } from 'kube-tender/testing';
import { Valkey } from '../src/valkey.js';

/** A server is made, reconfigured, given more storage and deleted. */
export async function life(t: OperatorTest) {
  await t.apply(Valkey, 'cache', { spec: {} });
  await t.ready(Valkey, 'cache');

  await t.patch(Valkey, 'cache', { spec: { config: { maxmemory: '64mb' } } });
  await t.ready(Valkey, 'cache');

  await t.patch(Valkey, 'cache', { spec: { storage: '2Gi' } });
  await t.ready(Valkey, 'cache');
  await t.waitFor(PersistentVolumeClaim, 'data-cache-0', ({ status }) =>
    expect(status?.capacity).toEqual({ storage: '2Gi' }),
  );

  await t.delete(Valkey, 'cache');
  await t.gone(StatefulSet, 'cache');
}

/** A failure too, since only that records an Event. */
export async function lifeWithFailure(t: OperatorTest) {
  await life(t);
  await t.apply(Valkey, 'bad', { spec: { podTemplate: { metadata: { labels: { 'not a label': '' } } } } });
  expect(await t.failed(Valkey, 'bad')).toContain('not a label');
}
