import { expect, test } from '@jest/globals';
import { Dependent } from 'kube-tender';
import { ConfigMap, Deployment, Secret } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { login } from '../dependents/past-support.js';
import { restore } from '../dependents/restore.js';
import {
  configMap,
  deployment,
  expectQuiet,
  mirror,
  put,
  putFailing,
  readOnly,
  single,
  Widget,
  widgets,
} from '../dependents/support.js';

const server = (restartOn, options = {}) =>
  Dependent(
    single(Deployment, ({ spec }) => deployment({}, { replicas: spec.replicas })),
    { name: 'server', restartOn, ...options },
  );
const both = (options = {}) =>
  widgets([configMap('config'), Dependent(login(), { name: 'login' }), server(['config', 'login'])], {}, options);
const theirs = () =>
  widgets([Dependent(readOnly(Secret, { references: () => ['tls'] }), { name: 'tls' }), server(['tls'])]);

async function contentOf(t) {
  await t.settled();
  return (await t.get(Deployment, 'w')).spec.template.metadata.annotations['kube-tender/content'];
}

test.each([false, true])('the template changes with the content, and with nothing else (parallel: %s)', (parallel) =>
  withOperator(both({ parallel }), async (t) => {
    await put(t, 'w', { data: { a: '1' } });
    const first = await contentOf(t);
    expect((await t.get(Deployment, 'w')).metadata.generation).toBe(1);
    await t.patch(ConfigMap, 'w-config', { metadata: { labels: { seen: 'yes' } } });
    await t.patch(Secret, 'login', { metadata: { annotations: { 'kube-tender/restart-key': null } } });
    await put(t, 'w', { data: { a: '1' }, replicas: 2 });
    expect(await contentOf(t)).toBe(first);

    await put(t, 'w', { data: { a: '2' } });
    const second = await contentOf(t);
    await t.stop();
    await t.patch(Secret, 'login', { stringData: { password: 'changed' } });
    await t.start();
    expect(new Set([first, second, await contentOf(t)]).size).toBe(3);
    await expectQuiet(t);
  }),
);

test("another party's Secret restarts the Pods when it comes, changes or goes, and is not written", () =>
  withOperator(theirs(), async (t) => {
    await put(t, 'w');
    const seen = [await contentOf(t)];
    for (const key of ['one', 'two']) {
      await t.apply(Secret, 'tls', { stringData: { key } });
      seen.push(await contentOf(t));
    }
    expect(new Set(seen).size).toBe(3);
    await t.delete(Secret, 'tls');
    expect(await contentOf(t)).toBe(seen[0]);
    expect(t.proxy.find({ resource: 'secrets', write: true })).toEqual([]);
  }));

test('a workload shows nothing that follows from the data of a Secret alone', () =>
  withOperator(theirs(), async (t) => {
    const marksFor = async (key) => {
      await t.apply(Secret, 'tls', { stringData: { key } });
      await put(t, 'w');
      const content = await contentOf(t);
      const { seen } = JSON.parse((await t.get(Deployment, 'w')).metadata.annotations['kube-tender/secrets-seen']);
      await t.delete(Widget, 'w');
      await t.gone(Deployment, 'w');
      await t.delete(Secret, 'tls');
      return { content, digest: seen[0].split(':')[1] };
    };
    const [first, same, other] = [await marksFor('1234'), await marksFor('1234'), await marksFor('5678')];
    expect(same.digest).not.toBe(first.digest);
    expect(other.content).toBe(first.content);
  }));

test('a failing source holds back a new workload, and restarts no existing one', () =>
  withOperator(both(), async (t) => {
    await putFailing(t, 'w', { fail: ['config'] });
    expect(await t.get(Deployment, 'w')).toBeUndefined();
    await put(t, 'w', { data: { a: '1' } });
    const before = await contentOf(t);
    await putFailing(t, 'w', { data: { a: '2' }, fail: ['config'], replicas: 3 });
    expect((await t.get(Deployment, 'w')).spec).toMatchObject({
      replicas: 3,
      template: { metadata: { annotations: { 'kube-tender/content': before } } },
    });
  }));

test.each([
  ['our Secret', both, [[Secret, 'login']]],
  [
    'everything',
    both,
    [
      [Widget, 'w'],
      [ConfigMap, 'w-config'],
      [Secret, 'login'],
      [Deployment, 'w'],
    ],
  ],
  [
    "everything, with another party's Secret",
    theirs,
    [
      [Widget, 'w'],
      [Secret, 'tls'],
      [Deployment, 'w'],
    ],
  ],
])('a restore of %s restarts nothing, and a later change does', (_, operator, objects) =>
  withOperator(operator(), async (t) => {
    await t.apply(Secret, 'tls', { stringData: { password: 'first' } });
    await put(t, 'w');
    const [, secret] = objects.find(([kind]) => kind === Secret);
    await t.patch(Secret, secret, { stringData: { password: 'second' } });
    const before = await contentOf(t);
    await t.stop();
    const saved = await Promise.all(objects.map(([kind, name]) => t.get(kind, name)));
    for (const [kind, name] of objects.toReversed()) await t.delete(kind, name);
    for (const [index, [kind]] of objects.entries()) await restore(t, kind, saved[index]);
    await t.start();
    expect(await contentOf(t)).toBe(before);
    await t.patch(Secret, secret, { stringData: { password: 'third' } });
    expect(await contentOf(t)).not.toBe(before);
  }),
);

test.each([null, 'garbled', '{"primary":"a","seen":[],"revision":1e99}'])('the record %s restarts nothing', (record) =>
  withOperator(both(), async (t) => {
    await put(t, 'w');
    await t.patch(Secret, 'login', { stringData: { password: 'second' } });
    const before = await contentOf(t);
    await t.patch(Deployment, 'w', { metadata: { annotations: { 'kube-tender/secrets-seen': record } } });
    expect(await contentOf(t)).toBe(before);
  }),
);

test('an object with no Pod template is named', () =>
  withOperator(widgets([configMap('config'), mirror(ConfigMap, { restartOn: ['config'] })]), async (t) => {
    expect(await putFailing(t, 'w', { object: {} })).toContain('restartOn needs a Pod template, and w has none');
  }));
