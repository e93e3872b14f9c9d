import { expect, test } from '@jest/globals';
import { ConfigMap, Deployment, Secret } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { containerOf, deployment, expectQuiet, mirror, put, widgets } from '../dependents/support.js';
import { createAs, restore } from './support.js';

const env = (...names) => names.map((name) => ({ name, value: name }));
const stored = (t, kind) => t.client.get(kind, { namespace: t.namespace, name: 'w' });

test('after adoption, what desired drops goes, and what it never named stays', () =>
  withOperator(widgets([mirror(Deployment, { adopt: true })]), async (t) => {
    const first = { env: env('A', 'B'), ports: [{ containerPort: 80 }], readinessProbe: { httpGet: { port: 80 } } };
    await createAs(t, 'earlier', Deployment, deployment({ ...first, workingDir: '/theirs' }, { replicas: 5 }));
    await put(t, 'w', { object: deployment(first) });
    await put(t, 'w', { object: deployment({ env: env('A'), readinessProbe: { exec: { command: ['true'] } } }) });
    let live = await t.get(Deployment, 'w');
    expect(containerOf(live)).toMatchObject({ env: env('A'), workingDir: '/theirs' });
    expect([containerOf(live).ports, containerOf(live).readinessProbe.httpGet]).toEqual([undefined, undefined]);
    await put(t, 'w', { object: deployment() });
    live = await t.get(Deployment, 'w');
    expect([containerOf(live).env, containerOf(live).readinessProbe, live.spec.replicas]).toEqual([
      undefined,
      undefined,
      5,
    ]);
    await expectQuiet(t);
  }));

test('an earlier manager that applied loses the fields too', () =>
  withOperator(widgets([mirror(ConfigMap, { adopt: true })]), async (t) => {
    const object = { metadata: { name: 'w', namespace: t.namespace }, data: { a: '1', b: '2', theirs: '3' } };
    await t.client.apply(ConfigMap, object, { fieldManager: 'earlier' });
    await put(t, 'w', { object: { data: { a: '1', b: '2' } } });
    await put(t, 'w', { object: { data: { a: '1' } } });
    expect((await t.get(ConfigMap, 'w')).data).toEqual({ a: '1', theirs: '3' });
  }));

test('an object that the first release adopted needs no write, and loses what desired drops', () =>
  withOperator(widgets([mirror(ConfigMap, { adopt: true })]), async (t) => {
    await put(t, 'w', { object: { data: { a: '1', b: '2' } } });
    const { managedFields } = (await stored(t, ConfigMap)).metadata;
    const fieldsV1 = { 'f:data': { '.': {}, 'f:a': {}, 'f:b': {} } };
    const earlier = { ...managedFields[0], manager: 'earlier', operation: 'Update', fieldsV1 };
    await t.patch(ConfigMap, 'w', { metadata: { managedFields: [...managedFields, earlier] } });
    await expectQuiet(t);
    await put(t, 'w', { object: { data: { a: '1' } } });
    expect((await t.get(ConfigMap, 'w')).data).toEqual({ a: '1' });
  }));

test.each([
  ['ConfigMap', ConfigMap],
  ['Secret', Secret],
])('a restored %s loses the key that desired drops', (_, kind) =>
  withOperator(widgets([mirror(kind)]), async (t) => {
    await put(t, 'w', { object: { data: { a: 'MQ==', b: 'Mg==' } } });
    await restore(t, kind);
    await put(t, 'w', { object: { data: { a: 'MQ==' } } });
    expect((await t.get(kind, 'w')).data).toEqual({ a: 'MQ==' });
    await expectQuiet(t);
  }),
);

test.each([
  ['createOnly', { createOnly: true }, {}, true],
  ['a matcher that always matches', {}, { matches: () => true }, true],
  ['that matcher, and with no owner references', {}, { matches: () => true }, false],
])('under %s, a restored object keeps its values and can be pruned again', (_, options, members, keepsOwners) =>
  withOperator(widgets([mirror(ConfigMap, options, members)]), async (t) => {
    await put(t, 'w', { object: { data: { a: 'first' } } });
    await restore(t, ConfigMap, { data: { a: 'saved' } }, keepsOwners);
    await expectQuiet(t);
    expect((await t.get(ConfigMap, 'w')).data).toEqual({ a: 'saved' });
    await put(t, 'w', { object: { metadata: { name: 'next' } } });
    await t.gone(ConfigMap, 'w');
  }),
);
