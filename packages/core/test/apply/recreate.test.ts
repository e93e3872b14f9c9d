import { expect, test } from '@jest/globals';
import { defineResource } from 'kube-tender';
import {
  ConfigMap,
  Job,
  RoleBinding,
  Secret,
  PersistentVolumeClaim,
  ResourceQuota,
  Service,
  StatefulSet,
  StorageClass,
} from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { z } from 'zod';
import { deployment, GROUP, mirror, put, putFailing, widgets } from '../dependents/support.js';
import { createAs, warning } from './support.js';

const recreating = (kind, options = {}) => widgets([mirror(kind, { recreate: true, ...options })]);
const deletions = (t) => t.proxy.find({ method: 'DELETE' });
const frozen = (value) => ({ object: { immutable: true, data: { value } } });

const Disk = defineResource({
  group: GROUP,
  version: 'v1',
  kind: 'Disk',
  spec: z.object({
    zone: z.string().meta({ rules: [{ rule: 'self == oldSelf', message: 'is set once' }] }),
    size: z.int().meta({ rules: [{ rule: 'self >= oldSelf', message: 'is immutable, but for growth' }] }),
  }),
});

test('a rule that fixes a field recreates, and one that lets it grow does not', () =>
  withOperator(recreating(Disk), async (t) => {
    await put(t, 'w', { object: { spec: { zone: 'eu-1', size: 5 } } });
    expect(await putFailing(t, 'w', { object: { spec: { zone: 'eu-1', size: 4 } } })).toMatch(/spec\.size/);
    expect(deletions(t)).toEqual([]);
    await put(t, 'w', { object: { spec: { zone: 'eu-2', size: 5 } } });
    expect((await t.get(Disk, 'w')).spec.zone).toBe('eu-2');
  }));

test('a bound claim that someone has grown is not deleted, whatever its name', () =>
  withOperator(recreating(PersistentVolumeClaim), async (t) => {
    const name = 'immutable-backups';
    const sized = (storage) => ({ resources: { requests: { storage } } });
    await t.apply(StorageClass, t.namespace, { provisioner: 'example.com/disk', allowVolumeExpansion: true });
    const spec = { accessModes: ['ReadWriteOnce'], storageClassName: t.namespace, ...sized('10Gi') };
    await put(t, 'w', { object: { metadata: { name }, spec } });
    await t.stop();
    await t.patch(PersistentVolumeClaim, name, { spec: { volumeName: 'disk' } }, 'binder');
    await t.makeReady(PersistentVolumeClaim, name);
    await t.patch(PersistentVolumeClaim, name, { spec: sized('20Gi') }, 'admin');
    const key = { name, namespace: t.namespace };
    await t.client.patchStatus(PersistentVolumeClaim, key, { capacity: { storage: '20Gi' } });
    await t.start();
    const message = await putFailing(t, 'w', { object: { metadata: { name }, spec }, again: true });
    expect(message).toContain('"admin" holds spec.resources.requests.storage');
    expect(deletions(t)).toEqual([]);
  }));

const job = (image) => ({
  spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'a', image }] } } },
});
const binding = (name) => ({ roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name } });

test.each([
  ["a Job's image", Job, job('app:1'), job('app:2')],
  ["a binding's role", RoleBinding, binding('a'), binding('b')],
  ["a Secret's type", Secret, { type: 'example.com/v1' }, { type: 'example.com/v2' }],
])('%s changes by making it anew', (_, kind, before, after) =>
  withOperator(recreating(kind), async (t) => {
    await put(t, 'w', { object: before });
    await put(t, 'w', { object: after });
    expect(await t.get(kind, 'w')).toMatchObject(after);
  }),
);

test('a Service is made anew with its fixed node port', () =>
  withOperator(recreating(Service), async (t) => {
    const ports = [{ port: 80, nodePort: 30_077 }];
    for (const loadBalancerClass of ['example.com/a', 'example.com/b']) {
      await put(t, 'w', { object: { spec: { type: 'LoadBalancer', loadBalancerClass, ports } } });
    }
    expect((await t.get(Service, 'w')).spec).toMatchObject({ loadBalancerClass: 'example.com/b', ports });
  }));

