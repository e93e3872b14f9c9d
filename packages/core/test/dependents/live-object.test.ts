import { describe, expect, test } from '@jest/globals';
import { Dependent } from 'kube-tender';
import { ConfigMap, Secret } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { createFrom, deletionsOf, login, logins, passwordOf, withReleases } from './past-support.js';
import { configMapNames, expectQuiet, extend, put, putFailing, single, Widget, widgets } from './support.js';

const inBoth = (t, other) => t.setNamespaces([t.namespace, other]);

describe.each([
  ['single', login],
  ['bulk', logins],
])('a generated password in a %s dependent', (_, make) => {
  const declared = (options = {}, object?) => Dependent(make(object), { name: 'login', ...options });

  test('is not taken from a copy, which stays and is reported once', () =>
    withOperator(widgets([declared()]), async (t) => {
      await put(t, 'w');
      const secret = await t.get(Secret, 'login');
      const { ownerReferences } = secret.metadata;
      await createFrom(t, Secret, { ...secret, data: { password: 'b3RoZXI=' } }, { name: 'saved', ownerReferences });
      await t.resync();
      await t.resync();
      expect(await passwordOf(t, 'login')).toBe(secret.data.password);
      expect(deletionsOf(t)).toEqual([]);
      expect(t.logs.filter(({ message }) => /saved is left alone/.test(message))).toHaveLength(1);
      await expectQuiet(t);
    }));

  test('is not taken from a copy in another namespace, even one that claims our field manager', () =>
    withOperator(widgets([declared({ keepOnDeletion: true })]), async (t) => {
      const namespace = await t.createNamespace();
      inBoth(t, namespace);
      await put(t, 'w');
      const { metadata, data } = await t.get(Secret, 'login');
      const { labels, annotations } = metadata;
      const copy = { metadata: { name: 'login', namespace, labels, annotations }, data: { password: 'b3RoZXI=' } };
      await t.client.apply(Secret, copy, { fieldManager: labels['kube-tender/operator'] });
      await t.resync();
      expect(await passwordOf(t, 'login')).toBe(data.password);
    }));

  test('outlasts a new primary that takes back the kept object, under a renamed dependent too', () =>
    withReleases([declared({ keepOnDeletion: true })], async (t, upgrade) => {
      await put(t, 'w');
      const password = await passwordOf(t, 'login');
      for (const name of ['login', 'renamed']) {
        await t.delete(Widget, 'w');
        await t.gone(Widget, 'w');
        await upgrade([declared({ name, keepOnDeletion: true })]);
        await put(t, 'w');
        expect(await passwordOf(t, 'login')).toBe(password);
      }
    }));

  test('outlasts renaming the dependent, and rolling that back', () =>
    withReleases([declared()], async (t, upgrade) => {
      await put(t, 'w');
      const password = await passwordOf(t, 'login');
      for (const name of ['renamed', 'login']) {
        await upgrade([declared({ name })]);
        expect(await passwordOf(t, 'login')).toBe(password);
      }
      expect(deletionsOf(t)).toEqual([]);
    }));

  test('comes back with a kept object when the spec is rolled back', () =>
    withOperator(widgets([declared({ keepOnDeletion: true })]), async (t) => {
      await put(t, 'w', { secret: 'first' });
      const password = await passwordOf(t, 'first');
      await put(t, 'w', { secret: 'second' });
      expect(await passwordOf(t, 'second')).not.toBe(password);
      await put(t, 'w', { secret: 'first' });
      expect(await passwordOf(t, 'first')).toBe(password);
    }));

  test('outlasts a restore that drops owner references, and the object can then be pruned', () =>
    withOperator(widgets([declared()]), async (t) => {
      await put(t, 'w');
      const secret = await t.get(Secret, 'login');
      await t.delete(Widget, 'w');
      await t.gone(Secret, 'login');
      await createFrom(t, Secret, secret);
      await put(t, 'w');
      expect(await passwordOf(t, 'login')).toBe(secret.data.password);
      await put(t, 'w', { secret: 'another' });
      expect(deletionsOf(t)).toEqual(['login']);
    }));

  test('outlasts a restore that keeps the reference to the old primary, if the operator is the first to see it', () =>
    withOperator(widgets([declared()]), async (t) => {
      await put(t, 'w');
      const secret = await t.get(Secret, 'login');
      await t.stop();
      await t.delete(Widget, 'w');
      await t.gone(Secret, 'login');
      // A second owner that exists keeps the garbage collector's DELETE away, though not its edit.
      const { apiVersion, kind, metadata } = await t.apply(ConfigMap, 'holder', {});
      const ownerReferences = [
        ...secret.metadata.ownerReferences,
        { apiVersion, kind, name: 'holder', uid: metadata.uid },
      ];
      await t.start();
      await createFrom(t, Secret, secret, { ownerReferences });
      const widget = await put(t, 'w');
      const restored = await t.get(Secret, 'login');
      expect(restored.data).toEqual(secret.data);
      expect(restored.metadata.ownerReferences.find(({ controller }) => controller).uid).toBe(widget.metadata.uid);
    }));

  test('outlasts restoring a kept object and its primary into another namespace', () =>
    withOperator(widgets([declared({ keepOnDeletion: true })]), async (t) => {
      const namespace = await t.createNamespace();
      inBoth(t, namespace);
      await put(t, 'w');
      const secret = await t.get(Secret, 'login');
      await createFrom(t, Secret, secret, { namespace });
      await put(t, { name: 'w', namespace });
      expect(await passwordOf(t, { name: 'login', namespace })).toBe(secret.data.password);
    }));

  test.each([
    ['stripped', { labels: null, annotations: null, ownerReferences: null }],
    ['garbled', { labels: { 'kube-tender/operator': 'x' }, annotations: { 'kube-tender/dependent': '{' } }],
    ['without field managers', { managedFields: [{}] }],
  ])('outlasts marks that are %s', (_marks, metadata) =>
    withOperator(widgets([declared()]), async (t) => {
      await put(t, 'w');
      const before = await t.get(Secret, 'login');
      await t.patch(Secret, 'login', { metadata });
      await t.resync();
      await t.reconciled(Widget, 'w');
      const after = await t.get(Secret, 'login');
      expect(after.data).toEqual(before.data);
      expect(after.metadata.annotations).toEqual(before.metadata.annotations);
      expect(after.metadata.labels).toEqual(before.metadata.labels);
    }),
  );

  test('outlasts two dependents swapping names', () =>
    withReleases([declared({ name: 'a' }, 'x'), declared({ name: 'b' }, 'y')], async (t, upgrade) => {
      await put(t, 'w');
      const passwords = [await passwordOf(t, 'x'), await passwordOf(t, 'y')];
      await upgrade([declared({ name: 'b' }, 'x'), declared({ name: 'a' }, 'y')]);
      await t.waitFor(Secret, 'x', ({ metadata }) => metadata.annotations['kube-tender/dependent'] === 'widget/b');
      await t.ready(Widget, 'w');
      expect([await passwordOf(t, 'x'), await passwordOf(t, 'y')]).toEqual(passwords);
      expect(deletionsOf(t)).toEqual([]);
    }));
});

