import { connect } from '../../../core/src/client/connect.js';
import { ServerClient } from '../../../core/src/client/server-client.js';
import { Redactor } from '../../../core/src/support/redactor.js';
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
