import { setTimeout as sleep } from 'node:timers/promises';
import { builtModule, type ClusterFlags, existingModule, withProfile } from '../project.js';
import { tell } from '../terminal.js';
import { DevCluster, type OperatorProcess } from './dev-cluster.js';
import { build, isBuilt, watchSources } from './sources.js';

export interface DevFlags extends ClusterFlags {
  readonly profile?: string;
}

/** Editors save in several steps, and often several files. */
const QUIET = 100;

export async function dev(given: string | undefined, flags: DevFlags): Promise<void> {
  const module = isBuilt(builtModule(given)) ? builtModule(given) : existingModule(given);
  if (flags.context === undefined && flags.kubeconfig === undefined) tell('Starting a local control plane.');
  const cluster = await DevCluster.open(flags);
  const { kubeconfig, kubectl } = cluster.local ?? {};
  if (kubeconfig)
    tell(`To reach it from another terminal:\n  export KUBECONFIG=${kubeconfig}\nA kubectl is at ${kubectl}`);

  let [isStale, isStopping] = [true, false];
  let wake = (): void => {};
  const onSignal = (): void => {
    // A second signal means that the user will not wait.
    if (isStopping) process.exit(1);
    isStopping = true;
    wake();
  };
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  const watcher = await watchSources(module, () => {
    isStale = true;
    wake();
  });

  let running: OperatorProcess | undefined;
  const stop = (): Promise<void> | undefined => {
    const last = running;
    running = undefined;
    return last?.stop();
  };
  const restart = async (): Promise<void> => {
    if (running) tell('Restarting.');
    await stop();
    const started = (running = cluster.run(module, withProfile(process.env, flags.profile, 'dev')));
    void started.ended.then(() => {
      if (running === started && !isStopping) tell('The operator has ended. Save a file to start it again.');
    });
  };
  try {
    while (!isStopping) {
      if (!isStale) {
        await new Promise<void>((resolve) => (wake = resolve));
        await sleep(QUIET);
        continue;
      }
      isStale = false;
      const succeeded = !isBuilt(module) || (await build());
      if (isStale || isStopping) continue;
      if (succeeded) await restart();
      else tell(`The build failed. ${running ? 'The last good one keeps running.' : 'Save a file to try again.'}`);
    }
  } finally {
    await Promise.all([watcher.close(), stop()]);
    await cluster.close();
  }
}
