import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubernetesObject } from '../../../core/src/index.js';
import type { AdminClient } from '../control-plane/admin-client.js';

const RETRY = 250;
const pause = () => sleep(RETRY, undefined, { ref: false });

/** Calls `handle` for each object of a collection whenever it changes: one call at a time, and again if it throws. */
export class Follower<T extends KubernetesObject> {
  readonly #objects = new Map<string, T>();
  /** The uids that are being handled, and whether each has changed since. */
  readonly #busy = new Map<string, boolean>();

  constructor(
    private readonly client: AdminClient,
    private readonly path: string,
    private readonly signal: AbortSignal,
    private readonly handle: (object: T) => unknown,
  ) {
    void this.#follow();
  }

  /** Handles a namespace's objects again, for a change outside them. */
  revisit(namespace: string | undefined, isAffected: (object: T) => boolean = () => true): void {
    for (const [uid, object] of this.#objects) {
      if (object.metadata.namespace === namespace && isAffected(object)) void this.#visit(uid);
    }
  }

  async #follow(): Promise<void> {
    while (!this.signal.aborted) {
      // The server may be restarting.
      await this.#watch().catch(() => {});
      await pause();
    }
  }

  async #watch(): Promise<void> {
    // With no resource version, a watch begins with every object that exists.
    const input = await this.client.open('GET', `${this.path}?watch=true`);
    this.#objects.clear();
    for await (const line of createInterface({ input })) {
      const { type, object } = JSON.parse(line) as { type: string; object: T };
      if (type === 'ERROR') continue;
      const { uid } = object.metadata;
      if (type === 'DELETED') this.#objects.delete(uid);
      else this.#objects.set(uid, object);
      void this.#visit(uid);
    }
  }

  async #visit(uid: string): Promise<void> {
    if (this.#busy.has(uid)) return void this.#busy.set(uid, true);
    do {
      this.#busy.set(uid, false);
      const object = this.#objects.get(uid);
      try {
        if (object) await this.handle(object);
      } catch (error) {
        // After a conflict, the watch brings the newer object.
        if ((error as { status?: number }).status === 409) continue;
        await pause();
        this.#busy.set(uid, true);
      }
    } while (this.#busy.get(uid) && !this.signal.aborted);
    this.#busy.delete(uid);
  }
}

/** The path of a namespaced object of the core group. */
export function pathOf(plural: string, { metadata }: KubernetesObject): string {
  return `/api/v1/namespaces/${metadata.namespace}/${plural}/${encodeURIComponent(metadata.name)}`;
}
