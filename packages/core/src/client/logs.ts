import { Pod } from '../resource/built-in.js';
import type { ObjectKey } from '../resource/object.js';
import type { LogsOptions } from './client.js';
import { MOST_OUTPUT, requirePositive } from './exec.js';
import { objectPath, query } from './paths.js';

/** Reads a whole log, or refuses. The server cuts it one byte past the limit, so a huge one is never fetched. */
export async function readLog(
  pod: ObjectKey,
  options: LogsOptions,
  get: (path: string) => Promise<unknown>,
): Promise<string> {
  const { container, tailLines, sinceSeconds, previous, maxBytes = MOST_OUTPUT } = options;
  requirePositive('maxBytes', maxBytes);
  const wanted = { container, tailLines, sinceSeconds, previous: previous ? 'true' : '', limitBytes: maxBytes + 1 };
  const path = objectPath(Pod, pod.namespace, pod.name, 'log') + query(wanted);
  const log = (await get(path)) as string;
  if (Buffer.byteLength(log) <= maxBytes) return log;
  throw new Error(
    `The log of Pod ${pod.namespace}/${pod.name} is over the limit of ${maxBytes} bytes. ` +
      'Ask for less with tailLines or sinceSeconds, or raise maxBytes.',
  );
}