test('at a quota it is made anew, and past one it stays', () =>
  withOperator(recreating(ConfigMap), async (t) => {
    // No quota controller runs here, so the test keeps the count.
    const hard = { 'count/configmaps': '1' };
    const key = { name: 'quota', namespace: t.namespace };
    const use = (count) => t.client.patchStatus(ResourceQuota, key, { hard, used: { 'count/configmaps': count } });
    const refusedAt = (count) =>
      eventually(() =>
        expect(t.client.create(ConfigMap, { metadata: { ...key, name: 'probe' } }, { dryRun: true })).rejects.toThrow(
          `used: count/configmaps=${count}`,
        ),
      );
    await put(t, 'w', frozen('a'));
    await t.apply(ResourceQuota, 'quota', { spec: { hard } });
    await use('2');
    await refusedAt(2);
    expect(await putFailing(t, 'w', frozen('b'))).toMatch(/exceeded quota/);
    expect(deletions(t)).toEqual([]);
    await use('1');
    await t.gone(ConfigMap, 'w');
    await use('0');
    await t.waitFor(ConfigMap, 'w', ({ data }) => data.value === 'b');
  }));

test("an admission policy's refusal recreates only if it calls the field immutable", () =>
  withOperator(recreating(ConfigMap), async (t) => {
    const path = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic';
    const metadata = { name: `is-immutable-${t.namespace}` };
    const unchanged = (key, message) => ({ expression: `object.data.${key} == oldObject.data.${key}`, message });
    const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['configmaps'] }];
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': t.namespace } };
    const validations = [unchanged('fixed', 'fixed is immutable'), unchanged('held', 'not this week')];
    await put(t, 'w', { object: { data: { fixed: 'a', held: 'a' } } });
    const policy = { matchConstraints: { resourceRules, namespaceSelector }, validations };
    await t.controlPlane.request('POST', `${path}ies`, { metadata, spec: policy });
    const binding = { policyName: metadata.name, validationActions: ['Deny'] };
    await t.controlPlane.request('POST', `${path}ybindings`, { metadata, spec: binding });
    const key = { namespace: t.namespace, name: 'w' };
    await eventually(() =>
      expect(t.client.patch(ConfigMap, key, { data: { held: 'b' } }, { dryRun: true })).rejects.toThrow('this week'),
    );
    expect(await putFailing(t, 'w', { object: { data: { fixed: 'a', held: 'b' } } })).toMatch(/not this week/);
    expect(deletions(t)).toEqual([]);
    await put(t, 'w', { object: { data: { fixed: 'b', held: 'a' } } });
    expect(deletions(t)).toHaveLength(1);
  }));

test('an object is adopted and made anew', () =>
  withOperator(recreating(ConfigMap, { adopt: true }), async (t) => {
    await createAs(t, 'earlier', ConfigMap, frozen('a').object);
    await put(t, 'w', frozen('b'));
    expect((await t.get(ConfigMap, 'w')).data).toEqual({ value: 'b' });
  }));

test("the advice, and the deletion itself, warn of a StatefulSet's Pods", async () => {
  const served = (serviceName) => ({ object: deployment({}, { serviceName }) });
  await withOperator(widgets([mirror(StatefulSet)]), async (t) => {
    await put(t, 'w', served('a'));
    expect(await putFailing(t, 'w', served('b'))).toMatch(/"recreate".*deletes all its Pods/);
  });
  await withOperator(recreating(StatefulSet), async (t) => {
    await put(t, 'w', served('a'));
    await put(t, 'w', served('b'));
    expect(await warning(t, 'Recreated')).toMatch(/its Pods/);
  });
});

test('a Service that stops being headless is refused, or made anew', async () => {
  const service = (spec) => ({ object: { spec: { ports: [{ port: 80 }], ...spec } } });
  await withOperator(widgets([mirror(Service)]), async (t) => {
    await put(t, 'w', service({ clusterIP: 'None' }));
    expect(await putFailing(t, 'w', service())).toMatch(/spec\.clusterIP.*"recreate"/);
  });
  await withOperator(recreating(Service), async (t) => {
    await put(t, 'w', service({ clusterIP: 'None' }));
    await put(t, 'w', service());
    expect((await t.get(Service, 'w')).spec.clusterIP).toMatch(/^\d/);
  });
});
