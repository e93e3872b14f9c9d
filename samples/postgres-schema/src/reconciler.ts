import { type Context, ControllerConfiguration, Dependent, keep, type Reconciler, UpdateControl } from 'kube-tender';
import { Credentials, Role, Schema } from './dependents.js';
import { PostgresSchema } from './postgres-schema.js';

@ControllerConfiguration({ name: 'postgres-schema', resource: PostgresSchema, retry: { maxInterval: '30s' } })
@Dependent(Credentials, { keep: [keep.field((secret) => secret.data?.['password'])] })
@Dependent(Role, { dependsOn: [Credentials], poll: '10s' })
@Dependent(Schema, { dependsOn: [Role], poll: '10s' })
export class PostgresSchemaReconciler implements Reconciler<PostgresSchema> {
  reconcile(_primary: PostgresSchema, context: Context): UpdateControl<PostgresSchema> {
    if (!context.result(Schema).ready) return UpdateControl.noUpdate();
    return UpdateControl.patchStatus({ schema: context.get(Schema)?.name });
  }
}
