import { expect, test } from '@jest/globals';
import { customResourceDefinition, defineResource } from 'kube-tender';
import { manifest } from 'kube-tender/bundles';
import { ConfigMap, CustomResourceDefinition } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { configMap, listed, secret } from './bundle-support.js';
import { deletionsOf } from './past-support.js';
import { configMapNames, expectQuiet, put, putFailing, Widget, widgets } from './support.js';

const KEEP = { annotations: { 'helm.sh/resource-policy': 'keep' } };
const fixed = (name, value, metadata = {}) =>
  manifest(ConfigMap, { metadata: { name, ...metadata }, immutable: true, data: { value } });
const ownersOf = async (t, name) => (await t.get(ConfigMap, name)).metadata.ownerReferences ?? [];

test('recreate deletes no CRD and no kept object', () =>
  withOperator(widgets([listed([CustomResourceDefinition, ConfigMap], { recreate: true })]), async (t) => {
    const names = { group: `b${randomUUID().slice(0, 8)}.example.com`, version: 'v1', kind: 'Gear' };
    const crd = (scope) => customResourceDefinition(defineResource({ ...names, scope, spec: z.object({}) }));
    const objects = (scope, value) => [crd(scope), fixed('kept', value, KEEP), fixed('plain', value)];
    await put(t, 'w', { objects: objects('Namespaced', 'a') });
    await t.waitFor(CustomResourceDefinition, crd('Namespaced').metadata.name, ({ status }) =>
      status.conditions?.some(({ type, status: value }) => type === 'Established' && value === 'True'),
    );
    expect(await putFailing(t, 'w', { objects: objects('Cluster', 'a') })).toMatch(/spec\.scope.*never deleted/s);
    expect(await putFailing(t, 'w', { objects: objects('Namespaced', 'b') })).toMatch(/kept.*never deleted/s);
    expect(deletionsOf(t)).toEqual(['plain']);
  }));

test('an object that is annotated by hand to be kept outlasts its primary', () =>
  withOperator(widgets([listed(undefined, { adopt: true })]), async (t) => {
    await t.apply(ConfigMap, 'adopted', { metadata: KEEP });
    const objects = [configMap('adopted'), configMap('later'), configMap('plain')];
    await put(t, 'w', { objects: [...objects, configMap('dropped')] });
    await t.stop();
    for (const name of ['later', 'dropped']) await t.patch(ConfigMap, name, { metadata: KEEP });
    await t.start();
    await put(t, 'w', { objects });
    for (const name of ['adopted', 'later', 'dropped']) expect([name, await ownersOf(t, name)]).toEqual([name, []]);
    await expectQuiet(t);
    await t.delete(Widget, 'w');
    await t.gone(ConfigMap, 'plain');
    expect(await configMapNames(t)).toEqual(['adopted', 'dropped', 'later']);
  }));

test('an object whose manifest no longer says keep goes with its primary again', () =>
  withOperator(widgets([listed()]), async (t) => {
    await put(t, 'w', { objects: [configMap('c', KEEP)] });
    await put(t, 'w', { objects: [configMap('c')] });
    expect(await ownersOf(t, 'c')).toHaveLength(1);
    await expectQuiet(t);
  }));

test("a message hides the values of a bundle's Secrets, and not those of its ConfigMaps", () => {
  const reconcile = () => Promise.reject(new Error('database.example.com refused hush-hush'));
  return withOperator(widgets([listed()], { reconcile }), async (t) => {
    const objects = [secret('s'), fixed('c', 'database.example.com')];
    expect(await putFailing(t, 'w', { objects })).toContain('database.example.com refused [redacted]');
  });
});
