import { expect, jest, test } from '@jest/globals';
import { ConfigMap, Secret } from 'kube-tender/kinds';
import { eventually } from 'kube-tender/testing';
import { BatchingSocket } from '../../src/transport/http/batching-socket.js';
import { put, withWidgets } from '../controller/harness.js';
import { Widget } from '../controller/widget.js';
import { dependents, heldBy, NAMES, putAll, sharded, untilHolding, withPeer } from './replicas.js';

test('a busy replica pauses after others’ events, and still hears of a primary’s deletion before its dependent’s', () =>
  withWidgets({}, { dependents, kit: { config: sharded() } }, async (t) => {
    const asked = jest.spyOn(BatchingSocket.prototype, 'pauseForBatch');
    await untilHolding(t, 256);
    await putAll(t);
    expect(asked).not.toHaveBeenCalled();
    await withPeer(t, sharded(), async (peer) => {
      await Promise.all([untilHolding(t, 128), untilHolding(peer, 128)]);
      const own = heldBy(t);
      const foreign = NAMES.find((name) => !own.includes(name))!;
      const release = t.proxy.hold({ resource: 'secrets' });
      const { client } = t.runtime.assembly.cluster;
      const held = Array.from({ length: 8 }, () => client.list(Secret, { namespace: t.namespace }));
      const writesOfMaps = () => t.proxy.find({ resource: 'configmaps', write: true }).length;
      const before = writesOfMaps();
      let size = 1;
      for (const name of own) {
        await eventually(async () => {
          await put(t, foreign, ++size);
          expect(asked.mock.contexts.some(({ tls }) => tls.isPaused())).toBe(true);
        });
        await t.client.delete(Widget, t.keyOf(Widget, name));
        await eventually(async () => expect(await t.get(ConfigMap, name)).toBeUndefined());
      }
      release();
      await Promise.all(held);
      await t.settled();
      expect(writesOfMaps()).toBe(before);
    });
  }));
