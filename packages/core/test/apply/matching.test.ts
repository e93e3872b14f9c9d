import { describe, expect, test } from '@jest/globals';
import {
  ConfigMap,
  Deployment,
  NetworkPolicy,
  Pod,
  Secret,
  Service,
  ServiceAccount,
  StatefulSet,
} from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import {
  containerOf,
  dependentWrites,
  deployment,
  expectQuiet,
  hasData,
  mirror,
  put,
  widgets,
} from '../dependents/support.js';

const base64 = (text) => Buffer.from(text).toString('base64');
const env = (...names) => names.map((name) => ({ name, value: name }));
const podName = { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } };
const claim = {
  metadata: { name: 'data' },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1024Mi' } } },
};
const from = [{ podSelector: { matchLabels: { role: 'client' } } }];

describe('quiet with', () => {
  test.each([
    [
      'cpu 1000m',
      Deployment,
      deployment({ resources: { limits: { cpu: '1000m' } } }),
      (live) => expect(containerOf(live).resources.limits.cpu).toBe('1'),
    ],
    [
      'a claim template and a defaulted fieldRef',
      StatefulSet,
      deployment({ env: [podName] }, { serviceName: 'w', volumeClaimTemplates: [claim] }),
      (live) => expect(containerOf(live).env[0].valueFrom.fieldRef.apiVersion).toBe('v1'),
    ],
    ['stringData', Secret, { stringData: { pin: '123456', blank: '' } }, hasData({ pin: base64('123456'), blank: '' })],
    ['a Secret with nothing in it', Secret, { stringData: {} }, hasData(undefined)],
    [
      'an empty env value, list and map',
      Deployment,
      deployment({
        env: [{ name: 'A', value: '' }],
        args: [],
        ports: [],
        resources: { limits: {} },
        securityContext: {},
      }),
      (live) => expect(containerOf(live).env).toEqual([{ name: 'A' }]),
    ],
    ['empty data and labels', ConfigMap, { metadata: { labels: {} }, data: {} }, hasData(undefined)],
    [
      'tolerations that the server adds',
      Pod,
      { spec: { containers: [{ name: 'main', image: 'one' }], tolerations: [{ key: 'ours', operator: 'Exists' }] } },
      (live) => expect(live.spec.tolerations.length).toBeGreaterThan(1),
    ],
    [
      'a NetworkPolicy, whose from survives',
      NetworkPolicy,
      { spec: { podSelector: {}, ingress: [{ from, ports: [{ port: 80 }] }] } },
      (live) => expect(live.spec.ingress[0].from).toEqual(from),
    ],
    [
      'a port with a defaulted protocol',
      Service,
      { spec: { clusterIP: 'None', ports: [{ port: 80 }] } },
      (live) => expect(live.spec.ports[0].protocol).toBe('TCP'),
    ],
  ])('%s', (_, kind, object, check) =>
    withOperator(widgets([mirror(kind)]), async (t) => {
      if (kind === Pod) await t.apply(ServiceAccount, 'default');
      await put(t, 'w', { object });
      check(await t.get(kind, 'w'));
      await expectQuiet(t);
    }),
  );
});

describe('still a change', () => {
  test('reordered args or env, and a value set to "" or 0', () =>
    withOperator(widgets([mirror(Deployment)]), async (t) => {
      const liveAfter = async (container, spec = { replicas: 2 }) => {
        await put(t, 'w', { object: deployment(container, spec) });
        return t.get(Deployment, 'w');
      };
      await liveAfter({ args: ['a', 'b'], env: env('A', 'B') });
      expect(containerOf(await liveAfter({ args: ['b', 'a'], env: env('A', 'B') })).args).toEqual(['b', 'a']);
      expect(containerOf(await liveAfter({ args: ['b', 'a'], env: env('B', 'A') })).env).toEqual(env('B', 'A'));
      const blank = { env: [{ name: 'B', value: '' }] };
      expect(containerOf(await liveAfter(blank)).env).toEqual([{ name: 'B' }]);
      expect((await liveAfter(blank, { replicas: 0 })).spec.replicas).toBe(0);
      await expectQuiet(t);
    }));

  test.each([
    ['env in another order', { env: env('B', 'A') }],
    ['args in another order', { args: ['b', 'a'] }],
    ['an emptied value', { env: [{ name: 'A', value: '' }, ...env('B')] }],
    ['a removed list', { args: undefined }],
  ])('%s, by someone else', (_, edit) =>
    withOperator(widgets([mirror(Deployment)]), async (t) => {
      const ours = { args: ['a', 'b'], env: env('A', 'B') };
      await put(t, 'w', { object: deployment(ours) });
      await t.patch(Deployment, 'w', deployment({ ...ours, ...edit }), 'editor');
      await t.waitFor(Deployment, 'w', (live) => expect(containerOf(live)).toMatchObject(ours));
      await expectQuiet(t);
    }),
  );

  test.each([
    ['ConfigMap', ConfigMap, 'data', String],
    ['Secret', Secret, 'stringData', base64],
  ])('a key dropped from a %s, also while the operator is down', (_, kind, field, stored) =>
    withOperator(widgets([mirror(kind)]), async (t) => {
      await put(t, 'w', { object: { [field]: { a: '1', b: '2', c: '3' } } });
      await put(t, 'w', { object: { [field]: { a: '1', b: '2' } } });
      expect((await t.get(kind, 'w')).data).toEqual({ a: stored('1'), b: stored('2') });

      await t.stop();
      const dropped = put(t, 'w', { object: { [field]: { a: '1' } } });
      await t.start();
      await dropped;
      expect((await t.get(kind, 'w')).data).toEqual({ a: stored('1') });

      await put(t, 'w', { object: { metadata: { name: 'w' } } });
      expect((await t.get(kind, 'w')).data).toBeUndefined();
      await expectQuiet(t);
    }),
  );
});

test("a changed or deleted object is repaired, and others' keys stay", () =>
  withOperator(widgets([mirror(ConfigMap)]), async (t) => {
    await put(t, 'w', { object: { data: { ours: '1' } } });
    t.proxy.requests = [];
    await t.patch(ConfigMap, 'w', { metadata: { labels: { team: 'a' } }, data: { theirs: '2' } }, 'editor');
    await t.settled();
    expect(dependentWrites(t)).toEqual([]);

    await t.patch(ConfigMap, 'w', { data: { ours: 'edited' } }, 'editor');
    await t.waitFor(ConfigMap, 'w', hasData({ ours: '1', theirs: '2' }));
    await t.delete(ConfigMap, 'w');
    await t.waitFor(ConfigMap, 'w', hasData({ ours: '1' }));
  }));

test.each(['labels', 'annotations', 'ownerReferences'])('stripped %s are restored', (field) =>
  withOperator(widgets([mirror(ConfigMap)]), async (t) => {
    await put(t, 'w', { object: { data: { a: '1' } } });
    const before = (await t.get(ConfigMap, 'w')).metadata;
    await t.patch(ConfigMap, 'w', { metadata: { [field]: null } }, 'editor');
    await t.waitFor(ConfigMap, 'w', ({ metadata }) =>
      expect(metadata).toMatchObject({ uid: before.uid, [field]: before[field] }),
    );
    await expectQuiet(t);
  }),
);
