import { BUCKET_LABEL, ownersOf } from '../../apply/marks.js';
import type { Share } from '../../cache/selection.js';
import type { Requirement } from '../../resource/label-selector.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import type { ResourceType } from '../../resource/resource-type.js';
import { ALL_BUCKETS, bucketOf, withoutLeaderBucket } from '../../support/buckets.js';

/** The buckets whose primaries and owned dependents this replica keeps in its caches. */
export class CachedBuckets {
  readonly #buckets = new Set<number>();

  /** Primaries are the user's to label, so the server sends them all. */
  readonly primaries: Share = {
    listeners: new Set(),
    requirements: () => [],
    admits: ({ metadata }) => this.#buckets.has(bucketOf(keyOf(metadata))),
  };

  readonly dependents: Share = {
    listeners: new Set(),
    requirements: () => selecting(this.#buckets),
    admits: (object) => this.#buckets.has(Number(object.metadata.labels?.[BUCKET_LABEL])) || this.#mayOwn(object),
  };

  constructor(private readonly primaryKinds: readonly ResourceType[]) {}

  /** Resolves when each cache has been listed with them, or has failed to be. */
  async add(buckets: readonly number[]): Promise<void> {
    const divided = withoutLeaderBucket(buckets);
    if (divided.length === 0) return;
    for (const bucket of divided) this.#buckets.add(bucket);
    const labels = new Set<string | undefined>(divided.map(String));
    const covers = ({ metadata }: KubernetesObject) => labels.has(metadata.labels?.[BUCKET_LABEL]);
    const added = { requirements: selecting(new Set(divided)), covers };
    await Promise.all([
      ...[...this.primaries.listeners].map((listener) => listener.onShareGrown()),
      ...[...this.dependents.listeners].map((listener) => listener.onShareGrown(added)),
    ]);
  }

  remove(buckets: readonly number[]): void {
    for (const bucket of buckets) this.#buckets.delete(bucket);
    for (const { listeners } of [this.primaries, this.dependents])
      for (const listener of listeners) listener.onShareShrunk();
  }

  /** An object whose marks name no owner may still be asked for by name. */
  #mayOwn(object: KubernetesObject): boolean {
    const owners = this.primaryKinds.flatMap((kind) => ownersOf(object, kind));
    return owners.length === 0 || owners.some((owner) => this.#buckets.has(bucketOf(keyOf(owner))));
  }
}

/** `NotIn` also selects the objects that have no bucket label yet, or a garbled one. */
function selecting(buckets: ReadonlySet<number>): Requirement[] {
  const others = withoutLeaderBucket(ALL_BUCKETS).filter((bucket) => !buckets.has(bucket));
  return others.length > 0 ? [{ key: BUCKET_LABEL, operator: 'NotIn', values: others.map(String) }] : [];
}
