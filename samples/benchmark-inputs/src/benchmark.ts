import { defineResource, type ResourceOf } from 'kube-tender';
import { z } from 'zod';

export const Benchmark = defineResource({
  group: 'samples.example.com',
  version: 'v1',
  kind: 'Benchmark',
  spec: z.object({ configMaps: z.array(z.string()).default([]) }),
  status: z.object({
    inputs: z.record(z.string(), z.string()).describe('The resourceVersion of each ConfigMap that exists.'),
    missing: z.array(z.string()),
  }),
  printerColumns: [{ name: 'Missing', type: 'string', jsonPath: '.status.missing' }],
});
export type Benchmark = ResourceOf<typeof Benchmark>;
