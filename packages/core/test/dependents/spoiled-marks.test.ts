import { expect, test } from '@jest/globals';
import { Dependent } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { pools } from './shared-support.js';
import { mirror, put, widgets } from './support.js';

const MARK = 'kube-tender/dependent';

test('a shared object whose mark was garbled gets it back', () =>
  withOperator(widgets([Dependent(pools(), { name: 'pools' })]), async (t) => {
    await put(t, 'w', { gives: { pool: 'w' } });
    await t.patch(ConfigMap, 'pool', { metadata: { annotations: { [MARK]: 'garbled' } } }, 'editor');
    await t.waitFor(ConfigMap, 'pool', ({ metadata }) => expect(metadata.annotations[MARK]).toBe('*/pools'));
  }));

test('a restored createOnly object whose marks were stripped gets them back, and keeps its values', () =>
  withOperator(widgets([mirror(ConfigMap, { createOnly: true })]), async (t) => {
    await put(t, 'w', { object: { data: { a: 'first' } } });
    const { name, namespace, labels, annotations } = (await t.get(ConfigMap, 'w')).metadata;
    await t.stop();
    await t.delete(ConfigMap, 'w');
    await t.client.create(ConfigMap, { metadata: { name, namespace, labels, annotations }, data: { a: 'saved' } });
    await t.start();
    await t.settled();
    await t.patch(ConfigMap, 'w', { metadata: { labels: null, annotations: null } }, 'editor');
    const { data } = await t.waitFor(
      ConfigMap,
      'w',
      ({ metadata }) => metadata.annotations?.[MARK] === 'widget/object',
    );
    expect(data).toEqual({ a: 'saved' });
  }));
