import { expect, test } from '@jest/globals';
import { Dependent } from 'kube-tender';
import { ConfigMap, Job, Namespace, Secret, StatefulSet } from 'kube-tender/kinds';
import { render } from 'kube-tender/testing';
import { bulk, configMap, mirror, readOnly, single, Widget, widgets } from '../dependents/support.js';

const names = Dependent(readOnly(ConfigMap, { references: () => [] }), { name: 'names', cache: 'metadata' });

test.each([
  [[mirror(StatefulSet, { restartOn: ['config'] }), configMap('config')], 'restartOn: "config" is declared after'],
  [[configMap('config'), mirror(StatefulSet, { restartOn: 'config' })], 'a list of earlier dependents'],
  [[configMap('config'), mirror(StatefulSet, { restartOn: ['config'], createOnly: true })], 'must update its object'],
  [[names, mirror(StatefulSet, { restartOn: ['names'] })], 'caches only metadata'],
  [[mirror(StatefulSet, { recreate: { keepPods: true } })], 'true, false or { keepChildren: true }'],
  [[mirror(Secret, { recreate: { keepChildren: true } })], 'namespaced kinds other than Secret'],
  [[mirror(Namespace, { recreate: { keepChildren: true } })], 'namespaced kinds other than Secret'],
  [[mirror(Job, { recreate: { keepChildren: true } })], 'cannot adopt the Pods'],
  [[mirror(Job, { once: true, recreate: true })], 'recreate has no effect'],
  [[mirror(Job, { once: 'yes' })], 'true, or a function of the primary'],
  [
    [
      Dependent(
        bulk(Job, () => []),
        { once: true },
      ),
    ],
    /once.*BulkDependent/,
  ],
])('mistake %# stops startup', async (dependents, message) => {
  await expect(render(widgets(dependents), Widget, 'w', { spec: { object: {} } })).rejects.toThrow(message);
});

test('under render, a given Job holds back what depends on it until it is complete', async () => {
  const Setup = single(Job, () => ({}));
  const operator = widgets([
    Dependent(Setup, { name: 'setup', once: true }),
    configMap('after', { dependsOn: [Setup] }),
  ]);
  const orderWith = async (given?) => (await render(operator, Widget, 'w', { spec: {} }, { given })).order;
  const complete = { status: { conditions: [{ type: 'Complete', status: 'True' }] } };
  expect(await orderWith()).toEqual(['setup', 'after']);
  expect(await orderWith((give) => give(Setup, { status: { active: 1 } }))).toEqual(['setup']);
  expect(await orderWith((give) => give(Setup, complete))).toEqual(['setup', 'after']);
});
