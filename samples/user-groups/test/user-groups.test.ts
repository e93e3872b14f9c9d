import { expect, test } from '@jest/globals';
import { assertQuiet, assertRunsUnderRbac, assertSurvivesCrashes, withOperator } from 'kube-tender/testing';
import { Directory } from '../src/directory.js';
import operator from '../src/operator.js';
import { User, UserGroup } from '../src/resources.js';
import { life, lifeWithFailure } from './life.js';

test('members can come from an outside directory', () => {
  let members = ['ada'];
  const outside: Directory = { membersOf: async () => members };
  return withOperator(
    operator,
    async (t) => {
      await t.apply(UserGroup, 'staff', { spec: { members: ['ignored'], permissions: ['read'] } });
      expect((await t.ready(UserGroup, 'staff')).status?.effectivePermissions).toEqual({ ada: ['read'] });

      members = ['bob'];
      await t.resync();
      expect(await t.list(User)).toMatchObject([{ metadata: { name: 'bob' }, spec: { permissions: ['read'] } }]);
    },
    { customize: (copy) => copy.provide(Directory, { useValue: outside }) },
  );
});

test('one bad member spoils no other', () =>
  withOperator(operator, async (t) => {
    await t.apply(UserGroup, 'staff', { spec: { members: ['ada', 'Not A Name', 'zoe'], permissions: ['read'] } });
    expect(await t.failed(UserGroup, 'staff')).toContain('Not A Name');
    expect((await t.get(UserGroup, 'staff'))?.status?.effectivePermissions).toEqual({ ada: ['read'], zoe: ['read'] });
  }));

test('it is quiet', () => assertQuiet(operator, life));

test('it survives a crash at every write', () => assertSurvivesCrashes(operator, life, { concurrency: 4 }), 300_000);

test('it runs under its generated role', () => assertRunsUnderRbac(operator, lifeWithFailure));
