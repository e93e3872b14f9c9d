// Versions with one schema need no webhook. versions-life.slow.test.ts has those that do.
import { expect, test } from '@jest/globals';
import { ControllerConfiguration, customResourceDefinition, defineResource, olderVersion, Operator } from 'kube-tender';
import { ConfigMap, CustomResourceDefinition } from 'kube-tender/kinds';
import { eventually, type OperatorTest, withOperator } from 'kube-tender/testing';
import { z } from 'zod';
import { breakingChanges, removalReminders } from '../src/crd-changes.js';
import { descriptionOf } from '../src/describe/description.js';
import { descriptionText } from '../src/describe/views.js';
import { inspect } from '../src/inspect.js';
import { migrateKind } from '../src/migrate/migration.js';
import { preview } from '../src/plan/preview.js';
import { folderWith, project, runsVault, tender } from './support.js';

function buildsOf(name: string) {
  const spec = z.object({ text: z.string().optional(), size: z.int().optional() });
  const common = { group: `${name}.migrate.cli.example.com`, kind: 'Note', spec } as const;
  const first = defineResource({ ...common, version: 'v1' });
  const next = (served: boolean) =>
    defineResource({ ...common, version: 'v2', olderVersions: [olderVersion(first, { served, deprecated: true })] });
  return { first, both: next(true), unserved: next(false), last: defineResource({ ...common, version: 'v2' }) };
}

function operatorOf(resource) {
  @ControllerConfiguration({ resource, permissions: [{ resource: ConfigMap, verbs: ['create'] }] })
  class NoteReconciler {
    reconcile() {}
  }
  return new Operator({ name: 'notes' }).register(NoteReconciler);
}

async function deploy(t: OperatorTest, type) {
  await t.client.apply(CustomResourceDefinition, customResourceDefinition(type));
  await eventually(() => t.list(type));
}

const migrate = (t: OperatorTest, type, onProgress = () => {}, client = t.client) =>
  migrateKind(client, type, { ownable: [ConfigMap], onProgress });

const planErrors = async (t: OperatorTest, type) => {
  const options = { env: { KUBECONFIG: t.proxy.kubeconfig }, cwd: folderWith(), timeout: 20_000 };
  return (await preview(operatorOf(type).definition, options)).errors;
};

const storedVersions = async (t: OperatorTest, { group }) =>
  (await t.get(CustomResourceDefinition, `notes.${group}`))?.status?.storedVersions;

/** Runs the scenario on a cluster where v1 has stored the Note "a", which owns the ConfigMap "a". */
const afterV1 = (first, scenario: (t: OperatorTest) => Promise<void>) =>
  withOperator(
    operatorOf(first),
    async (t) => {
      const { apiVersion, kind, metadata } = await t.apply(first, 'a', { spec: { text: 'one', size: 1 } });
      const ownerReferences = [{ apiVersion, kind, name: 'a', uid: metadata.uid }];
      await t.apply(ConfigMap, 'a', { metadata: { ownerReferences } });
      await scenario(t);
    },
    { start: false },
  );

test('plan refuses the removal of a version until it is migrated, and then managers keep their fields', () => {
  const { first, both, unserved, last } = buildsOf('steps');
  return afterV1(first, async (t) => {
    expect(await planErrors(t, both)).toEqual([]);
    await deploy(t, both);
    expect(await migrate(t, both)).toEqual({ failures: [], removable: [], stillServed: ['v1'] });
    expect(await storedVersions(t, last)).toEqual(['v1', 'v2']);
    expect(await planErrors(t, last)).toEqual([expect.stringMatching(/v1 .* still served.* served: false/)]);

    await deploy(t, unserved);
    expect(await planErrors(t, last)).toEqual([expect.stringMatching(/may be stored in it\. Run tender migrate/)]);
    expect(await migrate(t, unserved)).toEqual({ failures: [], removable: ['v1'], stillServed: [] });
    expect(await storedVersions(t, last)).toEqual(['v2']);
    expect(await planErrors(t, last)).toEqual([]);

    await deploy(t, last);
    expect((await t.apply(last, 'a', { spec: { text: 'two' } })).spec).toEqual({ text: 'two' });
    expect((await t.get(ConfigMap, 'a'))?.metadata.ownerReferences).toMatchObject([{ apiVersion: last.apiVersion }]);
    expect((await t.apply(ConfigMap, 'a', { data: {} })).metadata.ownerReferences).toBeUndefined();
  });
});

