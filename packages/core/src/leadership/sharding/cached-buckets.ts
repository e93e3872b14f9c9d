import { BUCKET_LABEL, ownersOf } from '../../apply/marks.js';
import type { Share } from '../../cache/selection.js';
import type { Requirement } from '../../resource/label-selector.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import { qualifiedName, type ResourceType } from '../../resource/resource-type.js';
import { ALL_BUCKETS, bucketOf, withoutLeaderBucket } from '../../support/buckets.js';

/** Buckets that were added together. A bucket that leaves and returns belongs to another. */
interface Gain {
  isListed: boolean;
}

/** The buckets whose primaries and owned dependents this replica keeps in its caches. */
export class CachedBuckets {
  readonly #buckets = new Map<number, Gain>();

  /** Primaries are the user's to label, so the server sends them all. */
  readonly primaries: Share = {
    listeners: new Set(),
    admits: ({ metadata }) => this.#buckets.has(bucketOf(keyOf(metadata))),
  };

  readonly dependents: Share = {
    listeners: new Set(),
    requirements: () => selecting(this.#buckets),
    admits: (object) => this.#buckets.has(Number(object.metadata.labels?.[BUCKET_LABEL])) || this.#mayOwn(object),
  };

  /** `primaryKinds` has one entry for each controller. */
  constructor(private readonly primaryKinds: readonly ResourceType[]) {}

  /** Whether the caches may still lack some of the bucket's primaries. */
  isListing(bucket: number): boolean {
    return this.#buckets.get(bucket)?.isListed === false;
  }

  /**
   * Resolves when runs may start: the caches have the buckets' dependents, and the primaries that await a run, or have
   * failed to get them. The other primaries follow.
   */
  async add(buckets: readonly number[]): Promise<void> {
    const divided = withoutLeaderBucket(buckets);
    if (divided.length === 0) return;
    const gain = { isListed: false };
    for (const bucket of divided) this.#buckets.set(bucket, gain);
    const isGained = (key: string) => this.#buckets.get(bucketOf(key)) === gain;
    const labels = new Set<string | undefined>(divided.map(String));
    const covers = ({ metadata }: KubernetesObject) => labels.has(metadata.labels?.[BUCKET_LABEL]);
    const added = { requirements: selecting(new Set(divided)), covers };
    const [rests] = await Promise.all([
      Promise.all([...this.primaries.listeners].map((listener) => listener.onKeysGained(isGained))),
      ...[...this.dependents.listeners].map((listener) => listener.listAgain(added)),
    ]);
    const listed = Promise.all(rests.map(async (listRest) => listRest?.())).then(() => (gain.isListed = true));
    // Controllers of one kind join their verdicts, so none may run a primary that another has yet to list.
    if (new Set(this.primaryKinds.map(qualifiedName)).size < this.primaryKinds.length) await listed;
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
function selecting(buckets: { has(bucket: number): boolean }): Requirement[] {
  const others = withoutLeaderBucket(ALL_BUCKETS).filter((bucket) => !buckets.has(bucket));
  return others.length > 0 ? [{ key: BUCKET_LABEL, operator: 'NotIn', values: others.map(String) }] : [];
}