test('dependents of two kinds can swap names', () => {
  const Config = single(ConfigMap, () => ({}));
  const both = (config, secret) => [Dependent(Config, { name: config }), Dependent(login(), { name: secret })];
  return withReleases(both('a', 'b'), async (t, upgrade) => {
    await put(t, 'w');
    const password = await passwordOf(t, 'login');
    await upgrade(both('b', 'a'));
    await t.ready(Widget, 'w');
    expect(await passwordOf(t, 'login')).toBe(password);
  });
});

test('a generated password outlasts recreate', () => {
  const { desired } = new (login())();
  const Immutable = extend(login(), {
    desired: (widget, context, live) => ({ ...desired(widget, context, live), type: widget.spec.type }),
  });
  return withOperator(widgets([Dependent(Immutable, { name: 'login', recreate: true })]), async (t) => {
    await put(t, 'w', { type: 'example.com/one' });
    const password = await passwordOf(t, 'login');
    await put(t, 'w', { type: 'example.com/two' });
    expect(await t.get(Secret, 'login')).toMatchObject({ type: 'example.com/two', data: { password } });
  });
});

test("a namesake's object in this namespace is not taken for a restored one", () => {
  const Placed = single(ConfigMap, ({ spec }) => ({ metadata: { namespace: spec.into } }));
  return withOperator(widgets([Dependent(Placed, { name: 'placed' })]), async (t) => {
    const namespace = await t.createNamespace();
    inBoth(t, namespace);
    await put(t, { name: 'w', namespace }, { into: t.namespace });
    expect(await putFailing(t, 'w')).toContain(`belongs to Widget ${namespace}/w`);
  });
});

test("a name that is made from the old object's still works", () => {
  const Versioned = single(ConfigMap, ({ spec }, _context, live) => {
    const version = Number(live?.data.version ?? 0) + (live?.data.text === spec.text ? 0 : 1);
    return { metadata: { name: `v${version}` }, data: { version: String(version), text: spec.text } };
  });
  return withOperator(widgets([Dependent(Versioned, { name: 'versioned' })]), async (t) => {
    for (const text of ['a', 'b', 'c']) await put(t, 'w', { text });
    await eventually(async () => expect(await configMapNames(t)).toEqual(['v3']));
  });
});

test("a copy does not hold up its primary's cleanup", () =>
  withOperator(widgets([Dependent(login(), { name: 'login' })], {}, { orderedCleanup: true }), async (t) => {
    await put(t, 'w');
    const secret = await t.get(Secret, 'login');
    await createFrom(t, Secret, secret, { name: 'saved', ownerReferences: secret.metadata.ownerReferences });
    await t.settled();
    await t.delete(Widget, 'w');
    await t.gone(Widget, 'w');
    expect(deletionsOf(t)).toEqual(['login']);
  }));
