import { Operator } from 'kube-tender';
import { UserGroupReconciler } from './reconciler.js';

export default new Operator({ name: 'user-groups-operator' }).register(UserGroupReconciler);
