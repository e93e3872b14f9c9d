import { Operator } from 'kube-tender';
import { PostgresSchemaReconciler } from './reconciler.js';

export default new Operator({ name: 'postgres-schema-operator' }).register(PostgresSchemaReconciler);
