import { ConnectionError, hasCode } from '../transport/errors.js';
import type { Transport } from '../transport/transport.js';
import { pause } from '../support/clock.js';
import { messageOf, StartupError } from '../support/errors.js';

const ATTEMPTS = 3;
const BETWEEN_ATTEMPTS = 1000;
const DEADLINE = 5000;

/** Outside a cluster, a server that does not answer is nearly always a wrong kubeconfig. One line beats retrying for ever. */
export async function checkServerAnswers(transport: Transport, signal: AbortSignal): Promise<void> {
  for (let attempt = 1; !signal.aborted; attempt++) {
    try {
      await transport.send({ method: 'GET', path: '/version', timeout: DEADLINE, signal });
      return;
    } catch (cause) {
      if (hasCode(cause, 401)) {
        throw new StartupError(
          `The API server at ${transport.server} refuses the kubeconfig's credentials. Log in again.`,
          { cause },
        );
      }
      if (!(cause instanceof ConnectionError)) return;
      if (attempt === ATTEMPTS) throw new StartupError(messageOf(cause), { cause });
      await pause(BETWEEN_ATTEMPTS, signal);
    }
  }
}
