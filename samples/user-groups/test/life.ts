import { expect } from '@jest/globals';
import type { OperatorTest } from 'kube-tender/testing';
import { User, UserGroup } from '../src/resources.js';

/** Two groups share a member, and go one after the other. */
export async function life(t: OperatorTest) {
  await t.apply(UserGroup, 'writers', { spec: { members: ['ada'], permissions: ['write', 'read'] } });
  await t.reconciled(UserGroup, 'writers');
  await t.apply(UserGroup, 'admins', { spec: { members: ['ada', 'bob'], permissions: ['read', 'admin'] } });
  const admins = await t.reconciled(UserGroup, 'admins');
  expect(admins.status?.effectivePermissions).toEqual({ ada: ['admin', 'read', 'write'], bob: ['admin', 'read'] });
  const owners = (await t.get(User, 'ada'))?.metadata.ownerReferences;
  expect(owners?.map(({ name }) => name)).toEqual(['admins', 'writers']);

  await t.delete(UserGroup, 'admins');
  await t.gone(User, 'bob');
  await t.waitFor(User, 'ada', ({ spec }) => expect(spec.permissions).toEqual(['read', 'write']));
  await t.delete(UserGroup, 'writers');
  await t.gone(User, 'ada');
}

/** A failure too, since only that records an Event. */
export async function lifeWithFailure(t: OperatorTest) {
  await life(t);
  await t.apply(UserGroup, 'bad', { spec: { members: ['Not A Name'] } });
  await t.failed(UserGroup, 'bad');
}
