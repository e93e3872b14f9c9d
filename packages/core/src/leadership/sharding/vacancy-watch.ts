import { collectionPath, query } from '../../client/paths.js';
import { Lease } from '../../resource/built-in.js';
import { backoffDelay } from '../../support/backoff.js';
import { pause } from '../../support/clock.js';
import type { Logger } from '../../telemetry/logger.js';
import { hasCode } from '../../transport/errors.js';
import type { LeaseRequestOptions } from '../lease-requests.js';
import { VACANCY_LABEL } from './table.js';

const RECONNECT = { initialInterval: 1000, maxInterval: 300_000, multiplier: 2 };

/**
 * Calls back when buckets become free, until the signal aborts. It only saves the wait for the next read of the Lease.
 * It selects by a label, since a plain watch would send each replica's renewal to all the others.
 */
export async function watchVacancies(
  { transport, namespace, name, log }: LeaseRequestOptions & { readonly log: Logger },
  signal: AbortSignal,
  onVacancy: () => void,
): Promise<void> {
  const selectors = { fieldSelector: `metadata.name=${name}`, labelSelector: VACANCY_LABEL };
  const path = collectionPath(Lease, namespace) + query({ watch: 'true', ...selectors });
  let failures = 0;
  let hasAskedForPermission = false;
  const onLine = (line: string): void => {
    if ((JSON.parse(line) as { type: string }).type === 'ADDED') onVacancy();
  };
  while (!signal.aborted) {
    // Any other failure also meets the reads of the Lease, which report it.
    await transport.watch({ path, signal, onOpen: () => (failures = 0), onLine }).catch((error: unknown) => {
      if (!hasCode(error, 403) || hasAskedForPermission) return;
      hasAskedForPermission = true;
      log.info(`Grant watch on the lease ${namespace}/${name}, and work moves between replicas a little sooner.`);
    });
    await pause(backoffDelay(RECONNECT, ++failures), signal);
  }
}
