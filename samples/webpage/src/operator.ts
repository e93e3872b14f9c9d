import { Operator } from 'kube-tender';
import { WebPageReconciler } from './reconciler.js';

export default new Operator({ name: 'webpage-operator' }).register(WebPageReconciler);
