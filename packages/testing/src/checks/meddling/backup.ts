import type { KubernetesObject } from '../../../../core/src/index.js';
import { isObject, jsonEqual, type JsonObject, markOf, PAUSED_ANNOTATION } from '../../../../core/src/internal.js';
import { UID } from '../state.js';
import type { Step } from './step.js';
import type { Surveyed } from './survey.js';

type Content = KubernetesObject & { spec?: JsonObject; status?: JsonObject };

/** Deleting one of these deletes much else. */
const CONTAINERS = new Set(['Namespace', 'CustomResourceDefinition']);

/** What `kubectl get -o yaml` saves of an object, less what the server would refuse or choose anew. */
export function manifestOf(object: KubernetesObject, changes: object = {}): KubernetesObject {
  const { metadata, status: _, ...body } = structuredClone(object) as Content;
  const { name, generateName, namespace, labels, annotations, ownerReferences, finalizers } = metadata;
  if (body.kind === 'Service' && body.spec && body.spec['clusterIP'] !== 'None') {
    body.spec = { ...body.spec, clusterIP: undefined, clusterIPs: undefined };
  }
  const saved = { name, generateName, namespace, labels, annotations, ownerReferences, finalizers };
  return { ...body, metadata: { ...saved, ...changes } } as KubernetesObject;
}

/** Whether the object can be deleted and made again with no effect on another. */
export function standsAlone({ object, isPrimary }: Surveyed, all: readonly Surveyed[]): boolean {
  return !isPrimary && !CONTAINERS.has(object.kind) && !all.some((other) => isOwnedBy(other, object));
}

function isOwnedBy({ object }: Surveyed, owner: KubernetesObject): boolean {
  return object.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

/** Puts objects back as they were before the step. */
export class Backup {
  /** The uid that each restored object has now, by the one that it had. */
  readonly #uids = new Map<string, string>();

  constructor(private readonly step: Step) {}

  /** The primaries, and all that was made for them. It is empty if they could not be restored under new uids. */
  static scopeOf(objects: readonly Surveyed[]): Surveyed[] {
    const scope = objects.filter(
      (each) => each.isPrimary || markOf(each.object) || objects.some(({ object }) => isOwnedBy(each, object)),
    );
    const uids = scope.map(({ object }) => object.metadata.uid);
    const isRestorable = ({ object: { kind, metadata } }: Surveyed) =>
      !CONTAINERS.has(kind) && !metadata.deletionTimestamp && !uids.some((uid) => metadata.name.includes(uid));
    return scope.every(isRestorable) ? scope : [];
  }

  /** They are paused until all are whole, as if they had come back in one instant. */
  async restorePrimaries(primaries: readonly Surveyed[]): Promise<void> {
    const { colleague } = this.step;
    for (const primary of primaries) {
      const annotations = { ...primary.object.metadata.annotations, [PAUSED_ANNOTATION]: 'true' };
      await this.#create(primary, { annotations, ownerReferences: undefined }, true);
    }
    for (const primary of primaries) {
      const { annotations, ownerReferences } = this.#withNewUids(primary.object.metadata);
      const paused = annotations?.[PAUSED_ANNOTATION] ?? null;
      await colleague.patch(primary.path, {
        metadata: { ownerReferences, annotations: { [PAUSED_ANNOTATION]: paused } },
      });
    }
  }

  /** Restores an object with stale marks and no owner references. Some tools put its field managers back too. */
  async restore(saved: Surveyed, { withManagers = false } = {}): Promise<void> {
    const { colleague } = this.step;
    await colleague.remove(saved.path);
    if (saved.dependent && !withManagers) colleague.protect(saved.path, saved.object, { mayBeTakenBack: true });
    await this.#create(saved, { ownerReferences: undefined }, withManagers || !saved.dependent);
  }

  /** Restores an object as if it had never been away. The operator must be stopped. */
  async undo(saved: Surveyed): Promise<void> {
    await this.restore(saved, { withManagers: true });
    await this.reconnect(saved);
  }

  /** Points an object at its restored owners, where that is not the operator's job. */
  async reconnect({ path, object }: Surveyed): Promise<void> {
    const { labels, annotations, ownerReferences, managedFields } = this.#withNewUids(object.metadata);
    await this.step.colleague.patch(path, { metadata: { labels, annotations, ownerReferences } });
    await this.step.colleague.patch(path, { metadata: { managedFields } });
  }

  async #create(saved: Surveyed, changes: object, withManagers: boolean): Promise<void> {
    const { colleague } = this.step;
    const { path, object } = saved;
    const created = await colleague.create(path, manifestOf(object, changes));
    if (!created) return;
    this.#uids.set(object.metadata.uid, created.metadata.uid);
    const { status } = object as Content;
    if (saved.isPrimary && status) await colleague.patch(`${path}/status`, { status: withoutVerdict(status) });
    if (withManagers) await colleague.patch(path, { metadata: { managedFields: object.metadata.managedFields } });
  }

  #withNewUids<T>(value: T): T {
    return JSON.parse(JSON.stringify(value).replace(UID, (uid) => this.#uids.get(uid) ?? uid)) as T;
  }
}

/** The operator must find the restored primary ready by itself. */
function withoutVerdict({ observedGeneration: _, conditions, ...status }: JsonObject): JsonObject {
  if (!Array.isArray(conditions)) return status;
  const isOthers = (each: unknown) => isObject(each) && each['type'] !== 'Ready' && each['type'] !== 'Reconciled';
  return { ...status, conditions: conditions.filter(isOthers) };
}

/** No workload controllers run here, so a status that the scenario wrote must follow its object by hand. */
export async function keepStatuses({ objects, colleague }: Step): Promise<void> {
  for (const { path, object, isPrimary } of objects) {
    const { status, metadata } = object as Content;
    const live = status && !isPrimary ? ((await colleague.get(path)) as Content | undefined) : undefined;
    if (!live) continue;
    const wasCurrent = metadata.generation !== undefined && status?.['observedGeneration'] === metadata.generation;
    const wanted = wasCurrent ? { ...status, observedGeneration: live.metadata.generation } : status;
    if (!jsonEqual(wanted, live.status)) await colleague.patch(`${path}/status`, { status: wanted });
  }
}
