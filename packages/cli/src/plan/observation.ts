import type { KubernetesObject } from '../../../core/src/index.js';
import {
  addSecretValues,
  type Assembly,
  type Controller,
  cutAtNestingLimit,
  hasCode,
  isObject,
  isSecretType,
  objectPath,
  type PreviewedWrite,
  Redactor,
  type RunRecord,
  Semaphore,
} from '../../../core/src/internal.js';
import type { ObservedWrite } from './changes.js';

const READS_AT_ONCE = 16;

/** Collects what an operator in preview does: its writes, its runs, and the values of every Secret that it meets. */
export class Observation {
  readonly redactor: Redactor;
  /** The last run of each primary, by its key. */
  readonly runs = new Map<Controller, Map<string, RunRecord>>();
  readonly #writes: Promise<ObservedWrite>[] = [];
  readonly #reads = new Semaphore(READS_AT_ONCE);

  constructor(private readonly assembly: Assembly) {
    this.redactor = new Redactor(assembly.redactor);
    for (const controller of assembly.controllers) {
      // The controller's own history forgets all but the latest primaries.
      const runs = new Map<string, RunRecord>();
      this.runs.set(controller, runs);
      controller.history.add = (key, run) => void runs.set(key, run);
    }
    const transport = assembly.connection?.transport;
    if (!transport) return;
    const send = transport.send.bind(transport);
    transport.send = async (request) => this.#learnSecrets(await send(request));
  }

  add(write: PreviewedWrite): void {
    const observed = this.#reads.run(async () => ({ ...write, before: await this.#stored(write) }));
    // A failure is thrown by `writes`.
    observed.catch(() => {});
    this.#writes.push(observed);
  }

  /** Call it before the operator stops. After it, the redactor knows all that it will. */
  async writes(): Promise<ObservedWrite[]> {
    const writes = await Promise.all(this.#writes);
    for (const object of writes.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()))
      if (!Object.isFrozen(object)) cutAtNestingLimit(object);
    for (const { selection, store } of this.assembly.cluster.caches.informers) {
      if (isSecretType(selection.type))
        for (const secret of store.objects.values()) addSecretValues(this.redactor, secret);
    }
    return writes;
  }

  async #stored({ type, key, subresource, after }: PreviewedWrite): Promise<KubernetesObject | undefined> {
    if (!after || !key.name) return undefined;
    const path = objectPath(type, key.namespace, key.name, subresource === 'status' ? undefined : subresource);
    try {
      return (await (await this.assembly.cluster.client.transport()).send({ method: 'GET', path })) as KubernetesObject;
    } catch (error) {
      if (hasCode(error, 404)) return undefined;
      throw error;
    }
  }

  #learnSecrets(reply: unknown): unknown {
    if (!isObject(reply) || reply['apiVersion'] !== 'v1') return reply;
    if (reply['kind'] === 'Secret') addSecretValues(this.redactor, reply);
    if (reply['kind'] === 'SecretList' && Array.isArray(reply['items']))
      for (const secret of reply['items']) addSecretValues(this.redactor, secret);
    return reply;
  }
}
