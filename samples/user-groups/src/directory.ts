import type { UserGroup } from './resources.js';

/** Says who is in a group. Provide another one to ask LDAP or an identity provider. */
export class Directory {
  membersOf(group: UserGroup): Promise<readonly string[]> {
    return Promise.resolve(group.spec.members);
  }
}
