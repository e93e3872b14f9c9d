import { setTimeout as sleep } from 'node:timers/promises';
import type { AdminClient } from '../admin-client.js';
import type { GarbageCollector } from '../controller-manager.js';
import { Inventory } from './inventory.js';
import { Sweep } from './sweep.js';

const TICK = 100;
const RETRY = 1000;
const REDISCOVERY = 30_000;

/** Collects garbage and finishes the deletion of namespaces where there is no kube-controller-manager. */
export function startStandIn(client: AdminClient): GarbageCollector {
  const stopping = new AbortController();
  let sweepAt = 0;
  let discoverAt = 0;
  const inventory = new Inventory(client, ({ kind }) => {
    sweepAt = 0;
    // Discovery lists a kind a moment after its CRD is established.
    if (kind === 'CustomResourceDefinition') discoverAt = Date.now() + RETRY;
  });

  async function tick(): Promise<void> {
    if (Date.now() >= discoverAt) {
      discoverAt = Date.now() + REDISCOVERY;
      await inventory.discover().catch(() => (discoverAt = Date.now() + RETRY));
    }
    if (Date.now() >= sweepAt) {
      sweepAt = Infinity;
      if (!(await new Sweep(client, inventory).run())) sweepAt = Math.min(sweepAt, Date.now() + RETRY);
    }
  }

  void (async () => {
    while (!stopping.signal.aborted) {
      await tick();
      await sleep(TICK, undefined, { ref: false });
    }
  })();

  return {
    async refresh() {
      // The client's sockets do not keep the process alive, but a caller who waits must.
      const alive = setInterval(() => {}, REDISCOVERY);
      await inventory.discover().finally(() => clearInterval(alive));
    },
    async stop() {
      stopping.abort();
      inventory.stop();
      client.close();
    },
  };
}
