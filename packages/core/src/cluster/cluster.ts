import { Caches } from '../cache/caches.js';
import { addSecretValues } from '../client/secret-values.js';
import { ServerClient, type ServerClientOptions } from '../client/server-client.js';
import { isSecretType } from '../resource/resource-type.js';
import { Redactor } from '../support/redactor.js';
import type { Logger } from '../telemetry/logger.js';
import type { Metrics } from '../telemetry/metrics.js';
import { EventRecorder } from './event-recorder.js';

/** One API server, as an operator uses it. The caches see what the client writes before the watches bring it. */
export class Cluster {
  /** Typed requests, and discovery. */
  readonly client: ServerClient;
  readonly caches: Caches;
  readonly events: EventRecorder;

  constructor(options: Omit<ServerClientOptions, 'observer'>, log: Logger, metrics: Metrics) {
    this.client = new ServerClient({
      ...options,
      redactor: () => this.#withCachedSecrets(options.redactor?.()),
      observer: { beginWrite: (...write) => this.caches.beginWrite(...write) },
    });
    this.caches = new Caches(this.client, log, metrics);
    this.events = new EventRecorder(this.client, options.fieldManager, log);
  }

  #withCachedSecrets(parent: Redactor | undefined): Redactor {
    const redactor = new Redactor(parent);
    for (const { store } of this.caches.informers.filter(({ selection }) => isSecretType(selection.type)))
      for (const secret of store.objects.values()) addSecretValues(redactor, secret);
    return redactor;
  }
}
