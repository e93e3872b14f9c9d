import {
  type Context,
  ControllerConfiguration,
  Dependent,
  ReadOnlyDependent,
  type Reconciler,
  UpdateControl,
} from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { Benchmark } from './benchmark.js';

export class Inputs extends ReadOnlyDependent<Benchmark, ConfigMap> {
  readonly resource = ConfigMap;

  override references(benchmark: Benchmark) {
    return benchmark.spec.configMaps;
  }
}

@ControllerConfiguration({ name: 'benchmark-inputs', resource: Benchmark })
// Only names and versions are read, so the cluster's ConfigMaps need not be held whole.
@Dependent(Inputs, { cache: 'metadata' })
export class BenchmarkReconciler implements Reconciler<Benchmark> {
  reconcile(benchmark: Benchmark, context: Context): UpdateControl<Benchmark> {
    const versions = new Map(context.get(Inputs).map(({ metadata }) => [metadata.name, metadata.resourceVersion]));
    const missing = [...new Set(benchmark.spec.configMaps)].filter((name) => !versions.has(name)).sort();
    const update = UpdateControl.patchStatus<Benchmark>({ inputs: Object.fromEntries(versions), missing });
    return missing.length > 0 ? update.notReady(`Waiting for inputs: ${missing.join(', ')}`) : update;
  }
}
