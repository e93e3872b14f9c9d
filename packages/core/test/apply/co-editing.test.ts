import { describe, expect, test } from '@jest/globals';
import { Dependent, keep } from 'kube-tender';
import { ConfigMap, Deployment, Event, Ingress, Secret } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { randomUUID } from 'node:crypto';
import {
  bulk,
  containerOf,
  dependentWrites,
  deployment,
  expectQuiet,
  hasData,
  mirror,
  put,
  putFailing,
  single,
  Widget,
  widgets,
} from '../dependents/support.js';

describe('keep.items', () => {
  const backend = { service: { name: 'w', port: { number: 80 } } };
  const routes = (...paths) => ({
    spec: { rules: [{ http: { paths: paths.map((path) => ({ path, pathType: 'Prefix', backend })) } }] },
  });
  const pathsOf = (ingress) => ingress.spec?.rules?.[0]?.http?.paths;
  const hasPaths =
    (...paths) =>
    (live) =>
      expect(pathsOf(live).map(({ path }) => path)).toEqual(paths);
  const operator = widgets([mirror(Ingress, { keep: [keep.items(pathsOf, ({ path }) => path.startsWith('/acme'))] })]);

  test('their item costs no write, survives our change in its place, and stays away once removed', () =>
    withOperator(operator, async (t) => {
      await put(t, 'w', { object: routes('/a', '/b') });
      t.proxy.requests = [];
      await t.patch(Ingress, 'w', routes('/a', '/acme', '/b'), 'solver');
      await t.settled();
      expect(dependentWrites(t)).toEqual([]);

      await put(t, 'w', { object: routes('/c', '/b') });
      await t.waitFor(Ingress, 'w', hasPaths('/c', '/acme', '/b'));
      await expectQuiet(t);
      await t.patch(Ingress, 'w', routes('/c', '/b'), 'solver');
      await t.settled();
      expect(dependentWrites(t)).toEqual([]);
    }));

  test('their item keeps its neighbours when a foreign item in front of it is removed', () =>
    withOperator(operator, async (t) => {
      await put(t, 'w', { object: routes('/a', '/b') });
      await t.patch(Ingress, 'w', routes('/foreign', '/acme-1', '/a', '/acme-2', '/b'), 'solver');
      await t.waitFor(Ingress, 'w', hasPaths('/acme-1', '/a', '/acme-2', '/b'));
      await expectQuiet(t);
    }));

  test('their item in a keyed list stays theirs alone, so that they can remove it', () => {
    const rule = keep.items(
      (live) => live.spec?.template.spec?.containers,
      ({ name }) => name === 'sidecar',
    );
    return withOperator(widgets([mirror(Deployment, { keep: [rule] })]), async (t) => {
      const inject = (spec) => t.client.apply(Deployment, { metadata: { name: 'w', namespace: t.namespace }, spec });
      const images = async () => (await t.get(Deployment, 'w')).spec.template.spec.containers.map(({ image }) => image);
      await put(t, 'w', { object: deployment({ image: 'one' }) });
      await inject({ template: { spec: { containers: [{ name: 'sidecar', image: 'theirs' }] } } });
      await put(t, 'w', { object: deployment({ image: 'two' }) });
      expect(await images()).toEqual(['two', 'theirs']);
      await expectQuiet(t);
      await inject({});
      await t.settled();
      expect(await images()).toEqual(['two']);
    });
  });

  test('an item that lands during our write is not lost', () =>
    withOperator(operator, async (t) => {
      await put(t, 'w', { object: routes('/a') });
      t.proxy.requests = [];
      const release = t.proxy.hold({ resource: 'ingresses', write: true });
      await t.apply(Widget, 'w', { spec: { object: routes('/b') } });
      await eventually(() => expect(dependentWrites(t)).toHaveLength(1));
      await t.patch(Ingress, 'w', routes('/acme', '/a'), 'solver');
      release();
      await t.waitFor(Ingress, 'w', hasPaths('/acme', '/b'));
    }));
});

describe('keep.field', () => {
  test('replicas set through /scale survive an image change, and are never sent at another value', () =>
    withOperator(widgets([mirror(Deployment, { keep: [keep.field((live) => live.spec?.replicas)] })]), async (t) => {
      await put(t, 'w', { object: deployment({ image: 'one' }, { replicas: 2 }) });
      await put(t, 'w', { object: deployment({ image: 'two' }, { replicas: 3 }) });
      expect((await t.get(Deployment, 'w')).spec.replicas).toBe(2);

      // The operator has not heard of the scaling when it next writes.
      t.proxy.pauseWatches({ resource: 'deployments' });
      const scale = { subresource: 'scale', fieldManager: 'autoscaler' };
      await t.client.patch(Deployment, { name: 'w', namespace: t.namespace }, { spec: { replicas: 7 } }, scale);
      t.proxy.requests = [];
      await put(t, 'w', { object: deployment({ image: 'three' }, { replicas: 3 }) });
      t.proxy.resumeWatches();

      const live = await t.get(Deployment, 'w');
      expect([live.spec.replicas, containerOf(live).image]).toEqual([7, 'three']);
      const accepted = t.proxy.find({ resource: 'deployments', write: true }).filter(({ status }) => status === 200);
      expect(accepted.map(({ body }) => JSON.parse(body).spec.replicas)).toEqual([undefined]);
      await expectQuiet(t);
    }));

  test('a generated password is made once, and again if it is removed', () => {
    const Login = single(Secret, ({ spec }) => ({ stringData: { user: spec.user, password: randomUUID() } }));
    const rules = [keep.field((secret) => secret.stringData?.password)];
    return withOperator(widgets([Dependent(Login, { keep: rules })]), async (t) => {
      await put(t, 'w', { user: 'ann' });
      const { password } = (await t.get(Secret, 'w')).data;
      await expectQuiet(t);
      await put(t, 'w', { user: 'bob' });
      expect((await t.get(Secret, 'w')).data).toEqual({ user: btoa('bob'), password });
      await t.patch(Secret, 'w', { data: { password: null } }, 'admin');
      await t.waitFor(Secret, 'w', ({ data }) => data.password !== undefined && data.password !== password);
    });
  });

  test('a selector that computes its value is refused', () =>
    withOperator(widgets([mirror(ConfigMap, { keep: [keep.field(({ data }) => `${data?.a}!`)] })]), async (t) => {
      expect(await putFailing(t, 'w', { object: { data: { a: '1' } } })).toMatch(/must select a field/);
    }));
});

