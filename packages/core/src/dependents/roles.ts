import { bulkExternal, external } from './external/role.js';
import { bulk, single } from './owned/role.js';
import { readOnly, watch } from './read/role.js';
import type { Role } from './role.js';
import { shared } from './shared/role.js';

/** To add a role, write its descriptor in a folder of its own, and list it here. */
export const ROLES: readonly Role[] = [single, bulk, readOnly, watch, shared, external, bulkExternal];

const BY_NAME = new Map(ROLES.map((role) => [role.name, role]));

export function roleOf(dependent: { readonly role: string }): Role {
  return BY_NAME.get(dependent.role) as Role;
}
