import { expect, test } from '@jest/globals';
import { keep } from 'kube-tender';
import { ConfigMap, Deployment, PodDisruptionBudget, Service, StatefulSet } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import {
  containerOf,
  deployment,
  expectQuiet,
  mirror,
  put,
  putFailing,
  readyOf,
  Widget,
  widgets,
} from '../dependents/support.js';
import { edit, warning } from './support.js';

const podName = { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } };
const http = { name: 'http', port: 80 };
const numbers = (ports) => ports.map(({ port, containerPort }) => port ?? containerPort);

function withVolume(container) {
  const object = deployment(container);
  object.spec.template.spec.volumes = [{ name: 'ours', emptyDir: {} }];
  return object;
}

test.each([
  [
    "a Service's port number",
    Service,
    { spec: { ports: [http] } },
    ({ spec }) => {
      spec.ports[0].port = 81;
      spec.ports.push({ name: 'metrics', port: 90 });
    },
    ({ spec }) => expect(numbers(spec.ports).sort()).toEqual([80, 90]),
    'spec.ports[0]',
  ],
  [
    'the port number beside a fixed node port',
    Service,
    { spec: { type: 'NodePort', ports: [{ ...http, nodePort: 30_041 }] } },
    ({ spec }) => {
      spec.ports[0].port = 81;
      spec.ports.push({ name: 'metrics', port: 90 });
    },
    ({ spec }) => {
      expect(numbers(spec.ports).sort()).toEqual([80, 90]);
      expect(spec.ports.find(({ port }) => port === 80).nodePort).toBe(30_041);
    },
    'spec.ports[0]',
  ],
  [
    "a container's port number, and a literal over valueFrom",
    Deployment,
    deployment({ ports: [{ name: 'http', containerPort: 80 }], env: [podName] }),
    (live) => {
      containerOf(live).ports[0].containerPort = 81;
      containerOf(live).env = [
        { name: 'POD', value: 'fixed' },
        { name: 'THEIRS', value: '1' },
      ];
      containerOf(live).workingDir = '/theirs';
    },
    (live) => {
      expect(numbers(containerOf(live).ports)).toEqual([80]);
      expect(containerOf(live)).toMatchObject({ env: [podName, { name: 'THEIRS' }], workingDir: '/theirs' });
    },
    'containers[0].env[0].value',
  ],
  [
    "a volume's source, a probe's handler and a limit below our request",
    Deployment,
    withVolume({ readinessProbe: { httpGet: { port: 80 } }, resources: { requests: { cpu: '2' } } }),
    (live) => {
      live.spec.template.spec.volumes = [{ name: 'ours', secret: { secretName: 'theirs' } }];
      containerOf(live).readinessProbe = { tcpSocket: { port: 80 }, periodSeconds: 3 };
      containerOf(live).resources = { requests: { cpu: '1' }, limits: { cpu: '1', memory: '1Gi' } };
    },
    (live) => {
      expect(live.spec.template.spec.volumes).toEqual([{ name: 'ours', emptyDir: {} }]);
      expect(containerOf(live).readinessProbe).toMatchObject({ httpGet: { port: 80 }, periodSeconds: 3 });
      expect(containerOf(live).resources).toEqual({ requests: { cpu: '2' }, limits: { memory: '1Gi' } });
    },
    'resources.limits.cpu',
  ],
  [
    "a port's protocol",
    Service,
    { spec: { type: 'NodePort', ports: [http] } },
    ({ spec }) => (spec.ports[0].protocol = 'UDP'),
    ({ spec }) => expect(spec.ports.map(({ protocol }) => protocol)).toEqual(['TCP']),
    'spec.ports[0]',
  ],
  [
    'a budget switched to minAvailable',
    PodDisruptionBudget,
    { spec: { maxUnavailable: 1 } },
    (live) => (live.spec = { minAvailable: 2, unhealthyPodEvictionPolicy: 'AlwaysAllow' }),
    ({ spec }) => expect(spec).toEqual({ maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' }),
    'spec.minAvailable',
  ],
  [
    'a key moved to binaryData',
    ConfigMap,
    { data: { a: '1' } },
    (live) => Object.assign(live, { data: {}, binaryData: { a: 'MQ==', b: 'Mg==' } }),
    (live) => expect([live.data, live.binaryData]).toEqual([{ a: '1' }, { b: 'Mg==' }]),
    'binaryData.a',
  ],
])('%s is put back, and unrelated edits stay', (_, kind, object, change, check, field) =>
  withOperator(widgets([mirror(kind)]), async (t) => {
    await put(t, 'w', { object });
    await edit(t, kind, change);
    await t.waitFor(kind, 'w', check);
    expect(await warning(t, 'Collision')).toContain(`${field} of field manager "editor"`);
    await expectQuiet(t);
  }),
);

test("dropping a volume removes its mount from someone's sidecar, and nothing more", () =>
  withOperator(widgets([mirror(Deployment)]), async (t) => {
    await put(t, 'w', { object: withVolume() });
    const volumeMounts = ['ours', 'theirs'].map((name) => ({ name, mountPath: `/${name}` }));
    await edit(t, Deployment, ({ spec: { template } }) => {
      template.spec.containers.push({ name: 'sidecar', image: 'side', volumeMounts });
      template.spec.volumes.push({ name: 'theirs', emptyDir: {} });
    });
    await put(t, 'w', { object: deployment() });
    const { containers } = (await t.get(Deployment, 'w')).spec.template.spec;
    expect(containers[1]).toMatchObject({ name: 'sidecar', volumeMounts: [volumeMounts[1]] });
  }));

test.each([
  [Deployment, 'strategy', 'Recreate'],
  [StatefulSet, 'updateStrategy', 'OnDelete'],
])('a strategy can change, and change back (%#)', (kind, field, type) =>
  withOperator(widgets([mirror(kind, { recreate: true })]), async (t) => {
    await put(t, 'w', { object: deployment() });
    await put(t, 'w', { object: deployment({}, { [field]: { type } }) });
    expect((await t.get(kind, 'w')).spec[field]).toEqual({ type });
    await put(t, 'w', { object: deployment() });
    expect((await t.get(kind, 'w')).spec[field].type).toBe('RollingUpdate');
    expect(t.proxy.find({ method: 'DELETE' })).toEqual([]);
  }),
);

test('an invalid desired state claims nothing', () =>
  withOperator(widgets([mirror(Service)]), async (t) => {
    await put(t, 'w', { object: { spec: { ports: [http] } } });
    await edit(t, Service, ({ spec }) => spec.ports.push({ name: 'metrics', port: 90 }));
    const before = await t.get(Service, 'w');
    const ports = [http, { name: 'metrics', port: 70_000 }];
    expect(await putFailing(t, 'w', { object: { spec: { ports } } })).toMatch(/70000/);
    expect(await t.get(Service, 'w')).toEqual(before);
  }));

test('a collision with what a keep rule protects names the field and its manager', () => {
  const theirs = keep.items(
    (service) => service.spec.ports,
    ({ port }) => port === 90,
  );
  return withOperator(widgets([mirror(Service, { keep: [theirs], recreate: true })]), async (t) => {
    await put(t, 'w', { object: { spec: { ports: [http] } } });
    await edit(t, Service, ({ spec }) => spec.ports.push({ name: 'metrics', port: 90 }));
    await putFailing(t, 'w', { object: { spec: { ports: [http, { name: 'metrics', port: 91 }] } } });
    const { status, message } = readyOf(await t.get(Widget, 'w'));
    expect([status, message]).toEqual(['False', expect.stringContaining('"editor" holds spec.ports[1]')]);
    expect(numbers((await t.get(Service, 'w')).spec.ports)).toEqual([80, 90]);
    expect(t.proxy.find({ method: 'DELETE' })).toEqual([]);
  });
});
