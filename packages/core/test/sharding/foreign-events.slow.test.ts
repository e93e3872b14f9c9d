import { expect, jest, test } from '@jest/globals';
import { eventually } from 'kube-tender/testing';
import { BatchingSocket } from '../../src/transport/http/batching-socket.js';
import { put, withWidgets } from '../controller/harness.js';
import { dependents, heldBy, NAMES, putAll, sharded, untilHolding, withPeer } from './replicas.js';

test('only the events of other replicas’ primaries put off reading, and no edit is lost by it', () =>
  withWidgets({}, { dependents, kit: { config: sharded() } }, async (t) => {
    const pauses = jest.spyOn(BatchingSocket.prototype, 'pauseForBatch');
    await untilHolding(t, 256);
    await putAll(t);
    expect(pauses).not.toHaveBeenCalled();
    await withPeer(t, sharded(), async (peer) => {
      await Promise.all([untilHolding(t, 128), untilHolding(peer, 128)]);
      await put(
        t,
        NAMES.find((name) => !heldBy(t).includes(name))!,
        2,
      );
      await eventually(() => expect(pauses).toHaveBeenCalled());
      for (const size of [3, 4, 5]) await putAll(t, size);
    });
  }));
