import { Registry } from 'prom-client';
import { messageOf } from '../support/errors.js';
import type { Logger } from './logger.js';

/** Take it in a constructor, and register your own prom-client metrics in it. `/metrics` serves them. */
export class MetricsRegistry extends Registry {}

/** The user's metrics as text. One that fails to collect, or whose name is taken, would spoil the whole page. */
export async function scrapeUsers(users: Registry, ours: Registry, log: Logger): Promise<string> {
  const names = users.getMetricsAsArray().flatMap(({ name }) => (ours.getSingleMetric(name) ? [] : name));
  const texts = names.map((name) =>
    users.getSingleMetricAsString(name).then(
      (text) => `\n${text}\n`,
      (error: unknown) => {
        log.error(`The metric ${name} is left out, since collecting it failed: ${messageOf(error)}`);
        return '';
      },
    ),
  );
  return (await Promise.all(texts)).join('');
}
