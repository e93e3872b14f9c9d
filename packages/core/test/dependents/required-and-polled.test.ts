import { expect, test } from '@jest/globals';
import { Dependent, SharedDependent } from 'kube-tender';
import { ConfigMap, Secret } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { extend, hasData, put, readOnly, readyOf, single, Widget, widgets } from './support.js';

test('a required dependent names what is missing, and its readers wait with their objects untouched', () => {
  const Inputs = readOnly(Secret, { references: ({ spec }) => spec.inputs });
  const Count = single(ConfigMap, (_, context) => ({ data: { count: String(context.get(Inputs).length) } }));
  const operator = widgets([
    Dependent(Inputs, { name: 'inputs', required: true }),
    Dependent(Count, { name: 'count' }),
  ]);
  return withOperator(operator, async (t) => {
    const { namespace } = t;
    await t.apply(Secret, 'a', {});
    await t.settled();
    expect(readyOf(await put(t, 'w', { inputs: ['a', 'b', 'x/y', { selector: 'team=web' }] })).message).toBe(
      `Waiting for inputs (missing: Secret ${namespace}/b, Secret "x/y", Secret with labels "team=web" in ${namespace}), count (it reads inputs)`,
    );
    await put(t, 'w', { inputs: ['a', 'b', { selector: 'team=web' }] });
    expect(await t.get(ConfigMap, 'w')).toBeUndefined();
    await t.apply(Secret, 'b', { metadata: { labels: { team: 'web' } } });
    await t.ready(Widget, 'w');

    await t.delete(Secret, 'a');
    await t.waitFor(Widget, 'w', (widget) => expect(readyOf(widget).message).toContain(`Secret ${namespace}/a)`));
    expect((await t.get(ConfigMap, 'w')).data).toEqual({ count: '2' });
  });
});

test('a shared dependent follows its outside source by polling, and keeps its parts while that fails', () => {
  const source = { parts: { alice: new Set(['read']) }, calls: 0 };
  const Users = extend(SharedDependent, {
    resource: ConfigMap,
    contribute: () => (source.calls++, source.parts ?? Promise.reject(new Error('the directory is down'))),
    merge: ([part]) => ({ data: { may: [...part].join() } }),
  });
  const operator = widgets([Dependent(Users, { name: 'users', poll: 50 })], {}, { retry: { maxAttempts: 1 } });
  return withOperator(operator, async (t) => {
    await put(t, 'w');
    await t.settled();
    t.proxy.requests = [];
    const { calls } = source;
    await eventually(() => expect(source.calls).toBeGreaterThan(calls + 3));
    expect(t.proxy.requests).toEqual([]);

    source.parts = { alice: new Set(['write']) };
    await t.waitFor(ConfigMap, 'alice', hasData({ may: 'write' }));
    source.parts = undefined;
    expect(await t.failed(Widget, 'w')).toContain('the directory is down');
    expect((await t.get(ConfigMap, 'alice')).data).toEqual({ may: 'write' });
    source.parts = { bob: new Set(['read']) };
    await t.waitFor(ConfigMap, 'bob', hasData({ may: 'read' }));
    await t.gone(ConfigMap, 'alice');
  });
});
