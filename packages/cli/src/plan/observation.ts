import type { KubernetesObject } from '../../../core/src/index.js';
import {
  addSecretValues,
  type Assembly,
  type ControllerSpec,
  type Preview,
  type Transport,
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
export class Observation implements Preview {
  /** The last run of each primary, by its key. */
  readonly runs = new Map<ControllerSpec, Map<string, RunRecord>>();
  readonly #writes: Promise<ObservedWrite>[] = [];
  readonly #secrets: object[] = [];
  readonly #reads = new Semaphore(READS_AT_ONCE);

  constructor(readonly runsReconcilers: boolean) {}

  onWrite(write: PreviewedWrite, transport: Transport): void {
    // Without the reconciler's part, the status would be wrong.
    if (!this.runsReconcilers && write.subresource === 'status') return;
    const observed = this.#reads.run(async () => ({ ...write, before: await this.#stored(write, transport) }));
    // A failure is thrown by `finish`.
    observed.catch(() => {});
    this.#writes.push(observed);
  }

  onReply(reply: unknown): void {
    if (!isObject(reply) || reply['apiVersion'] !== 'v1') return;
    const objects = reply['kind'] === 'Secret' ? [reply] : reply['kind'] === 'SecretList' ? reply['items'] : [];
    // Copied, since a cache may strip the reply of its values.
    if (Array.isArray(objects)) for (const secret of objects) this.#secrets.push(structuredClone(secret));
  }

  onRun(controller: ControllerSpec, key: string, run: RunRecord): void {
    this.runs.set(controller, (this.runs.get(controller) ?? new Map()).set(key, run));
  }

  /** Call it before the operator stops. The redactor knows every Secret that the operator has met. */
  async finish(assembly: Assembly): Promise<{ writes: ObservedWrite[]; redactor: Redactor }> {
    const writes = await Promise.all(this.#writes);
    for (const object of writes.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()))
      if (!Object.isFrozen(object)) cutAtNestingLimit(object);
    const redactor = new Redactor(assembly.redactor);
    const cached = [...assembly.cluster.caches.informers].flatMap(({ selection, store }) =>
      isSecretType(selection.type) ? [...store.objects.values()] : [],
    );
    for (const secret of [...this.#secrets, ...cached]) addSecretValues(redactor, secret);
    return { writes, redactor };
  }

  async #stored(
    { type, key, subresource, after }: PreviewedWrite,
    transport: Transport,
  ): Promise<KubernetesObject | undefined> {
    if (!after || !key.name) return undefined;
    const path = objectPath(type, key.namespace, key.name, subresource === 'status' ? undefined : subresource);
    try {
      const stored = await transport.send({ method: 'GET', path });
      this.onReply(stored);
      return stored as KubernetesObject;
    } catch (error) {
      if (hasCode(error, 404)) return undefined;
      throw error;
    }
  }
}
