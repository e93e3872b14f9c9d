// For each sample: the edits that users and third parties make, and the state that must follow from its primaries.
import assert from 'node:assert/strict';
import pg from 'pg';
import type { KubernetesObject, ResourceType } from '../../../core/src/index.js';
import { ConfigMap, Deployment, Ingress, Secret, Service } from '../../../core/src/kinds.js';
import type { TestCluster } from '../../../testing/src/kit/cluster.js';
import type { Sample } from '../sample.js';
import type { Dice } from '../../../testing/src/dice.js';

export interface Workload {
  readonly edits: readonly ((dice: Dice) => Promise<unknown>)[];
  check(): Promise<void>;
}

type Kind<Spec, Status = object> = ResourceType<KubernetesObject & { spec: Spec; status?: Status }>;

const byName = <R extends KubernetesObject>(objects: readonly R[], value: (object: R) => unknown, suffix = '') =>
  Object.fromEntries(objects.map((object) => [object.metadata.name + suffix, value(object)]));
const uid = ({ metadata }: KubernetesObject) => [metadata.uid];
const owners = ({ metadata }: KubernetesObject) => metadata.ownerReferences?.map((owner) => owner.uid).sort();

function webpage(cluster: TestCluster, sample: Sample): Workload {
  const WebPage = sample.kind('WebPage') as Kind<{ html: string; replicas: number; host?: string }>;
  const edit = (dice: Dice) => {
    const spec = {
      html: dice.name('html', 99),
      replicas: dice.below(4),
      host: dice.pick([undefined, 'a.example.com']),
    };
    return cluster.apply(WebPage, dice.name('page'), { spec });
  };
  return {
    edits: [
      edit,
      edit,
      edit,
      (dice) => cluster.delete(WebPage, dice.name('page')),
      (dice) => cluster.delete(dice.pick([Service, Deployment, Ingress]), dice.name('page')),
      (dice) => cluster.patch(ConfigMap, `${dice.name('page')}-html`, { data: { 'index.html': 'defaced' } }, 'vandal'),
    ],
    async check() {
      const pages = await cluster.list(WebPage);
      const hosted = pages.filter(({ spec }) => spec.host);
      assert.deepEqual(
        byName(await cluster.list(ConfigMap), ({ data }) => data?.['index.html']),
        byName(pages, ({ spec }) => spec.html, '-html'),
      );
      assert.deepEqual(
        byName(await cluster.list(Deployment), ({ spec }) => spec?.replicas),
        byName(pages, ({ spec }) => spec.replicas),
      );
      assert.deepEqual(byName(await cluster.list(Service), owners), byName(pages, uid));
      assert.deepEqual(byName(await cluster.list(Ingress), owners), byName(hosted, uid));
    },
  };
}

function userGroups(cluster: TestCluster, sample: Sample): Workload {
  const UserGroup = sample.kind('UserGroup') as Kind<
    { members: string[]; permissions: string[] },
    { effectivePermissions?: object }
  >;
  const User = sample.kind('User') as Kind<{ permissions: string[] }>;
  const edit = (dice: Dice) =>
    cluster.apply(UserGroup, dice.name('group'), {
      spec: { members: dice.names('user', 4), permissions: dice.names('may', 3) },
    });
  return {
    edits: [
      edit,
      edit,
      edit,
      (dice) => cluster.delete(UserGroup, dice.name('group')),
      (dice) => cluster.delete(User, dice.name('user')),
      (dice) => cluster.patch(User, dice.name('user'), { spec: { permissions: ['everything'] } }, 'vandal'),
    ],
    async check() {
      const groups = await cluster.list(UserGroup);
      const groupsOf = (user: string) => groups.filter(({ spec }) => spec.members.includes(user));
      const union = (user: string) => [...new Set(groupsOf(user).flatMap(({ spec }) => spec.permissions))].sort();
      const members = groups.flatMap(({ spec }) => spec.members);
      assert.deepEqual(
        byName(await cluster.list(User), (user) => [user.spec.permissions, owners(user)]),
        Object.fromEntries(members.map((user) => [user, [union(user), groupsOf(user).flatMap(uid).sort()]])),
      );
      assert.deepEqual(
        byName(groups, ({ status }) => status?.effectivePermissions),
        byName(groups, ({ spec }) => Object.fromEntries(spec.members.map((user) => [user, union(user)]))),
      );
    },
  };
}

