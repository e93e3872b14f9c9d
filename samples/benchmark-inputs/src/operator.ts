import { Operator } from 'kube-tender';
import { BenchmarkReconciler } from './reconciler.js';

export default new Operator({ name: 'benchmark-inputs-operator' }).register(BenchmarkReconciler);
