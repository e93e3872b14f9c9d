import { randomUUID } from 'node:crypto';
import type { AdminClient } from './admin-client.js';
import { controllerManagerFlags, untilReady } from './servers.js';
import type { Workspace } from './workspace.js';

/** Whatever deletes the objects whose owners are gone. */
export interface GarbageCollector {
  /** Resolves once every kind that the server has now is being watched. */
  refresh(): Promise<void>;
  stop(): Promise<void>;
}

const PROBES = '/api/v1/namespaces/kube-system/configmaps';

/** Runs the real garbage collector and namespace controller, and the workload controllers if asked. */
export function startControllerManager(
  workspace: Workspace,
  binary: string,
  kubeconfig: string,
  client: AdminClient,
  withWorkloads: boolean,
): GarbageCollector {
  const run = () => workspace.run(binary, controllerManagerFlags(kubeconfig, withWorkloads));
  let program = run();
  let last: Promise<void> = Promise.resolve();
  let waiting: Promise<void> | undefined;

  // Its period of discovery has no flag, but it also discovers when it starts.
  async function restart(): Promise<void> {
    waiting = undefined;
    await program.kill();
    program = run();
    // The collector deletes nothing until all its watches are in place, so a collected orphan shows that they are.
    const name = `collector-probe-${randomUUID()}`;
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'absent', uid: randomUUID() }];
    await client.send('POST', PROBES, { metadata: { name, ownerReferences } });
    await untilReady('The garbage collector', [program], async () => {
      const { items } = await client.send<{ items: unknown[] }>('GET', `${PROBES}?fieldSelector=metadata.name=${name}`);
      if (items.length > 0) throw new Error('it has not collected an orphaned ConfigMap');
    });
  }

  return {
    // Those who ask during a restart share the next one: this one may have missed their CRD.
    refresh: () => (waiting ??= last = last.then(restart, restart)),
    stop: () => program.kill(),
  };
}