function benchmarkInputs(cluster: TestCluster, sample: Sample): Workload {
  const Benchmark = sample.kind('Benchmark') as Kind<{ configMaps: string[] }, { inputs?: object; missing?: string[] }>;
  const edit = (dice: Dice) =>
    cluster.apply(Benchmark, dice.name('run'), { spec: { configMaps: dice.names('input', 4) } });
  return {
    edits: [
      edit,
      edit,
      (dice) => cluster.delete(Benchmark, dice.name('run')),
      (dice) => cluster.apply(ConfigMap, dice.name('input'), { data: { rows: dice.name('rows', 99) } }),
      (dice) => cluster.delete(ConfigMap, dice.name('input')),
    ],
    async check() {
      const versions = byName(await cluster.list(ConfigMap), ({ metadata }) => metadata.resourceVersion);
      for (const { spec, status } of await cluster.list(Benchmark)) {
        const present = Object.entries(versions).filter(([name]) => spec.configMaps.includes(name));
        assert.deepEqual(status?.inputs, Object.fromEntries(present));
        assert.deepEqual(status.missing, spec.configMaps.filter((name) => !(name in versions)).sort());
      }
    },
  };
}

function postgresSchema(cluster: TestCluster, sample: Sample): Workload {
  const PostgresSchema = sample.kind('PostgresSchema') as Kind<object, { schema?: string }>;
  const { PGHOST: host, PGPORT, PGUSER, PGPASSWORD, PGDATABASE: database } = sample.environment;
  async function names(query: string, user = PGUSER, password = PGPASSWORD): Promise<string[]> {
    const client = new pg.Client({ host, port: Number(PGPORT), database, user, password });
    await client.connect();
    const { rows } = await client.query<{ name: string }>(query).finally(() => client.end());
    return rows.map(({ name }) => name).sort();
  }
  const schemas = () => names(`SELECT nspname AS name FROM pg_namespace WHERE nspname LIKE 'tenant%'`);
  const edit = (dice: Dice) => cluster.apply(PostgresSchema, dice.name('tenant'), { spec: {} });
  return {
    edits: [
      edit,
      edit,
      (dice) => cluster.delete(PostgresSchema, dice.name('tenant')),
      (dice) => cluster.delete(Secret, `${dice.name('tenant')}-credentials`),
      async (dice) => names(`DROP SCHEMA ${pg.escapeIdentifier(dice.pick(await schemas()) ?? 'none')}`),
    ],
    async check() {
      const [primaries, secrets] = [await cluster.list(PostgresSchema), await cluster.list(Secret)];
      const wanted = primaries.map(({ status }) => String(status?.schema)).sort();
      assert.deepEqual(await schemas(), wanted);
      assert.deepEqual(await names(`SELECT rolname AS name FROM pg_roles WHERE rolname LIKE 'tenant%'`), wanted);
      assert.deepEqual(byName(secrets, owners), byName(primaries, uid, '-credentials'));
      for (const { data = {} } of secrets) {
        const [user, password] = [data['username'], data['password']].map((value) => atob(value ?? ''));
        assert.deepEqual(await names('SELECT current_schema() AS name', user, password), [user]);
      }
    },
  };
}

export const WORKLOADS: Readonly<Record<string, (cluster: TestCluster, sample: Sample) => Workload>> = {
  webpage,
  'user-groups': userGroups,
  'benchmark-inputs': benchmarkInputs,
  'postgres-schema': postgresSchema,
};
