import type { Desired, KubernetesObject, ResourceType } from '../../../core/src/index.js';
import {
  applyMergePatch,
  compact,
  desiredState,
  isOfType,
  keyOf,
  roleOf,
  type Run,
  type Runner,
  type Step,
  targetOf,
  type WiredDependent,
  withCommonLabels,
} from '../../../core/src/internal.js';

type Wanted = Desired<KubernetesObject>;

/** The object as the server would hold it, less the server's defaults. */
export function asStored(
  type: ResourceType,
  object: Wanted,
  near: Partial<KubernetesObject['metadata']>,
): KubernetesObject {
  const target = targetOf(type, object, near);
  const uid = `uid-of-${target.name}`;
  const metadata = { uid, resourceVersion: '1', generation: 1, ...object.metadata, ...target };
  return compact(structuredClone({ ...object, apiVersion: type.apiVersion, kind: type.kind, metadata }), false);
}

/** Stands in for a dependent's runner with no cluster. It asks the user's code, and keeps the answer. */
export class DryRunner implements Runner {
  readonly sources = [];
  readonly hooks = {};
  readonly #empty: unknown;
  hasRun = false;
  desired: unknown;

  constructor(
    readonly wired: WiredDependent,
    /** What the test says that the dependent finds. */
    private readonly given: unknown,
  ) {
    this.#empty = structuredClone(roleOf(wired.spec).empty);
    this.desired = this.#empty;
  }

  async reconcile(run: Run): Promise<Step> {
    this.hasRun = true;
    const role = roleOf(this.wired.spec);
    const found = await this.observe(run);
    if (role.desired) this.desired = await role.desired(this.wired, run, found);
    if (role.writes !== 'cluster') return { outcome: 'unchanged', value: found };
    const isSet = Array.isArray(this.desired);
    const labelled = ([this.desired].flat() as Wanted[]).map((each) => withCommonLabels(each, this.wired.spec));
    this.desired = isSet ? labelled : labelled[0];
    const live = [found ?? []].flat() as KubernetesObject[];
    const stored = labelled.map((desired) => {
      const type = this.#kindOf(desired);
      const target = targetOf(type, desired, {});
      const before = isSet
        ? live.find((each) => isOfType(type, each) && keyOf(each.metadata) === keyOf(target))
        : live[0];
      return asStored(type, applyMergePatch(before, desiredState(type, desired, target)) as Wanted, target);
    });
    return { outcome: live.length > 0 ? 'updated' : 'created', value: isSet ? stored : stored[0] };
  }

  remove(): Promise<Step> {
    return Promise.resolve({ outcome: 'skipped', value: this.#empty });
  }

  async observe({ primary }: Run): Promise<unknown> {
    if (this.wired.kinds.length === 0 || this.given === undefined) return this.given ?? this.#empty;
    const { name, namespace } = primary.metadata;
    if (!Array.isArray(this.given))
      return asStored(this.#kindOf(this.given), this.given as Wanted, { name, namespace });
    return this.given.map((object: Wanted) => asStored(this.#kindOf(object), object, { namespace }));
  }

  /** Only the objects of a dependent with several kinds must name their own. */
  #kindOf(object: unknown): ResourceType {
    const { resource, kinds, spec } = this.wired;
    const type = resource ?? kinds.find((kind) => isOfType(kind, object as KubernetesObject));
    if (!type) throw new Error(`An object of "${spec.name}" is of none of the kinds that it declares.`);
    return type;
  }
}
