import { Operator } from 'kube-tender';
import { BackupReconciler } from './reconciler.js';
import { BackupRules } from './rules.js';

export default new Operator({ name: 'backups-operator' }).register(BackupReconciler).register(BackupRules);