test('plan does not trust storedVersions that were trimmed by hand', () => {
  const { first, unserved, last } = buildsOf('by-hand');
  return afterV1(first, async (t) => {
    await deploy(t, unserved);
    const [crd, status] = [{ name: `notes.${last.group}` }, { storedVersions: ['v2'] }];
    await t.client.patch(CustomResourceDefinition, crd, { status }, { subresource: 'status' });
    expect(await planErrors(t, last)).toEqual([expect.stringContaining(`managedFields of Note ${t.namespace}/a`)]);
    await t.patch(last, 'a', { metadata: { managedFields: [{}] } });
    expect(await planErrors(t, last)).toEqual([expect.stringContaining(`reference of ConfigMap ${t.namespace}/a`)]);
    await migrate(t, unserved);
    expect(await planErrors(t, last)).toEqual([]);
  });
});

test('an edit or a deletion during the migration stands, and an object that fails keeps the version', () => {
  const { first, unserved } = buildsOf('races');
  return afterV1(first, async (t) => {
    for (const name of ['deleted', 'refused']) await t.apply(first, name, { spec: {} });
    await deploy(t, unserved);
    const racing = new Proxy(t.client, {
      get(client, method) {
        if (method !== 'patch') return client[method].bind(client);
        return async (type, key, patch, options) => {
          if (key.name === 'refused') throw new Error('denied by a policy');
          if (key.name === 'deleted') await t.delete(type, key);
          else if (type === unserved) await t.patch(type, key, { spec: { size: 2 } }, 'editor');
          return client.patch(type, key, patch, options);
        };
      },
    });
    const { failures, removable } = await migrate(t, unserved, undefined, racing);
    expect([failures, removable]).toEqual([[`Note ${t.namespace}/refused: denied by a policy`], []]);
    expect(await storedVersions(t, first)).toEqual(['v1', 'v2']);
    const [edited, ...others] = await t.list(unserved);
    expect(others.map(({ metadata }) => metadata.name)).toEqual(['refused']);
    expect(edited.spec).toEqual({ text: 'one', size: 2 });
    expect(edited.metadata.managedFields).toMatchObject([
      { manager: 'test', apiVersion: unserved.apiVersion },
      { manager: 'editor' },
    ]);
  });
});

test('an object that is deleted just before it is stored anew does not come back', () => {
  const { first, both } = buildsOf('deleted');
  return afterV1(first, async (t) => {
    await deploy(t, both);
    const racing = new Proxy(t.client, {
      get(client, method) {
        if (method !== 'apply') return client[method].bind(client);
        return (type, object, options) => t.delete(type, 'a').then(() => client.apply(type, object, options));
      },
    });
    expect((await migrate(t, both, undefined, racing)).failures).toEqual([]);
    expect(await t.list(both)).toEqual([]);
  });
});

test('migrate needs the build to be deployed, and a cluster that is named', async () => {
  const { first, both } = buildsOf('early');
  await afterV1(first, (t) => expect(migrate(t, both)).rejects.toThrow(/as v1, and this build as v2\. Deploy it/));
  const { code, stderr } = await tender(project(runsVault({ group: first.group })), ['migrate']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('name it with --context or --kubeconfig')]);
});

test('migrate writes nothing under a CRD that lacks the conversion, which would erase fields', () => {
  const { first } = buildsOf('unconverted');
  const renamed = defineResource({
    ...first.definition,
    version: 'v2',
    spec: z.object({ body: z.string().optional() }),
    olderVersions: [olderVersion(first, { up: ({ text }) => ({ body: text }), down: ({ body }) => ({ text: body }) })],
  });
  return afterV1(first, async (t) => {
    await deploy(t, renamed);
    const outcome = await migrate(t, renamed).catch(String);
    expect((await t.get(first, 'a'))?.spec).toEqual({ text: 'one', size: 1 });
    expect(outcome).toMatch(/has no conversion webhook.*tender generate/);
  });
});

test('generate lets a version go only once it is not served, and reminds of the migration', () => {
  const { first, both, unserved, last } = buildsOf('files');
  const [a, b, c, d] = [first, both, unserved, last].map(customResourceDefinition);
  expect([breakingChanges(a, b), breakingChanges(b, c), breakingChanges(c, d)]).toEqual([[], [], []]);
  expect(breakingChanges(b, d)).toEqual([expect.stringContaining('v1 is removed while it is served')]);
  expect([removalReminders(b, c), removalReminders(c, d)]).toEqual([[], [expect.stringContaining('tender migrate')]]);
});

test('describe shows the versions', async () => {
  const { both, unserved, last } = buildsOf('described');
  const text = async (type) =>
    descriptionText(descriptionOf(await inspect(operatorOf(type).definition, {}, folderWith())));
  expect(await text(both)).toContain('Versions: v2 (stored), v1 (deprecated)');
  expect(await text(unserved)).toContain('Versions: v2 (stored), v1 (not served)');
  expect(await text(last)).not.toContain('Versions');
});
