import { expect, test } from '@jest/globals';
import { Secret } from 'kube-tender/kinds';
import {
  assertQuiet,
  assertRunsUnderRbac,
  assertSurvivesCrashes,
  assertSurvivesMeddling,
  eventually,
  withOperator,
} from 'kube-tender/testing';
import { escapeIdentifier as quoted } from 'pg';
import operator from '../src/operator.js';
import { PostgresSchema, sqlNameOf } from '../src/postgres-schema.js';
import { life, lifeWithFailure, sqlNameIn } from './life.js';
import { describeWithPostgres, schemaReachedWith } from './postgres.js';

describeWithPostgres('postgres-schema', (postgres) => {
  const polling = (poll) => ({ 'postgres-schema': { dependents: { role: { poll }, schema: { poll } } } });
  const options = { config: () => ({ settings: { databaseUrl: postgres.url }, controllers: polling('200ms') }) };

  async function create(t, key, spec = {}) {
    await t.apply(PostgresSchema, key, { spec });
    return (await t.ready(PostgresSchema, key)).status.schema;
  }

  async function remove(t, key, name) {
    await t.delete(PostgresSchema, key);
    await t.gone(PostgresSchema, key);
    expect(await postgres.objects(name)).toEqual([]);
  }

  test('the password opens the schema, survives restarts and is never logged', () =>
    withOperator(
      operator,
      async (t) => {
        const name = await create(t, 'orders');
        const secret = await t.get(Secret, 'orders-credentials');
        await t.restart();
        await t.resync();
        expect(await t.get(Secret, 'orders-credentials')).toEqual(secret);
        expect(await schemaReachedWith(secret)).toBe(name);
        expect(JSON.stringify(t.logs)).not.toContain(atob(secret.data.password));
        await remove(t, 'orders', name);
      },
      options,
    ));

  test('a password that someone rotates in the Secret reaches the role', () =>
    withOperator(
      operator,
      async (t) => {
        const name = await create(t, 'orders');
        const secret = await t.patch(Secret, 'orders-credentials', { stringData: { password: "it's new" } }, 'vault');
        await t.settled();
        expect(await schemaReachedWith(secret)).toBe(name);
        await remove(t, 'orders', name);
      },
      options,
    ));

  test('a dropped schema and role come back, with the same password', () =>
    withOperator(
      operator,
      async (t) => {
        const name = await create(t, 'orders');
        const secret = await t.get(Secret, 'orders-credentials');
        for (const statement of [
          `DROP SCHEMA ${quoted(name)}`,
          `DROP OWNED BY ${quoted(name)}; DROP ROLE ${quoted(name)}`,
        ]) {
          await postgres.execute(statement);
          await eventually(async () => expect(await postgres.objects(name)).toEqual(['role', 'schema']));
        }
        expect(await schemaReachedWith(secret)).toBe(name);
        await remove(t, 'orders', name);
      },
      options,
    ));

  test('creation and deletion wait for a database that is down', () =>
    withOperator(
      operator,
      async (t) => {
        postgres.goDown();
        await t.apply(PostgresSchema, 'orders', { spec: {} });
        expect(await t.failed(PostgresSchema, 'orders')).toMatch(/^role: /);
        postgres.comeBack();
        const name = (await t.ready(PostgresSchema, 'orders')).status.schema;

        postgres.goDown();
        await t.delete(PostgresSchema, 'orders');
        await t.waitFor(PostgresSchema, 'orders', ({ status }) => status.conditions[0].reason === 'CleanupFailed');
        expect(await postgres.objects(name)).toEqual(['role', 'schema']);
        postgres.comeBack();
        await remove(t, 'orders', name);
      },
      options,
    ));

  const cleanupFailure = (t, text) =>
    t.waitFor(PostgresSchema, 'orders', ({ status }) => expect(status.conditions[0].message).toContain(text));

  test("deletion waits for an open transaction with no backend left behind, and for others' objects", () =>
    withOperator(
      operator,
      async (t) => {
        const name = await create(t, 'orders');
        const [ours, theirs] = [quoted(name), quoted(`other_${name}`.slice(0, 60))];
        await postgres.execute(`
          CREATE TABLE ${ours}.items (id serial PRIMARY KEY, note text);
          CREATE VIEW ${ours}.own AS SELECT * FROM ${ours}.items;
          CREATE SCHEMA ${theirs};
          CREATE VIEW ${theirs}.report AS SELECT * FROM ${ours}.own;
          CREATE TABLE ${theirs}.lines (item int CONSTRAINT their_key REFERENCES ${ours}.items)`);
        const session = await postgres.session();
        await session.query(`BEGIN; SELECT * FROM ${ours}.items`);
        await t.delete(PostgresSchema, 'orders');
        await cleanupFailure(t, 'lock timeout');
        const waiting = `SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND strpos(query, $1) > 0`;
        expect((await postgres.rows(waiting, name)).length).toBeLessThanOrEqual(1);
        await session.end();

        await cleanupFailure(t, '.report');
        await cleanupFailure(t, 'their_key');
        expect(await postgres.rows(`SELECT * FROM ${theirs}.report`)).toEqual([]);
        await postgres.execute(`DROP SCHEMA ${theirs} CASCADE`);
        t.trigger(PostgresSchema, 'orders');
        await remove(t, 'orders', name);
      },
      options,
    ));

  test("someone else's role and schema of the same name are neither taken over nor dropped", () =>
    withOperator(
      operator,
      async (t) => {
        const name = sqlNameOf({ metadata: { name: 'orders', namespace: t.namespace }, spec: {} });
        await postgres.execute(`CREATE ROLE ${quoted(name)}; GRANT ${quoted(name)} TO CURRENT_USER`);
        await postgres.execute(`CREATE SCHEMA AUTHORIZATION ${quoted(name)}`);
        await t.apply(PostgresSchema, 'orders', { spec: {} });
        expect(await t.failed(PostgresSchema, 'orders')).toContain('already exists');
        await t.delete(PostgresSchema, 'orders');
        await t.gone(PostgresSchema, 'orders');
        expect(await postgres.objects(name)).toEqual(['role', 'schema']);
        await postgres.drop(name);
      },
      options,
    ));

  test.each([`a"; DROP SCHEMA public; --'\\"$$`, 'é'.repeat(23)])('the name %s stays text', (prefix) =>
    withOperator(
      operator,
      async (t) => {
        const name = await create(t, 'odd', { prefix });
        expect(name.slice(0, -17)).toBe(prefix);
        expect(await schemaReachedWith(await t.get(Secret, 'odd-credentials'))).toBe(name);
        await remove(t, 'odd', name);
      },
      options,
    ),
  );

  test('resources of one long name in two namespaces stay apart', () =>
    withOperator(
      operator,
      async (t) => {
        const here = { name: 'x'.repeat(100), namespace: t.namespace };
        const there = { ...here, namespace: await t.createNamespace() };
        t.setNamespaces([here.namespace, there.namespace]);
        const [first, second] = [await create(t, here), await create(t, there)];
        await remove(t, here, first);
        expect(await postgres.objects(second)).toEqual(['role', 'schema']);
        await remove(t, there, second);
      },
      options,
    ));

  const checked = {
    ...options,
    // The names end in a digest of the namespace's name.
    random: ['Secret data.password', 'Secret data.schema', 'Secret data.username', 'PostgresSchema status.schema'],
    outside: (t) => postgres.objects(sqlNameIn(t)),
  };

  test('it is quiet', () => assertQuiet(operator, life, checked));

  test(
    'it survives a crash at every write',
    () => assertSurvivesCrashes(operator, life, { ...checked, concurrency: 4 }),
    300_000,
  );

  test('it runs under its generated role', () => assertRunsUnderRbac(operator, lifeWithFailure, options), 120_000);

  test('it survives meddling', () => assertSurvivesMeddling(operator, life, checked));
});
