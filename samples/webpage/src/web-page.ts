import { defineResource, type ResourceOf } from 'kube-tender';
import { z } from 'zod';

export const WebPage = defineResource({
  group: 'samples.example.com',
  version: 'v1',
  kind: 'WebPage',
  shortNames: ['wp'],
  spec: z.object({
    html: z.string(),
    replicas: z.int().min(0).default(1),
    host: z.string().optional().describe('Serves the page at this host name, through an Ingress.'),
  }),
  status: z.object({ url: z.string().optional() }),
  printerColumns: [{ name: 'URL', type: 'string', jsonPath: '.status.url' }],
});
export type WebPage = ResourceOf<typeof WebPage>;
