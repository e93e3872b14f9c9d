import { BulkExternalDependent, ExternalDependent } from 'kube-tender';
import { extend } from './support.js';

/** An outside system that generates ids. Each bucket is tagged with the key that it was made under. */
export class Cloud {
  readonly buckets = new Map();
  created = 0;
  fetches = 0;
  isDown = false;
  /** Deletions are accepted, and not yet carried out. */
  isSlow = false;

  get sizes() {
    return [...this.buckets.values()].map(({ size }) => size).sort((a, b) => a - b);
  }

  /** One bucket of `spec.size`, found by its id, and also by its tag if `byKey`. */
  single({ byKey = false, ...members } = {}) {
    const fetch = ({ id, key }) => this.#all().find((bucket) => bucket.id === id || (byKey && bucket.key === key));
    return extend(ExternalDependent, {
      ...this.#writes(),
      desired: ({ spec }) => ({ size: spec.size }),
      fetch,
      ...members,
    });
  }

  /** A bucket for each entry of `spec.sizes`, found by the start of its tag. */
  bulk(members = {}) {
    const desired = ({ spec }) =>
      Object.fromEntries(Object.entries(spec.sizes ?? {}).map(([name, size]) => [name, { size }]));
    const fetch = ({ key }) => {
      const ours = this.#all().filter((bucket) => bucket.key.startsWith(`${key}-`));
      return Object.fromEntries(ours.map((bucket) => [bucket.key.slice(key.length + 1), bucket]));
    };
    return extend(BulkExternalDependent, { ...this.#writes(), desired, fetch, ...members });
  }

  #all() {
    this.fetches++;
    if (this.isDown) throw new Error('the cloud is down');
    return structuredClone([...this.buckets.values()]);
  }

  #writes() {
    return {
      idOf: ({ id }) => id,
      apply: ({ size }, actual, { key }) => {
        if (size < 0) throw new Error('no such size');
        const bucket = { id: actual?.id ?? `id-${++this.created}`, key, size };
        this.buckets.set(bucket.id, bucket);
        return { ...bucket };
      },
      delete: ({ id }) => void (this.isSlow || this.buckets.delete(id)),
    };
  }
}
