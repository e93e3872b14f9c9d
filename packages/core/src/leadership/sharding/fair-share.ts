import { BUCKET_COUNT, withoutLeaderBucket } from '../../support/buckets.js';
import type { Row } from './table.js';

/** How many buckets one replica should hold. The remainder goes to those that have it already, so that the fewest move. */
export function fairShare(identity: string, rows: readonly Pick<Row, 'identity' | 'buckets'>[]): number {
  const least = Math.floor(BUCKET_COUNT / rows.length);
  const ranked = rows
    .map((row) => ({ identity: row.identity, hasMore: withoutLeaderBucket(row.buckets).length > least }))
    .sort((a, b) => Number(b.hasMore) - Number(a.hasMore) || (a.identity < b.identity ? -1 : 1));
  const rank = ranked.findIndex((row) => row.identity === identity);
  return least + (rank < BUCKET_COUNT % rows.length ? 1 : 0);
}
