import type { KubernetesObject } from '../../../../core/src/index.js';
import type { RequestRefused } from '../../control-plane/admin-client.js';
import { eventually } from '../../eventually.js';
import type { OperatorTest } from '../../kit/operator-test.js';
import { titleOf } from '../state.js';
import { objectPathOf } from '../writes.js';

/** The field manager of all that the colleague writes. */
export const COLLEAGUE = 'colleague';

interface Made {
  readonly path: string;
  readonly title: string;
  /** A restored object is the operator's again once it has written to it. A copy never is. */
  readonly mayBeTakenBack: boolean;
  /** The part of the proxy's record during which the object existed. */
  readonly from: number;
  until?: number;
}

/** Someone who works in the cluster by hand. It remembers the objects that it made, which the operator must not delete. */
export class Colleague {
  readonly #made: Made[] = [];
  readonly #copies = new Set<string>();
  readonly #createdUids = new Set<string>();

  constructor(private readonly test: OperatorTest) {}

  get(path: string): Promise<KubernetesObject | undefined> {
    return this.#send('GET', path);
  }

  /** Gives nothing if the server refuses. */
  async create(path: string, object: object): Promise<KubernetesObject | undefined> {
    const created = await this.#send('POST', path.slice(0, path.lastIndexOf('/')), object);
    if (created) this.#createdUids.add(created.metadata.uid);
    return created;
  }

  hasCreated(uid: string): boolean {
    return this.#createdUids.has(uid);
  }

  /** Sends a merge patch. Gives nothing if the server refuses. */
  patch(path: string, patch: object): Promise<KubernetesObject | undefined> {
    return this.#send('PATCH', path, patch);
  }

  /** As `kubectl edit` does. Gives nothing if the server refuses. */
  replace(path: string, object: object): Promise<KubernetesObject | undefined> {
    return this.#send('PUT', path, object);
  }

  /** Creates an object that is the colleague's to remove. */
  async createCopy(path: string, object: object): Promise<KubernetesObject | undefined> {
    const copy = await this.create(path, object);
    if (copy) this.#copies.add(path);
    return copy;
  }

  /** From now on, the operator must not delete the object. Call it before the operator can see the object. */
  protect(path: string, object: KubernetesObject, { mayBeTakenBack = false } = {}): void {
    const { proxy, namespace } = this.test;
    this.#made.push({ path, title: titleOf(object, namespace), mayBeTakenBack, from: proxy.requests.length });
  }

  /** Deletes an object, and lets its finalizers run. */
  async delete(path: string): Promise<void> {
    await this.#send('DELETE', path, { propagationPolicy: 'Background' });
  }

  /** Deletes an object at once, with no cleanup. */
  async remove(path: string): Promise<void> {
    for (const made of this.#made) if (made.path === path) made.until ??= this.test.proxy.requests.length;
    this.#copies.delete(path);
    await eventually(async () => {
      const object = await this.get(path);
      if (!object) return;
      if (object.metadata.finalizers) await this.patch(path, { metadata: { finalizers: null } });
      await this.delete(path);
      if ((await this.get(path))?.metadata.uid === object.metadata.uid) throw new Error(`${path} cannot be deleted.`);
    });
  }

  async removeCopies(): Promise<void> {
    await Promise.all([...this.#copies].map((path) => this.remove(path)));
  }

  /** The titles of the colleague's objects that the operator has deleted. */
  wronglyDeleted(): string[] {
    const isDeleted = ({ path, mayBeTakenBack, from, until }: Made): boolean => {
      const writes = this.test.proxy.requests
        .slice(from, until)
        .filter((request) => request.write && (request.status ?? 500) < 300 && objectPathOf(request) === path);
      return writes.slice(0, mayBeTakenBack ? 1 : undefined).some(({ method }) => method === 'DELETE');
    };
    return this.#made.filter(isDeleted).map(({ title }) => title);
  }

  async #send(method: string, path: string, body?: object): Promise<KubernetesObject | undefined> {
    const query = method === 'GET' || method === 'DELETE' ? '' : `?fieldManager=${COLLEAGUE}`;
    try {
      return await this.test.controlPlane.request<KubernetesObject>(method, path + query, body);
    } catch (error) {
      // By its status, since the control plane may have been started by another copy of this module.
      const { status = 500 } = error as Partial<RequestRefused>;
      if (status < 500) return undefined;
      throw error;
    }
  }
}
