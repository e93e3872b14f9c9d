import { expect, test } from '@jest/globals';
import pg from 'pg';
import { startServer } from '../src/dev/environment.js';

test("with no installed server, conda-forge's is started", async () => {
  const { PGHOST: host, PGPORT, PGUSER: user, PGPASSWORD: password, PGDATABASE: database } = await startServer();
  const client = new pg.Client({ host, port: Number(PGPORT), user, password, database });
  await client.connect();
  const { rows } = await client.query('SHOW server_version').finally(() => client.end());
  expect(rows[0].server_version).toMatch(/^17\./);
}, 600_000);