test('desired can read the live object', () => {
  const Token = single(ConfigMap, (_widget, _context, live) => ({ data: { token: live?.data.token ?? randomUUID() } }));
  return withOperator(widgets([Dependent(Token)]), async (t) => {
    await put(t, 'w');
    await expectQuiet(t);
  });
});

describe('matchers', () => {
  test('a matcher class decides, and may ask the default', () => {
    class UnlessFrozen {
      matches(actual, _desired, byDefault) {
        return actual.metadata.labels.frozen === 'yes' || byDefault();
      }
    }
    return withOperator(widgets([mirror(ConfigMap, { matcher: UnlessFrozen })]), async (t) => {
      await put(t, 'w', { object: { data: { a: '1' } } });
      await t.patch(ConfigMap, 'w', { metadata: { labels: { frozen: 'yes' } }, data: { a: 'edited' } }, 'editor');
      await expectQuiet(t);
      await t.patch(ConfigMap, 'w', { metadata: { labels: { frozen: null } } }, 'editor');
      await t.waitFor(ConfigMap, 'w', hasData({ a: '1' }));
    });
  });

  const isCurrent = (actual, { spec }) => actual.data.version === spec.version;

  test('isCurrent spares an expensive desired', () => {
    const rendered = [];
    const desired = ({ spec }) => (rendered.push(spec.version), { data: { version: spec.version } });
    return withOperator(widgets([Dependent(single(ConfigMap, desired, { isCurrent }))]), async (t) => {
      await put(t, 'w', { version: '1' });
      await expectQuiet(t);
      await put(t, 'w', { version: '2' });
      await t.waitFor(ConfigMap, 'w', hasData({ version: '2' }));
      expect(rendered).toEqual(['1', '2']);
    });
  });

  test('isCurrent spares the write of a bulk item', () => {
    const desired = ({ spec }) =>
      spec.names.map((name) => ({ metadata: { name }, data: { version: spec.version, salt: randomUUID() } }));
    return withOperator(widgets([Dependent(bulk(ConfigMap, desired, { isCurrent }))]), async (t) => {
      await put(t, 'w', { version: '1', names: ['a'] });
      await put(t, 'w', { version: '1', names: ['a', 'b'] });
      expect(dependentWrites(t)).toEqual(['PATCH a', 'PATCH b']);
    });
  });

  test('dry-run asks the server, and finds a change that managedFields hides', () =>
    withOperator(widgets([mirror(Deployment, { matcher: 'dry-run' })]), async (t) => {
      await put(t, 'w', { object: deployment({ resources: { limits: { cpu: '1000m' } } }) });
      await expectQuiet(t);
      expect(t.proxy.find(({ query }) => query.has('dryRun'))).toHaveLength(2);

      // As a mutating webhook's change would, this one leaves the field ours.
      const { metadata, spec } = await t.get(Deployment, 'w');
      await t.stop();
      spec.template.spec.containers[0].image = 'mutated';
      await t.patch(Deployment, 'w', { spec }, 'editor');
      await t.patch(Deployment, 'w', { metadata: { managedFields: metadata.managedFields } }, 'editor');
      await t.start();
      await t.waitFor(Deployment, 'w', (live) => containerOf(live).image === 'one');
    }));
});

describe('fights', () => {
  const fight = async (t, meddle) => {
    await put(t, 'w', { object: { data: { a: 'ours' } } });
    return eventually(async () => {
      await meddle();
      await t.settled();
      const warning = (await t.list(Event)).find(({ reason }) => reason === 'Fight');
      expect(warning?.type).toBe('Warning');
      return warning.message;
    });
  };

  test('repairs slow down, and a Warning names the field, the manager and the rule', () =>
    withOperator(widgets([mirror(ConfigMap)]), async (t) => {
      const message = await fight(t, () => t.patch(ConfigMap, 'w', { data: { a: 'theirs' } }, 'rival'));
      expect(message).toContain('"rival" keeps changing data.a');
      expect(message).toContain('keep.field((object) => object.data?.a)');
      await t.waitFor(ConfigMap, 'w', hasData({ a: 'ours' }));
      await t.ready(Widget, 'w');
    }));

  test('so do repairs of an object that keeps being deleted', () =>
    withOperator(widgets([mirror(ConfigMap)]), async (t) => {
      expect(await fight(t, () => t.delete(ConfigMap, 'w'))).toContain('keeps deleting ConfigMap');
      await t.waitFor(ConfigMap, 'w');
    }));
});
