import { BUNDLES_ANNOTATION, EXTERNAL_IDS_ANNOTATION } from '../../apply/marks.js';
import { isConflict } from '../../apply/object-writer.js';
import { compact } from '../../cache/compact.js';
import { hasCode, isAbsent } from '../../transport/errors.js';
import type { JsonPatch } from '../../client/client.js';
import type { ControllerHandle } from '../../dependents/controller-handle.js';
import { CONFLICT_ATTEMPTS } from '../../dependents/steps.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import { applyMergePatch, isObject, jsonEqual, type JsonObject } from '../../support/json.js';
import { isFinalizerOf, isHeldBy } from '../finalizers.js';

/** Gives a merge patch or a JSON patch for this version of the primary, or nothing. */
export type ComputePatch = (current: KubernetesObject) => JsonObject | JsonPatch | undefined;

/** The primary has gone, been replaced, or changed under a write. That is no failure: an event brings the next run. */
export class Superseded extends Error {
  override readonly name = 'Superseded';
}

/** One reconciliation's writes to its primary. Each is conditional, so no other party's change is overwritten. */
export class PrimaryWriter {
  #latest: KubernetesObject;
  /** One at a time, since parallel dependents would only conflict with each other. */
  #last: Promise<unknown> = Promise.resolve();
  #ownVersion: KubernetesObject;

  constructor(
    private readonly controller: ControllerHandle,
    private readonly first: KubernetesObject,
    private readonly writerId: string,
    /** The server no longer has the primary, so reads give `first` and writes do nothing. */
    private readonly isGone: boolean,
  ) {
    this.#latest = this.#ownVersion = first;
  }

  /** The primary that the run began with, after the run's own writes, up to the first write of another party. */
  get ownVersion(): KubernetesObject {
    return this.#ownVersion;
  }

  async read(fresh = false): Promise<KubernetesObject> {
    if (this.isGone) return this.first;
    const { cluster, spec, primaries } = this.controller;
    const { metadata } = this.first;
    const found = fresh
      ? await cluster.caches.refresh(spec.resource, metadata)
      : (primaries.get(keyOf(metadata)) ?? this.#latest);
    if (found?.metadata.uid !== metadata.uid) throw new Superseded('the resource is gone');
    return (this.#latest = found);
  }

  /** Adds the finalizer, and in the same write removes any that the controller used under a former name. */
  async addFinalizer(): Promise<void> {
    const { spec } = this.controller;
    const isInPlace = ({ metadata: { finalizers = [] } }: KubernetesObject): boolean =>
      jsonEqual(
        finalizers.filter((name) => isFinalizerOf(spec, name)),
        [spec.finalizer],
      );
    if (isInPlace(this.#latest)) return;
    await this.update((current) => {
      if (isInPlace(current)) return undefined;
      if (current.metadata.deletionTimestamp) throw new Superseded('the resource is being deleted');
      return { metadata: { finalizers: [...this.#othersFinalizers(current), spec.finalizer] } };
    });
  }

  removeFinalizer(): Promise<void> {
    return this.update((current) =>
      isHeldBy(this.controller.spec, current)
        ? { metadata: { finalizers: this.#othersFinalizers(current) } }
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

  /** Sends the patch that `compute` gives for the newest version, and computes again after a conflict. */
  update(compute: ComputePatch, subresource?: 'status'): Promise<void> {
    if (this.isGone) return Promise.resolve();
    const run = () => this.#update(compute, subresource);
    const next = this.#last.then(run, run);
    this.#last = next;
    return next;
  }

  #othersFinalizers({ metadata: { finalizers = [] } }: KubernetesObject): string[] {
    return finalizers.filter((name) => !isFinalizerOf(this.controller.spec, name));
  }

  async #update(compute: ComputePatch, subresource: 'status' | undefined): Promise<void> {
    const { cluster, spec } = this.controller;
    for (let attempt = 1; ; attempt++) {
      const current = await this.read(attempt > 1);
      const patch = compute(current);
      if (!patch) return;
      try {
        const options = { subresource, writerId: this.writerId };
        this.#latest = compact(
          await cluster.client.patch(spec.resource, current.metadata, conditional(patch, current), options),
          false,
        );
        if (current.metadata.resourceVersion === this.#ownVersion.metadata.resourceVersion)
          this.#ownVersion = this.#latest;
        return;
      } catch (error) {
        if (hasCode(error, 404)) {
          await this.read(true);
          // The server's own 404 names the object, and a gateway's does not.
          if (subresource && isAbsent(error, current.metadata))
            throw new Error(`The CRD of ${current.kind} has no status subresource. Install the current CRD.`, {
              cause: error,
            });
        }
        if (!isConflict(error) || attempt === CONFLICT_ATTEMPTS) throw error;
      }
    }
  }
}

function conditional(
  patch: JsonObject | JsonPatch,
  { metadata: { uid, resourceVersion } }: KubernetesObject,
): JsonObject | JsonPatch {
  if (Array.isArray(patch))
    return [{ op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion }, ...patch];
  return { ...patch, metadata: { ...(isObject(patch['metadata']) && patch['metadata']), uid, resourceVersion } };
}

/** What users edit: all but the status and what the SDK or the server keeps. */
function editable({ metadata, ...body }: KubernetesObject): object {
  const annotations = {
    ...metadata.annotations,
    [BUNDLES_ANNOTATION]: undefined,
    [EXTERNAL_IDS_ANNOTATION]: undefined,
  };
  return { ...body, status: undefined, labels: metadata.labels, annotations };
}
