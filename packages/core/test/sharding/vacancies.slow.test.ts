import { expect, test } from '@jest/globals';
import { Lease } from 'kube-tender/kinds';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { withWidgets } from '../controller/harness.js';
import { LONG, sharded, untilHolding, withPeer } from './replicas.js';

const isWatchOfLease = ({ resource, watch }) => resource === 'leases' && watch;
const labelsOfLease = async (t: OperatorTest) => (await t.get(Lease, 'widgets')).metadata.labels;

test('a replica takes freed buckets without waiting for its next read of the Lease', () =>
  withWidgets({}, { kit: { config: sharded() } }, async (t) => {
    await untilHolding(t, 256);
    await t.client.patch(Lease, t.keyOf(Lease, 'widgets'), { metadata: { labels: { team: 'a' } } });
    // Its next read is due after 24 s at the earliest, which is longer than a condition is waited for.
    const seldom = sharded({ leaseDuration: '280s', renewDeadline: '200s', retryPeriod: '60s' });
    await withPeer(t, seldom, async (peer) => {
      await untilHolding(peer, 128);
      await eventually(async () => expect(await labelsOfLease(t)).toEqual({ team: 'a' }));
      await t.stop();
      await untilHolding(peer, 256);
      expect(await labelsOfLease(t)).toEqual({ team: 'a' });
    });
  }));

test('a replica that may not watch the Lease says so once, and takes freed buckets all the same', () =>
  withWidgets({}, { kit: { config: sharded(LONG) } }, async (t) => {
    await untilHolding(t, 256);
    await withPeer(t, sharded(LONG), async (peer) => {
      await untilHolding(peer, 128);
      t.proxy.inject(isWatchOfLease, { refuse: 403 });
      t.proxy.cutWatches();
      await eventually(() =>
        expect(t.proxy.find(isWatchOfLease).filter(({ status }) => status === 403)).toHaveLength(2),
      );
      await peer.stop();
    });
    await untilHolding(t, 256);
    expect(t.problems()).toEqual([]);
    expect(t.logs.filter(({ message }) => message.includes('Grant watch on the lease'))).toHaveLength(1);
  }));
