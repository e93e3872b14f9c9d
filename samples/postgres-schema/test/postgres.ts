import { afterAll, beforeAll, describe } from '@jest/globals';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import pg from 'pg';
import { startEnvironment, whyUnavailable } from '../src/dev/environment.js';

/** Tests that share a server, which is there once they run. Where there can be none they skip, except in CI. */
export function describeWithPostgres(name, tests) {
  const skipped = process.env.CI ? undefined : whyUnavailable();
  if (skipped) console.warn(`The postgres-schema tests are skipped. ${skipped}`);
  (skipped ? describe.skip : describe)(name, () => {
    const postgres = {};
    beforeAll(async () => Object.assign(postgres, await startPostgres()), 300_000);
    afterAll(() => postgres.close?.());
    tests(postgres);
  });
}

/** The server, and a relay in front of it: the server may be the user's own, which a test must not stop. */
async function startPostgres() {
  const { PGHOST, PGPORT, PGUSER, PGPASSWORD, PGDATABASE } = { ...process.env, ...(await startEnvironment()) };
  const admin = new pg.Client({
    host: PGHOST,
    port: Number(PGPORT ?? 5432),
    user: PGUSER,
    password: PGPASSWORD,
    database: PGDATABASE,
  });
  await admin.connect();

  const target = admin.host.startsWith('/') ? { path: `${admin.host}/.s.PGSQL.${admin.port}` } : admin;
  const sockets = new Set();
  let isUp = true;
  const relay = createServer((client) => {
    if (!isUp) return client.destroy();
    const server = connect({ host: target.host, port: target.port, path: target.path });
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      sockets.add(from);
      from.on('error', () => {}).on('close', () => (sockets.delete(from), to.destroy()));
      from.pipe(to);
    }
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');

  const urlFor = (user, password) =>
    `postgres://${encodeURIComponent(user)}:${encodeURIComponent(password ?? '')}@127.0.0.1:${relay.address().port}/${encodeURIComponent(admin.database)}`;
  const rows = async (query, ...values) => (await admin.query(query, values)).rows;
  return {
    url: urlFor(admin.user, PGPASSWORD),

    execute: (statements) => admin.query(statements),
    rows,
    /** A session of its own, for a transaction that stays open. */
    async session() {
      const client = new pg.Client({ connectionString: urlFor(admin.user, PGPASSWORD) });
      await client.connect();
      return client;
    },
    /** Which of a schema and a role of this name exist. */
    async objects(name) {
      const query = `SELECT 'role' AS kind FROM pg_roles WHERE rolname = $1
                     UNION SELECT 'schema' FROM pg_namespace WHERE nspname = $1 ORDER BY 1`;
      return (await rows(query, name)).map(({ kind }) => kind);
    },
    async drop(name) {
      const quoted = pg.escapeIdentifier(name);
      await admin.query(`DROP SCHEMA IF EXISTS ${quoted} CASCADE; DROP ROLE IF EXISTS ${quoted}`);
    },
    goDown() {
      isUp = false;
      for (const socket of sockets) socket.destroy();
    },
    comeBack() {
      isUp = true;
    },
    async close() {
      this.goDown();
      relay.close();
      await admin.end();
    },
  };
}

/** Logs in as an application would, with nothing but the Secret, and gives its default schema. */
export async function schemaReachedWith({ data }) {
  const [host, port, database, user, password] = ['host', 'port', 'database', 'username', 'password'].map((key) =>
    Buffer.from(data[key], 'base64').toString(),
  );
  const client = new pg.Client({ host, port: Number(port), database, user, password });
  await client.connect();
  try {
    await client.query('CREATE TABLE IF NOT EXISTS notes (line text)');
    return (await client.query('SELECT current_schema() AS name')).rows[0].name;
  } finally {
    await client.end();
  }
}
