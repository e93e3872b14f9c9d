import { connect, Redactor, ServerClient } from '../../../core/src/internal.js';
import { RecordingLogger } from './recording-logger.js';

/** A client that stands for the people and programs around an operator. */
export async function connectAs(
  fieldManager: string,
  kubeconfig: string,
): Promise<{ client: ServerClient; close: () => void }> {
  const { transport } = await connect({
    kubeconfig,
    env: {},
    requestTimeout: 30_000,
    userAgent: fieldManager,
    redactor: new Redactor(),
    log: new RecordingLogger(),
  });
  return { client: new ServerClient({ transport: () => transport, fieldManager }), close: () => transport.close() };
}
