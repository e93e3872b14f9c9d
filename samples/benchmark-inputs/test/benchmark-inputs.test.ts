import { expect, test } from '@jest/globals';
import { ConfigMap } from 'kube-tender/kinds';
import { assertQuiet, assertRunsUnderRbac, assertSurvivesCrashes, withOperator } from 'kube-tender/testing';
import { Benchmark } from '../src/benchmark.js';
import operator from '../src/operator.js';
import { life, lifeWithFailure } from './life.js';

test('inputs that are not in its namespace are missing, in order, and it is not ready', () =>
  withOperator(operator, async (t) => {
    const { resourceVersion } = (await t.apply(ConfigMap, 'here')).metadata;
    await t.apply(ConfigMap, { name: 'elsewhere', namespace: await t.createNamespace() });
    await t.apply(Benchmark, 'nightly', { spec: { configMaps: ['nowhere', 'here', 'elsewhere'] } });
    await t.settled();
    expect((await t.get(Benchmark, 'nightly'))?.status).toMatchObject({
      inputs: { here: resourceVersion },
      missing: ['elsewhere', 'nowhere'],
      conditions: [
        { type: 'Reconciled', status: 'True' },
        { type: 'Ready', status: 'False' },
      ],
    });
  }));

test('it is quiet', () => assertQuiet(operator, life));

// Resource versions differ from run to run.
const options = { random: ['Benchmark status.inputs'], concurrency: 4 };
test('it survives a crash at every write', () => assertSurvivesCrashes(operator, life, options), 300_000);

test('it runs under its generated role', () => assertRunsUnderRbac(operator, lifeWithFailure));
