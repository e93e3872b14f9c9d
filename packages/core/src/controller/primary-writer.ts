import { EXTERNAL_IDS_ANNOTATION } from '../apply/marks.js';
import { isConflict } from '../apply/object-writer.js';
import { compact } from '../cache/compact.js';
import { hasCode } from '../client/errors.js';
import type { Host } from '../dependents/runner.js';
import { CONFLICT_ATTEMPTS } from '../dependents/steps.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import { applyMergePatch, isObject, jsonEqual, type JsonObject } from '../support/json.js';

type Any = KubernetesObject;

/** The primary has gone, been replaced, or changed under a write. That is no failure: an event brings the next run. */
export class Superseded extends Error {
  override readonly name = 'Superseded';
}

/** One reconciliation's writes to its primary. Each is conditional, so no other party's change is overwritten. */
export class PrimaryWriter {
  #latest: Any;
  /** One at a time, since parallel dependents would only conflict with each other. */
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly host: Host,
    private readonly first: Any,
    private readonly writer: string,
  ) {
    this.#latest = first;
  }

  get hasFinalizer(): boolean {
    return this.#latest.metadata.finalizers?.includes(this.host.controller.finalizer) ?? false;
  }

  async read(fresh = false): Promise<Any> {
    const { caches, controller, primaries } = this.host;
    const { metadata } = this.first;
    const found = fresh
      ? await caches.refresh(controller.resource, metadata)
      : (primaries.get(keyOf(metadata)) ?? this.#latest);
    if (found?.metadata.uid !== metadata.uid) throw new Superseded('the resource is gone');
    return (this.#latest = found);
  }

  async addFinalizer(): Promise<void> {
    if (this.hasFinalizer) return;
    const { finalizer } = this.host.controller;
    await this.update(({ metadata: { finalizers = [], deletionTimestamp } }) => {
      if (finalizers.includes(finalizer)) return undefined;
      if (deletionTimestamp) throw new Superseded('the resource is being deleted');
      return { metadata: { finalizers: [...finalizers, finalizer] } };
    });
  }

  removeFinalizer(): Promise<void> {
    const { finalizer } = this.host.controller;
    return this.update(({ metadata: { finalizers = [] } }) =>
      finalizers.includes(finalizer)
        ? { metadata: { finalizers: finalizers.filter((name) => name !== finalizer) } }
        : undefined,
    );
  }

  annotate(name: string, change: (value: string | undefined) => string | undefined): Promise<void> {
    return this.update(({ metadata: { annotations } }) => {
      const value = change(annotations?.[name]);
      return value === annotations?.[name] ? undefined : { metadata: { annotations: { [name]: value ?? null } } };
    });
  }

  /** The patch was worked out from the primary as the run first saw it. False if that has changed since. */
  async patchResource(patch: JsonObject): Promise<boolean> {
    let isCurrent = true;
    await this.update((current) => {
      if (jsonEqual(applyMergePatch(current, patch), current)) return undefined;
      isCurrent = jsonEqual(editable(current), editable(this.first));
      return isCurrent ? patch : undefined;
    });
    return isCurrent;
  }

  /** Sends the merge patch that `compute` gives for the newest version, and computes again after a conflict. */
  update(compute: (current: Any) => JsonObject | undefined, subresource?: 'status'): Promise<void> {
    const run = () => this.#update(compute, subresource);
    const next = this.#last.then(run, run);
    this.#last = next;
    return next;
  }

  async #update(compute: (current: Any) => JsonObject | undefined, subresource: 'status' | undefined): Promise<void> {
    const { client, controller } = this.host;
    for (let attempt = 1; ; attempt++) {
      const current = await this.read(attempt > 1);
      const patch = compute(current);
      if (!patch) return;
      const { uid, resourceVersion } = current.metadata;
      const metadata = { ...(isObject(patch['metadata']) && patch['metadata']), uid, resourceVersion };
      try {
        const options = { subresource, writer: this.writer };
        this.#latest = compact(
          await client.patch(controller.resource, current.metadata, { ...patch, metadata }, options),
          false,
        );
        return;
      } catch (error) {
        if (hasCode(error, 404)) {
          await this.read(true);
          if (subresource)
            throw new Error(`The CRD of ${current.kind} has no status subresource. Install the current CRD.`, {
              cause: error,
            });
        }
        if (!isConflict(error) || attempt === CONFLICT_ATTEMPTS) throw error;
      }
    }
  }
}

/** What users edit: all but the status and what the SDK or the server keeps. */
function editable({ metadata, ...body }: Any): object {
  const annotations = { ...metadata.annotations, [EXTERNAL_IDS_ANNOTATION]: undefined };
  return { ...body, status: undefined, labels: metadata.labels, annotations };
}
