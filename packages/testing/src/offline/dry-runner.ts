import type {
  BulkDependent,
  Desired,
  KubernetesDependent,
  KubernetesObject,
  Reference,
  ResourceType,
  SharedDependent,
} from '../../../core/src/index.js';
import {
  applyMergePatch,
  compact,
  desiredState,
  keyOf,
  keyOfReference,
  parseKey,
  type Run,
  type Runner,
  type Step,
  targetOf,
  type WiredDependent,
} from '../../../core/src/internal.js';
import { isMap } from 'node:util/types';

type Any = KubernetesObject;
type Wanted = Desired<Any>;

/** The object as the server would hold it, less the server's defaults. */
export function asStored(type: ResourceType, object: Wanted, near: Partial<Any['metadata']>): Any {
  const target = targetOf(type, object, near);
  const uid = `uid-of-${target.name}`;
  const metadata = { uid, resourceVersion: '1', generation: 1, ...object.metadata, ...target };
  return compact(structuredClone({ ...object, apiVersion: type.apiVersion, kind: type.kind, metadata }), false);
}

/** Takes a dependent's turn in the workflow with no cluster: it asks the user's code, and keeps the answer. */
export class DryRunner implements Runner {
  readonly empty: unknown;
  hasRun = false;
  desired: unknown;

  constructor(
    readonly wired: WiredDependent,
    /** What the test says that the dependent finds. */
    private readonly given: unknown,
  ) {
    const { role } = wired.spec;
    if (role !== 'single' && role !== 'external') this.empty = role === 'bulk-external' ? {} : [];
    this.desired = this.empty;
  }

  async reconcile(run: Run): Promise<Step> {
    this.hasRun = true;
    const { resource: type, spec, instance } = this.wired;
    const found = await this.observe(run);
    if (spec.role === 'read-only' || spec.role === 'watch') return { outcome: 'unchanged', value: found };
    if (!type) {
      this.desired = await (instance as { desired(...args: unknown[]): unknown }).desired(run.primary, run.context);
      return { outcome: 'unchanged', value: found };
    }
    const live = [found ?? []].flat() as Any[];
    const wanted = await this.#wanted(type, run, live);
    const stored = wanted.map((desired) => {
      const target = targetOf(type, desired, {});
      const before = spec.role === 'single' ? live[0] : live.find(({ metadata }) => keyOf(metadata) === keyOf(target));
      return asStored(type, applyMergePatch(before, desiredState(type, desired, target)) as Wanted, target);
    });
    this.desired = spec.role === 'single' ? wanted[0] : wanted;
    return { outcome: live.length > 0 ? 'updated' : 'created', value: spec.role === 'single' ? stored[0] : stored };
  }

  remove(): Promise<Step> {
    return Promise.resolve({ outcome: 'skipped', value: this.empty });
  }

  async observe({ primary }: Run): Promise<unknown> {
    const { resource: type } = this.wired;
    if (!type || this.given === undefined) return this.given ?? this.empty;
    const { name, namespace } = primary.metadata;
    if (!Array.isArray(this.given)) return asStored(type, this.given as Wanted, { name, namespace });
    return this.given.map((object: Wanted) => asStored(type, object, { namespace }));
  }

  /** Each with its name and namespace filled in. */
  async #wanted(type: ResourceType, { primary, context }: Run, live: Any[]): Promise<Wanted[]> {
    const { spec, instance } = this.wired;
    const { namespace } = primary.metadata;
    const placed = (desired: Wanted, target = targetOf(type, desired, { namespace })): Wanted => ({
      ...desired,
      metadata: { ...desired.metadata, ...target },
    });
    if (spec.role === 'single') {
      const desired = await (instance as KubernetesDependent<Any, Any>).desired(primary, context, live[0]);
      return [placed(desired, targetOf(type, desired, primary.metadata))];
    }
    if (spec.role === 'bulk') {
      const all = await (instance as BulkDependent<Any, Any>).desired(primary, context, live);
      return all.map((desired) => placed(desired));
    }
    const shared = instance as SharedDependent<Any, Any, unknown>;
    const parts = await shared.contribute(primary);
    const entries = isMap(parts) ? [...(parts as ReadonlyMap<Reference, unknown>)] : Object.entries(parts);
    return Promise.all(
      entries.map(async ([reference, part]) => {
        const target = parseKey(keyOfReference(reference, type, namespace));
        return placed(await shared.merge([part], target), target);
      }),
    );
  }
}
