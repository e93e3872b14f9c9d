import { connect, Redactor, ServerClient } from '../../core/src/internal.js';
import { RecordingLogger } from '../../testing/src/kit/recording-logger.js';
import type { ClusterFlags } from './project.js';

/** Runs a task against the cluster that kubectl would use with these flags. */
export async function withCluster<T>(
  { context, kubeconfig }: ClusterFlags,
  task: (client: ServerClient) => Promise<T>,
) {
  const { transport } = await connect({
    context,
    kubeconfig,
    env: process.env,
    requestTimeout: 30_000,
    userAgent: 'tender',
    redactor: new Redactor(),
    log: new RecordingLogger(),
  });
  try {
    return await task(new ServerClient({ transport: () => transport, fieldManager: 'tender' }));
  } finally {
    transport.close();
  }
}
