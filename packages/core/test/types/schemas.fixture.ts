import { type Client, defineResource, type Desired, isReady, type ResourceOf } from 'kube-tender';
import { Pod, Service, StatefulSet } from 'kube-tender/kinds';
import * as k from 'kube-tender/schemas';
import { z } from 'zod';

export const Store = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Store',
  spec: z.object({
    storage: k.Quantity.default('1Gi'),
    affinity: k.Affinity.optional(),
    sidecars: z.array(k.Container),
    probe: k.Probe.pick({ periodSeconds: true }).extend({ path: z.string() }),
    selector: k.LabelSelector,
    podTemplate: k.PodTemplateOverride.optional(),
    set: k.overrideOf(k.StatefulSetSpec).optional(),
    service: k.overrideOf(k.ServiceSpec).optional(),
  }),
});

export function desired({ spec }: ResourceOf<typeof Store>): [Desired<StatefulSet>, Desired<Service>] {
  const template = strategic({ spec: { affinity: spec.affinity, containers: spec.sidecars } });
  const volumeClaimTemplates = [{ spec: { resources: { requests: { storage: spec.storage } } } }];
  const set = { spec: { selector: spec.selector, template, volumeClaimTemplates } };
  return [
    k.strategicMerge(StatefulSet, set, { spec: spec.set }),
    { spec: k.strategicMerge(k.ServiceSpec, {}, spec.service) },
  ];

  function strategic(base: k.PodTemplateSpec) {
    return k.strategicMerge(k.PodTemplateSpec, base, spec.podTemplate);
  }
}

export const back = (pod: Pod): [k.PodSpec | undefined, boolean] => [pod.spec, isReady(pod) && isReady([pod])];
export const select = (client: Client, labelSelector: k.LabelSelector) => client.list(Pod, { labelSelector });
export const partial: k.PodTemplateOverride = {
  metadata: { labels: { gone: null } },
  spec: {
    containers: [{ name: 'a', ports: [{ containerPort: 80, $patch: 'delete' }], livenessProbe: { httpGet: {} } }],
  },
};
// @ts-expect-error An item needs its key.
export const unkeyed: k.PodTemplateOverride = { spec: { containers: [{ image: 'a' }] } };
// @ts-expect-error A list that is replaced needs whole items.
export const halfItem: k.PodTemplateOverride = { spec: { readinessGates: [{}] } };
// @ts-expect-error
export const misspelt = k.strategicMerge(k.PodTemplateSpec, {}, { spec: { nodeSelecter: {} } });
// @ts-expect-error
export const otherKind = k.strategicMerge(Service, {}, { spec: { replicas: 1 } });
