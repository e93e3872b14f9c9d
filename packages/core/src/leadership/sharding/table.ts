import { digest, isObject } from '../../support/json.js';
import { formatBuckets, parseBuckets } from '../../support/buckets.js';

// The format of the table is stored in users' clusters. docs/stored-data.md describes it.

/** The annotation of the operator's Lease that holds the table. */
export const TABLE_ANNOTATION = 'kube-tender/shards';

/** The label that the Lease carries while its replicas leave a bucket free. */
export const VACANCY_LABEL = 'kube-tender/free-buckets';

/** The Lease's `holderIdentity` while replicas share it. A replica without sharding takes it for a rival. */
export const SHARED_HOLDER = 'kube-tender/sharded-replicas';

/** One replica's row. Only that replica adds buckets to it. */
export interface Row {
  readonly identity: string;
  /** Changes with each of its writes. Others time its silence from when they see that, and never trust its clock. */
  readonly renewal: string;
  /** How long others must wait for it, in milliseconds. */
  readonly leaseDuration: number;
  readonly buckets: readonly number[];
}

/** A trigger that reached a replica which does not hold its primary. */
export interface ForwardedTrigger {
  /** The qualified name of the primary's kind. */
  readonly kind: string;
  readonly bucket: number;
  /** Absent for every primary in the bucket. */
  readonly key?: string;
}

/** Who holds which bucket. */
export interface Table {
  /** Grows with each write, so that a restored Lease is noticed. */
  readonly revision: number;
  /** The kinds that stay on the leader. Replicas that disagree on these would give one primary to two. */
  readonly undivided: readonly string[];
  readonly rows: readonly Row[];
  readonly triggers: readonly ForwardedTrigger[];
}

export function formatTable({ revision, undivided, rows, triggers }: Table): string {
  const stored = rows.map((row) => ({ ...row, buckets: formatBuckets(row.buckets) }));
  const content = { revision, undivided, rows: stored, triggers };
  return JSON.stringify({ ...content, checksum: digest(JSON.stringify(content)) });
}

/** Nothing if the text is not as a replica wrote it. The checksum shows an edit by hand that left valid JSON. */
export function parseTable(text: string): Table | undefined {
  try {
    const { checksum, ...content } = JSON.parse(text) as Record<string, unknown>;
    const { revision, undivided, rows, triggers } = content;
    if (checksum !== digest(JSON.stringify(content)) || typeof revision !== 'number') return undefined;
    if (!Array.isArray(undivided) || !isListOfObjects(rows) || !isListOfObjects(triggers)) return undefined;
    const parsed = rows.map((row) => ({ ...row, buckets: parseBuckets(String(row['buckets'])) }));
    return { revision, undivided, rows: parsed, triggers } as unknown as Table;
  } catch {
    return undefined;
  }
}

function isListOfObjects(value: unknown): value is Record<string, unknown>[] {
  return Array.isArray(value) && value.every(isObject);
}
