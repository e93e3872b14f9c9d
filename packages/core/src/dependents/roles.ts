import type { WiredController } from '../spec/wired.js';
import { bundle } from './bundle/role.js';
import { bulkExternal, external } from './external/role.js';
import { bulk, single } from './owned/role.js';
import { readOnly, watch } from './read/role.js';
import type { CreateRunner, Role } from './role.js';
import { shared } from './shared/role.js';

/** To add a role, write its descriptor in a folder of its own, and list it here. */
export const ROLES: readonly Role[] = [single, bulk, bundle, readOnly, watch, shared, external, bulkExternal];

const BY_NAME = new Map(ROLES.map((role) => [role.name, role]));

export function roleOf(dependent: { readonly role: string }): Role {
  return BY_NAME.get(dependent.role) as Role;
}

/** Loads the roles that these controllers use, and gives the function that creates a runner of any of them. */
export async function loadRunners(controllers: readonly WiredController[]): Promise<CreateRunner> {
  const loaded = new Map<Role, CreateRunner>();
  for (const role of new Set(controllers.flatMap(({ dependents }) => dependents.map(({ spec }) => roleOf(spec))))) {
    const { createRunner } = role;
    loaded.set(role, typeof createRunner === 'function' ? createRunner : await createRunner.load());
  }
  return (wired, controller, shared) => (loaded.get(roleOf(wired.spec)) as CreateRunner)(wired, controller, shared);
}
