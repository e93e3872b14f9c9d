import { type Context, ControllerConfiguration, Dependent, isReady, keep, UpdateControl } from 'kube-tender';
import { Config, LABEL, Login, Peers, Server } from './dependents.js';
import { Valkey } from './valkey.js';

@ControllerConfiguration({ name: 'valkey', resource: Valkey })
@Dependent(Login, { keep: [keep.field((secret) => secret.data?.['password'])] })
@Dependent(Config)
@Dependent(Peers)
@Dependent(Server, { readyWhen: isReady, restartOn: [Config, Login], recreate: { keepChildren: true } })
export class ValkeyReconciler {
  reconcile({ metadata }: Valkey, context: Context): UpdateControl<Valkey> {
    const replicas = context.get(Server)?.status?.replicas ?? 0;
    return UpdateControl.patchStatus({ replicas, selector: `${LABEL}=${metadata.name}` });
  }
}
