import { createHash } from 'node:crypto';
import { defineResource, type ResourceOf } from 'kube-tender';
import { z } from 'zod';

const unchanging = { rules: [{ rule: 'self == oldSelf', message: 'cannot change' }] };

export const PostgresSchema = defineResource({
  group: 'samples.example.com',
  version: 'v1',
  kind: 'PostgresSchema',
  spec: z.object({
    prefix: z
      .string()
      .max(50)
      .default('')
      .describe("How the schema's name begins. The resource's name if empty.")
      .meta(unchanging),
  }),
  status: z.object({ schema: z.string().optional() }),
  printerColumns: [{ name: 'Schema', type: 'string', jsonPath: '.status.schema' }],
});
export type PostgresSchema = ResourceOf<typeof PostgresSchema>;

/** The name of both the schema and the role. The digest keeps resources apart, in all namespaces. */
export function sqlNameOf({ metadata, spec }: PostgresSchema): string {
  const digest = createHash('sha256').update(`${metadata.namespace}/${metadata.name}`).digest('hex').slice(0, 16);
  // PostgreSQL cuts a name off after 63 bytes, reserves those that begin with pg_, and cannot store NUL.
  const prefix = (spec.prefix || metadata.name).replaceAll('\0', '').replace(/^pg(?=_|$)/, '_pg');
  const { read } = new TextEncoder().encodeInto(prefix, new Uint8Array(46));
  return `${prefix.slice(0, read)}_${digest}`;
}
