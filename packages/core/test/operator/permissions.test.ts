import { expect, test } from '@jest/globals';
import {
  ControllerConfiguration,
  defineResource,
  Dependent,
  ExternalDependent,
  KubernetesDependent,
  Operator,
  ReadOnlyDependent,
  SharedDependent,
} from 'kube-tender';
import { ClusterRole, ConfigMap, Deployment, Node, Role, Secret } from 'kube-tender/kinds';
import { z } from 'zod';
import { assemble } from '../../src/operator/assembly.js';
import { requiredPermissions } from '../../src/operator/permissions.js';

// That the rules are enough, and each is needed, is shown on a real server by assertRunsUnderRbac.

const App = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'App',
  spec: z.object({}),
  status: z.object({}),
});
const WRITE = 'get list watch create patch delete';

function dependent(Base, resource, more = {}) {
  class Part extends Base {
    resource = resource;
  }
  const names = ['desired', 'references', 'contribute', 'merge', 'fetch', 'apply', 'delete'];
  Object.assign(Part.prototype, Object.fromEntries(names.map((name) => [name, () => ({})])), more);
  return Part;
}
const owned = (resource, options = {}) => [dependent(KubernetesDependent, resource), options];

async function grantsOf({ dependents = [], methods = {}, config = {}, ...options } = {}) {
  class AppReconciler {}
  Object.assign(AppReconciler.prototype, methods);
  dependents.forEach(([type, each], index) => Dependent(type, { name: `part-${index}`, ...each })(AppReconciler));
  ControllerConfiguration({ resource: App, ...options })(AppReconciler);
  const { definition } = new Operator({ name: 'apps', ...config }).register(AppReconciler);
  const { wiring, spec } = await assemble(definition, { env: {}, cwd: process.cwd(), offline: true });
  return requiredPermissions(wiring.controllers, spec);
}

const verbsIn = (rules) => Object.fromEntries(rules.map(({ resources, verbs }) => [resources.join(), verbs.join(' ')]));
const clusterVerbs = async (options) => verbsIn((await grantsOf(options)).cluster);

test('a bare controller reads its primaries, and writes their status and Events', async () => {
  expect(await grantsOf()).toEqual({
    cluster: [
      { apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] },
      { apiGroups: ['example.com'], resources: ['apps'], verbs: ['get', 'list', 'watch'] },
      { apiGroups: ['example.com'], resources: ['apps/status'], verbs: ['patch'] },
    ],
    namespaces: new Map(),
    home: [],
  });
  expect(await clusterVerbs({ resource: ConfigMap })).toEqual({ configmaps: 'list watch', events: 'create patch' });
});

test("another party's kind gets a status rule only if the reconciler could give a status", async () => {
  expect(await clusterVerbs({ resource: Deployment })).not.toHaveProperty(['deployments/status']);
  expect(await clusterVerbs({ resource: Deployment, methods: { reconcile() {} } })).toHaveProperty([
    'deployments/status',
  ]);
});

test.each([
  ['owned', owned(Secret), WRITE, 'update'],
  ['kept', owned(Secret, { keepOnDeletion: true }), 'get list watch create patch', undefined],
  ['kept but remade', owned(Secret, { keepOnDeletion: true, recreate: true }), WRITE, undefined],
  ['shared', [dependent(SharedDependent, Secret)], WRITE, undefined],
  ['read-only', [dependent(ReadOnlyDependent, Secret)], 'list watch', undefined],
])('a dependent that is %s', async (_, part, secrets, finalizers) => {
  const verbs = verbsIn((await grantsOf({ namespaces: ['a'], dependents: [part] })).namespaces.get('a'));
  expect([verbs.secrets, verbs['apps/finalizers'], verbs.apps]).toEqual([secrets, finalizers, 'get list watch']);
});

const external = (options, more) => [dependent(ExternalDependent, undefined, more), options];

