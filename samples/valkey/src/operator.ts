import { Operator } from 'kube-tender';
import { ValkeyReconciler } from './reconciler.js';

export default new Operator({ name: 'valkey-operator' }).register(ValkeyReconciler);
