import { defineResource, type ResourceOf } from 'kube-tender';
import { Affinity, PodTemplateOverride, Quantity, ResourceRequirements, Toleration } from 'kube-tender/schemas';
import { z } from 'zod';

const neverSmaller = {
  rule: 'quantity(string(self)).compareTo(quantity(string(oldSelf))) >= 0',
  message: 'storage cannot shrink',
};

export const Valkey = defineResource({
  group: 'samples.example.com',
  version: 'v1',
  kind: 'Valkey',
  plural: 'valkeys',
  // What a Service's name may be, and short enough for the labels that a StatefulSet gives its Pods.
  rules: [
    {
      rule: "self.metadata.name.matches('^[a-z][a-z0-9-]{0,51}$')",
      message: 'the name must start with a letter, and have no dot and at most 52 characters',
    },
  ],
  spec: z.object({
    replicas: z.int32().min(0).default(1),
    storage: Quantity.default('1Gi').meta({ rules: [neverSmaller] }),
    config: z.record(z.string(), z.string()).default({}).describe('Directives of valkey.conf.'),
    resources: ResourceRequirements.optional(),
    affinity: Affinity.optional(),
    tolerations: z.array(Toleration).optional(),
    podTemplate: PodTemplateOverride.optional(),
  }),
  status: z.object({ replicas: z.int(), selector: z.string() }),
  scale: {
    specReplicasPath: '.spec.replicas',
    statusReplicasPath: '.status.replicas',
    labelSelectorPath: '.status.selector',
  },
  printerColumns: [{ name: 'Storage', type: 'string', jsonPath: '.spec.storage' }],
});
export type Valkey = ResourceOf<typeof Valkey>;
