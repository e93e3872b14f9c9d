import { fork } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import type { Environment } from '../../../core/src/internal.js';
import { LOCAL_CONTEXT } from '../../../testing/src/control-plane/access.js';
import { type ControlPlane, startControlPlane } from '../../../testing/src/control-plane/index.js';
import type { ClusterFlags } from '../project.js';

/** An operator that is stuck in a loop never sees the request to stop. */
const KILL_AFTER = 10_000;

export interface OperatorProcess {
  /** Its exit code. */
  readonly ended: Promise<number>;
  stop(): Promise<void>;
}

/** The cluster on which built operators run during development. */
export class DevCluster {
  private constructor(
    /** Absent on a cluster of the user's. */
    readonly local: ControlPlane | undefined,
    private readonly flags: ClusterFlags,
  ) {}

  /** Boots a local control plane, unless the flags name another cluster. */
  static async open({ context, kubeconfig }: ClusterFlags = {}): Promise<DevCluster> {
    // An unset shell variable must not lead to the current context.
    if (context === '' || kubeconfig === '') throw new Error('--context and --kubeconfig cannot be empty.');
    if (context ?? kubeconfig)
      return new DevCluster(undefined, { context, kubeconfig: kubeconfig && resolve(kubeconfig) });
    const local = await startControlPlane({ pods: true });
    return new DevCluster(local, { context: LOCAL_CONTEXT, kubeconfig: local.kubeconfig });
  }

  /** Installs the module's CRDs and runs its operator, in a process that ends when this one does. */
  run(module: string, env: Environment, cwd = process.cwd()): OperatorProcess {
    const { context, kubeconfig } = this.flags;
    const child = fork(
      new URL('operator-process.js', import.meta.url),
      [module, JSON.stringify(this.flags), this.local ? 'local' : 'remote'],
      {
        cwd,
        // The operator's own code, and programs that it runs, find the same cluster.
        env: {
          ...env,
          ...(kubeconfig && { KUBECONFIG: kubeconfig }),
          ...(context && { OPERATOR_CLIENT__CONTEXT: context }),
        },
        execArgv: ['--enable-source-maps'],
        stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      },
    );
    child.on('message', (message) => {
      if (message === 'new-crds') this.local?.refreshGarbageCollector().catch(() => {});
    });
    const ended = once(child, 'exit').then(([code]) => (code as number | null) ?? 1);
    return {
      ended,
      async stop() {
        if (child.connected) child.disconnect();
        const timer = setTimeout(() => child.kill('SIGKILL'), KILL_AFTER);
        await ended.finally(() => clearTimeout(timer));
      },
    };
  }

  async close(): Promise<void> {
    await this.local?.stop();
  }
}
