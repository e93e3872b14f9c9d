import { expect } from '@jest/globals';
import { Secret } from 'kube-tender/kinds';
import type { OperatorTest } from 'kube-tender/testing';
import { PostgresSchema, sqlNameOf } from '../src/postgres-schema.js';
import { schemaReachedWith } from './postgres.js';

/** The name of the schema and the role that `life` makes. */
export const sqlNameIn = ({ namespace }: OperatorTest) =>
  sqlNameOf({ metadata: { name: 'orders', namespace }, spec: { prefix: '' } } as PostgresSchema);

/** A schema is made, used and deleted. */
export async function life(t: OperatorTest) {
  await t.apply(PostgresSchema, 'orders', { spec: {} });
  await t.ready(PostgresSchema, 'orders');
  expect(await schemaReachedWith(await t.get(Secret, 'orders-credentials'))).toBe(sqlNameIn(t));

  await t.delete(PostgresSchema, 'orders');
  await t.gone(PostgresSchema, 'orders');
  await t.gone(Secret, 'orders-credentials');
}

/** A failure too, since only that records an Event. */
export async function lifeWithFailure(t: OperatorTest) {
  await life(t);
  await t.apply(Secret, 'taken-credentials');
  await t.apply(PostgresSchema, 'taken', { spec: {} });
  expect(await t.failed(PostgresSchema, 'taken')).toContain('was not made by this operator');
}
