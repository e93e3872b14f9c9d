/** Stored labels hold bucket numbers, so neither this number nor the hash can ever change. */
export const BUCKET_COUNT = 256;

/** One more bucket, for all work that cannot be divided. Its holder is the leader. */
export const LEADER_BUCKET = BUCKET_COUNT;

export const ALL_BUCKETS: readonly number[] = Array.from({ length: BUCKET_COUNT + 1 }, (_, bucket) => bucket);

/** The bucket of a primary's `namespace/name`: 32-bit FNV-1a, mixed so that similar names spread evenly. */
export function bucketOf(key: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < key.length; index++) hash = Math.imul(hash ^ key.charCodeAt(index), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return ((hash ^ (hash >>> 16)) >>> 0) % BUCKET_COUNT;
}

export function withoutLeaderBucket(buckets: Iterable<number>): number[] {
  return [...buckets].filter((bucket) => bucket !== LEADER_BUCKET);
}

/** Such as `0-84,200`. */
export function formatBuckets(buckets: Iterable<number>): string {
  const ranges: [first: number, last: number][] = [];
  for (const bucket of [...buckets].sort((a, b) => a - b)) {
    const range = ranges.at(-1);
    if (range?.[1] === bucket - 1) range[1] = bucket;
    else ranges.push([bucket, bucket]);
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(',');
}

export function parseBuckets(text: string): number[] {
  return (text.match(/\d+(-\d+)?/g) ?? []).flatMap((range) => {
    const [first = 0, last = first] = range.split('-').map(Number);
    return ALL_BUCKETS.slice(first, last + 1);
  });
}
