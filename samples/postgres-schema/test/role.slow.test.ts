import { test } from '@jest/globals';
import { assertRunsUnderRbac } from 'kube-tender/testing';
import { fileURLToPath } from 'node:url';
import operator from '../src/operator.js';
import { lifeWithFailure, sqlNameIn } from './life.js';
import { describeWithPostgres } from './postgres.js';

const production = { cwd: fileURLToPath(new URL('..', import.meta.url)), env: { OPERATOR_PROFILE: 'prod' } };

describeWithPostgres('postgres-schema', (postgres) => {
  const options = { ...production, config: () => ({ settings: { databaseUrl: postgres.url } }), minimal: true };

  test('it needs every rule of its role', async () => {
    const names = [];
    const scenario = (t) => {
      names.push(sqlNameIn(t));
      return lifeWithFailure(t);
    };
    try {
      await assertRunsUnderRbac(operator, scenario, options);
    } finally {
      // A run that misses a rule ends halfway, and the server may be the user's own.
      for (const name of names) await postgres.drop(name);
    }
  }, 300_000);
});