test.each([
  ['cleanup', { methods: { cleanup() {} } }, true],
  ['orderedCleanup', { orderedCleanup: true }, true],
  ['an external dependent', { dependents: [external()] }, true],
  ['one that is kept', { dependents: [external({ keepOnDeletion: true })] }, false],
  ['one that is kept and has ids', { dependents: [external({ keepOnDeletion: true }, { idOf() {} })] }, true],
  ['a cluster-scoped dependent', { dependents: [owned(ClusterRole)] }, true],
  ['one of a cluster-scoped primary', { resource: Node, dependents: [owned(ClusterRole)] }, false],
  ['a dependent in other namespaces', { dependents: [owned(Secret, { namespaces: ['vault'] })] }, true],
  ['one that may name any namespace', { dependents: [owned(Secret)] }, true],
  ['one that may name a second namespace', { namespaces: ['a', 'b'], dependents: [owned(Secret)] }, true],
  ['a former finalizer', { formerFinalizers: ['example.com/old'] }, true],
  ['one in the only namespace', { namespaces: ['a'], dependents: [owned(Secret, { namespaces: ['a'] })] }, false],
])('the primary may be patched for %s: %#', async (_, options, mayPatch) => {
  const { cluster, namespaces } = await grantsOf(options);
  const verbs = verbsIn([...cluster, ...[...namespaces.values()].flat()]);
  expect(verbs[(options.resource ?? App).plural].includes('patch')).toBe(mayPatch);
});

test('fixed namespaces get rules of their own, less what the cluster grants', async () => {
  const { cluster, namespaces } = await grantsOf({
    namespaces: ['b', 'a'],
    dependents: [owned(Secret), [dependent(ReadOnlyDependent, Secret), { namespaces: 'all' }]],
    permissions: [
      { resource: Node, verbs: ['get'] },
      { resource: Deployment, subresource: 'scale', verbs: ['patch'] },
    ],
  });
  expect(verbsIn(cluster)).toEqual({ nodes: 'get', secrets: 'list watch' });
  expect([...namespaces.keys()]).toEqual(['a', 'b']);
  expect(verbsIn(namespaces.get('a'))).toMatchObject({
    secrets: 'get create patch delete',
    'deployments/scale': 'patch',
  });
});

test('bind and escalate are granted only where they are declared', async () => {
  const dependents = [owned(Role)];
  expect((await clusterVerbs({ dependents })).roles).toBe(WRITE);
  const permissions = [
    { resource: Role, verbs: ['escalate', 'bind'] },
    { resource: ClusterRole, verbs: ['bind'] },
  ];
  expect(await clusterVerbs({ dependents, permissions })).toMatchObject({
    roles: `${WRITE} bind escalate`,
    clusterroles: 'bind',
  });
});

test('a namespace selector watches namespaces, and Events of cluster-scoped primaries go to "default"', async () => {
  expect(await clusterVerbs({ namespaceSelector: 'team' })).toMatchObject({ namespaces: 'list watch' });
  const { cluster, namespaces } = await grantsOf({ resource: Node });
  expect([verbsIn(cluster), verbsIn(namespaces.get('default'))]).toEqual([
    { nodes: 'list watch' },
    { events: 'create patch' },
  ]);
});

test('the lease is granted by name, at home unless the configuration moves it', async () => {
  const lease = { apiGroups: ['coordination.k8s.io'], resources: ['leases'] };
  const rules = [
    { ...lease, verbs: ['create'] },
    { ...lease, resourceNames: ['lock'], verbs: ['get', 'update'] },
  ];
  const leaderElection = { enabled: true, name: 'lock' };
  expect((await grantsOf({ config: { leaderElection } })).home).toEqual(rules);
  const moved = await grantsOf({ config: { leaderElection: { ...leaderElection, namespace: 'locks' } } });
  expect([moved.home, moved.namespaces.get('locks')]).toEqual([[], rules]);
});

test('sharding also watches the lease', async () => {
  const { home } = await grantsOf({ config: { sharding: { enabled: true } } });
  expect(home.map(({ verbs }) => verbs)).toEqual([['create'], ['get', 'watch', 'update']]);
});

test('the order of declarations makes no difference', async () => {
  const dependents = [owned(Secret), owned(Deployment), [dependent(ReadOnlyDependent, Secret)], owned(ConfigMap)];
  expect(await grantsOf({ dependents: dependents.toReversed() })).toEqual(await grantsOf({ dependents }));
});
