import { expect, test } from '@jest/globals';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { bucketOf } from '../../src/support/buckets.js';
import { fail, gate, put, untilLength, withWidgets } from '../controller/harness.js';
import { Widget } from '../controller/widget.js';
import { sharded, untilHolding, withPeer } from './replicas.js';

const options = { retry: { initialInterval: 50, maxInterval: 50, maxAttempts: 10_000 }, kit: { config: sharded() } };

/** The highest buckets are the first to go. */
const nameInLastBucket = ({ namespace }: OperatorTest) =>
  Array.from({ length: 5000 }, (_, index) => `w${index}`).find((name) => bucketOf(`${namespace}/${name}`) === 255);

/** The operator sees what it would see if the server had deleted the Widget past its finalizer. */
async function deleteUnannounced(t: OperatorTest, name: string) {
  t.proxy.pauseWatches({ resource: 'widgets' });
  await t.patch(Widget, name, { metadata: { finalizers: null } });
  await t.delete(Widget, name);
  await t.runtime.assembly.cluster.caches.refresh(Widget, t.keyOf(Widget, name));
  t.proxy.resumeWatches();
}

test('a bucket stays while a cleanup from memory fails, and another moves instead', () => {
  const outcomes = [];
  let isBroken = true;
  const cleanup = () => {
    outcomes.push(isBroken ? 'failed' : 'done');
    if (isBroken) fail();
  };
  return withWidgets({ cleanup }, options, async (t, runs) => {
    const name = nameInLastBucket(t);
    await put(t, name);
    await untilLength(runs, 1);
    await t.settled();
    await deleteUnannounced(t, name);
    await untilLength(outcomes, 1);
    await withPeer(t, sharded(), async (peer) => {
      await untilHolding(peer, 128);
      isBroken = false;
      await eventually(() => expect(outcomes.at(-1)).toBe('done'));
      expect(runs).toHaveLength(1);
    });
  });
});

test('a bucket that is being handed over stays if a primary in it is then deleted past its finalizer', () => {
  const { passed, open } = gate();
  const cleaned = [];
  const methods = { reconcile: () => passed, cleanup: ({ metadata }) => void cleaned.push(metadata.name) };
  return withWidgets(methods, options, async (t, runs) => {
    const name = nameInLastBucket(t);
    await put(t, name);
    await untilLength(runs, 1);
    await withPeer(t, sharded(), async (peer) => {
      await eventually(() => expect(t.explain(Widget, name)[0].placement.isHere).toBe(false));
      await deleteUnannounced(t, name);
      open();
      await untilHolding(peer, 128);
      await eventually(() => expect(cleaned).toEqual([name]));
    }).finally(open);
  });
});

test('a replica that stops names the primary whose cleanup from memory it gives up', () =>
  withWidgets({ cleanup: () => fail() }, options, async (t, runs) => {
    await put(t, 'a');
    await untilLength(runs, 1);
    await t.settled();
    await deleteUnannounced(t, 'a');
    await t.stop();
    const warnings = t.logs.filter(({ message }) => message.includes('its cleanup may be unfinished'));
    expect(warnings).toMatchObject([{ level: 'warn', resource: `${t.namespace}/a` }]);
  }));
