import { z } from 'zod';
import type { CustomResourceDefinition, Deployment, Event, NetworkPolicy, Service } from '../../src/kinds.js';
import { customResourceDefinition } from '../../src/resource/crd.js';
import { defineResource } from '../../src/resource/define-resource.js';
import { externalResource, type ExternalObject } from '../../src/resource/external-resource.js';
import { parseSelector } from '../../src/resource/label-selector.js';
import type { Desired, StatusOf } from '../../src/resource/object.js';
import type { ResourceOf } from '../../src/resource/resource-type.js';

const names = { group: 'example.com', version: 'v1' } as const;
const Page = defineResource({
  ...names,
  kind: 'Page',
  spec: z.object({ html: z.string().meta({ rules: [{ rule: 'self == oldSelf' }] }), replicas: z.int().default(1) }),
  status: z.object({ url: z.string() }),
});
type Page = ResourceOf<typeof Page>;
declare const page: Page;
customResourceDefinition(Page).metadata.name satisfies string;
page satisfies { apiVersion: 'example.com/v1'; kind: 'Page'; spec: { replicas: number } };
({ spec: { html: '' } }) satisfies Desired<Page>;
({ url: '', conditions: [{ type: 'Ready', status: 'True' }] }) satisfies StatusOf<Page>;
// @ts-expect-error html is required
({ spec: {} }) satisfies Desired<Page>;
// @ts-expect-error an unknown spec field
void page.spec.other;
// @ts-expect-error an unknown status field
({ other: 1 }) satisfies StatusOf<Page>;
// @ts-expect-error a rule is an object
z.string().meta({ rules: ['self == oldSelf'] });

const Bare = defineResource({ ...names, kind: 'Bare', spec: z.object({}) });
// @ts-expect-error it has no status
void (page as unknown as ResourceOf<typeof Bare>).status;
const Plain = defineResource({ ...names, kind: 'Plain', spec: z.object({}), status: z.object({}) });
({ observedGeneration: 1 }) satisfies StatusOf<ResourceOf<typeof Plain>>;

type Certificate = ExternalObject<'cert-manager.io/v1', 'Certificate', { spec: { secretName: string } }>;
externalResource<Certificate>({ group: 'cert-manager.io', version: 'v1', kind: 'Certificate' });
// @ts-expect-error the names disagree with the type
externalResource<Certificate>({ group: 'cert-manager.io', version: 'v2', kind: 'Certificate' });

({ spec: { ingress: [{ from: [{ podSelector: {} }] }] } }) satisfies Desired<NetworkPolicy>;
// @ts-expect-error client-node's name for it
({ spec: { ingress: [{ _from: [] }] } }) satisfies Desired<NetworkPolicy>;
({
  spec: {
    ports: [
      { port: 80, targetPort: 'http' },
      { port: 1, targetPort: 1 },
    ],
  },
}) satisfies Desired<Service>;
declare const event: Event;
[event.eventTime, event.lastTimestamp] satisfies (string | undefined)[];
declare const deployment: Deployment;
parseSelector(deployment.spec?.selector ?? {});
deployment.spec?.template.spec?.containers[0]?.resources?.requests?.cpu satisfies string | undefined;
({
  name: 'v1',
  served: true,
  storage: true,
  subresources: { status: {} },
  schema: { openAPIV3Schema: { $ref: '', default: 1, enum: [1], 'x-kubernetes-list-map-keys': ['name'] } },
}) satisfies CustomResourceDefinition['spec']['versions'][number];
