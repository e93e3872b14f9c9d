import { expect } from '@jest/globals';
import { ConfigMap } from 'kube-tender/kinds';
import type { OperatorTest } from 'kube-tender/testing';
import { Benchmark } from '../src/benchmark.js';

/** A benchmark's input arrives, changes and goes. */
export async function life(t: OperatorTest) {
  await t.apply(Benchmark, 'nightly', { spec: { configMaps: ['data'] } });
  expect((await t.reconciled(Benchmark, 'nightly')).status?.missing).toEqual(['data']);

  for (const rows of ['10', '20']) {
    const { resourceVersion } = (await t.apply(ConfigMap, 'data', { data: { rows } })).metadata;
    await t.waitFor(Benchmark, 'nightly', ({ status }) => expect(status?.inputs).toEqual({ data: resourceVersion }));
    await t.ready(Benchmark, 'nightly');
  }

  await t.delete(ConfigMap, 'data');
  await t.waitFor(Benchmark, 'nightly', ({ status }) => expect(status?.inputs).toEqual({}));
  await t.delete(Benchmark, 'nightly');
  expect(t.proxy.find({ resource: 'configmaps', write: true })).toEqual([]);
}

/** A failure too, since only that records an Event. */
export async function lifeWithFailure(t: OperatorTest) {
  t.proxy.inject({ subresource: 'status' }, { refuse: 500 }, 1);
  await life(t);
}
