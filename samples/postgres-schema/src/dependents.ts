import { randomBytes } from 'node:crypto';
import {
  type Context,
  type Desired,
  ExternalDependent,
  type ExternalObjectCall,
  injectable,
  KubernetesDependent,
} from 'kube-tender';
import { Secret } from 'kube-tender/kinds';
import { escapeIdentifier as quoted, escapeLiteral as literal } from 'pg';
import { Database, scramVerifier } from './database.js';
import { dropSchema } from './drop-schema.js';
import { type PostgresSchema, sqlNameOf } from './postgres-schema.js';

@injectable()
export class Credentials extends KubernetesDependent<PostgresSchema, Secret> {
  readonly resource = Secret;

  constructor(private readonly database: Database) {
    super();
  }

  desired(primary: PostgresSchema): Desired<Secret> {
    const name = sqlNameOf(primary);
    // Only the first password is stored: see the keep rule on the reconciler.
    const password = randomBytes(24).toString('base64url');
    return {
      metadata: { name: `${primary.metadata.name}-credentials` },
      stringData: { ...this.database.address, schema: name, username: name, password },
    };
  }
}

/** How the comment on each of our roles begins. A role without it is someone else's, and so is its schema. */
const OUR_COMMENT = 'Password from Secret ';

interface RoleState {
  readonly name: string;
  readonly canLogin: boolean;
  /** A password cannot be read back, so the role's comment says which version of the Secret it came from. */
  readonly comment: string | null;
}
type WantedRole = RoleState & { readonly password: string };

@injectable()
export class Role extends ExternalDependent<PostgresSchema, RoleState, WantedRole> {
  constructor(private readonly database: Database) {
    super();
  }

  desired(primary: PostgresSchema, context: Context): WantedRole {
    const secret = context.get(Credentials);
    const password = Buffer.from(secret?.data?.['password'] ?? '', 'base64').toString();
    if (!secret || !password) throw new Error('the Secret has no password.');
    const comment = `${OUR_COMMENT}${secret.metadata.uid}, version ${secret.metadata.resourceVersion}`;
    return { name: sqlNameOf(primary), canLogin: true, comment, password };
  }

  fetch({ primary }: ExternalObjectCall<PostgresSchema>) {
    return this.database.first<RoleState>(
      `SELECT rolname AS name, rolcanlogin AS "canLogin", shobj_description(oid, 'pg_authid') AS comment
       FROM pg_roles WHERE rolname = $1 AND starts_with(shobj_description(oid, 'pg_authid'), $2)`,
      sqlNameOf(primary),
      OUR_COMMENT,
    );
  }

  override matches(actual: RoleState, desired: WantedRole): boolean {
    return actual.canLogin && actual.comment === desired.comment;
  }

  async apply({ password, ...role }: WantedRole, actual: RoleState | undefined) {
    const name = quoted(role.name);
    await this.database.execute(
      `${actual ? 'ALTER' : 'CREATE'} ROLE ${name} LOGIN PASSWORD ${literal(scramVerifier(password))}`,
      `COMMENT ON ROLE ${name} IS ${literal(role.comment ?? '')}`,
      // An administrator who is no superuser may only hand schemas to roles that it is a member of.
      `GRANT ${name} TO CURRENT_USER`,
    );
    return role;
  }

  delete({ name }: RoleState) {
    return this.database.execute(`DROP OWNED BY ${quoted(name)}`, `DROP ROLE ${quoted(name)}`);
  }
}

interface SchemaState {
  readonly name: string;
  readonly owner: string;
}

@injectable()
export class Schema extends ExternalDependent<PostgresSchema, SchemaState> {
  constructor(private readonly database: Database) {
    super();
  }

  desired(primary: PostgresSchema): SchemaState {
    return { name: sqlNameOf(primary), owner: sqlNameOf(primary) };
  }

  fetch({ primary }: ExternalObjectCall<PostgresSchema>) {
    return this.database.first<SchemaState>(
      `SELECT nspname AS name, rolname AS owner FROM pg_namespace JOIN pg_roles ON pg_roles.oid = nspowner
       WHERE nspname = $1 AND rolname = $1 AND starts_with(shobj_description(nspowner, 'pg_authid'), $2)`,
      sqlNameOf(primary),
      OUR_COMMENT,
    );
  }

  async apply(schema: SchemaState) {
    // With someone else's schema of this name it fails, and takes nothing over.
    await this.database.execute(`CREATE SCHEMA ${quoted(schema.name)} AUTHORIZATION ${quoted(schema.owner)}`);
    return schema;
  }

  delete({ name }: SchemaState) {
    return this.database.execute(dropSchema(name));
  }
}
