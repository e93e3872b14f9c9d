import { Triggers } from '../api/triggers.js';
import { DeletionGate } from '../apply/deletion.js';
import { Cluster } from '../cluster/cluster.js';
import { Client } from '../client/client.js';
import { connect, type Connection, type ConnectOptions } from '../transport/connect.js';
import type { Preview } from '../controller/preview.js';
import type { InjectionToken, OperatorDefinition } from '../api/definition.js';
import { type Configuration, resolveConfiguration, type ResolveOptions } from './resolve-configuration.js';
import type { OperatorSpec } from '../spec/specs.js';
import { Controller } from '../controller/controller.js';
import type { OperatorHandle, OutsideWriteHook } from '../dependents/controller-handle.js';
import { SharedByClass } from '../dependents/role.js';
import { loadRunners, roleOf } from '../dependents/roles.js';
import { keyOf, type ObjectKey } from '../resource/object.js';
import { isOfType, qualifiedName, type ResourceType } from '../resource/resource-type.js';
import { StartupError } from '../support/errors.js';
import { Redactor } from '../support/redactor.js';
import { GuardedLogger } from '../telemetry/guarded-logger.js';
import { Logger } from '../telemetry/logger.js';
import { Metrics } from '../telemetry/metrics.js';
import { MetricsRegistry } from '../telemetry/metrics-registry.js';
import { RedactingLogger } from '../telemetry/redacting-logger.js';
import { WinstonLogger } from '../telemetry/winston-logger.js';
import { OperatorContainer, type Wiring } from './container.js';
import type { ServerClientOptions } from '../client/server-client.js';
import { parseWriterId } from '../controller/run/run-state.js';
import type { CacheView } from '../cache/cache-view.js';
import { RelistingClaim } from '../leadership/relisting-claim.js';
import type { OperatorClaim } from '../leadership/work-claim.js';
import { claimOf } from './claim-of.js';
import { undividedKinds } from '../dependents/divided-kinds.js';

export interface AssemblyOptions extends ResolveOptions {
  /** Reads no kubeconfig, and refuses every request: for tools that only look at an operator. */
  readonly offline?: boolean | undefined;
  readonly preview?: Preview | undefined;
  readonly aroundOutsideWrite?: OutsideWriteHook | undefined;
}

/** An operator with all its parts built, and nothing started. */
export interface Assembly {
  readonly configuration: Configuration;
  readonly spec: OperatorSpec;
  readonly wiring: Wiring;
  /** Absent when offline. */
  readonly connection: Connection | undefined;
  readonly cluster: Cluster;
  readonly claim: OperatorClaim;
  readonly controllers: readonly Controller[];
  readonly triggers: Triggers;
  readonly log: Logger;
  readonly metrics: Metrics;
  readonly redactor: Redactor;
}

/** The composition root. Every mistake in code or configuration is thrown here, as a StartupError, before any request. */
export async function assemble(definition: OperatorDefinition, options: AssemblyOptions): Promise<Assembly> {
  const configuration = await resolveConfiguration(definition, options);
  const { spec } = configuration;
  const container = new OperatorContainer(definition, spec);
  const redactor = new Redactor();
  for (const secret of spec.secrets) redactor.add(secret);
  const standardOutput = WinstonLogger.toConsole(spec.log, options.env);
  const output = definition.winston ? WinstonLogger.toUsers(definition.winston, spec.log) : standardOutput;
  const target = container.providedValue(Logger, new Map([[Logger, output]])) ?? output;
  const redact = (text: string) => redactor.redact(text);
  const log = new RedactingLogger(new GuardedLogger(target, standardOutput, redact), redact);
  const metrics = new Metrics();

  // A missing kubeconfig is reported only if the code is right, so that mistakes show on any machine.
  const connecting = connectTo(spec, definition, options, { log, metrics, redactor });
  const connection = await connecting.catch(() => undefined);
  const claim = await claimOf(spec, options.preview ? undefined : connection, log, metrics);
  const transport = () => connection?.transport ?? connecting.then((failed) => failed.transport);
  const guard = guardOf(spec, claim);
  const { preview } = options;
  const hooks: Pick<ServerClientOptions, 'preview' | 'onReply'> | undefined = preview && {
    preview: (write) => connection && preview.onWrite(write, connection.transport),
    onReply: (reply) => preview.onReply(reply),
  };
  const cluster = new Cluster(
    { transport, fieldManager: spec.name, guard, redactor: () => redactor, ...hooks },
    log,
    metrics,
  );

  const triggers = new ControllerTriggers();
  const builtIns = new Map<InjectionToken, unknown>([
    [Logger, log],
    [Client, cluster.client],
    [Triggers, triggers],
    [MetricsRegistry, new MetricsRegistry()],
  ]);
  // Told by name, since importing the class would load client-node for everyone.
  const kubeConfig = [...container.requiredTokens()].find(
    (token) => typeof token === 'function' && token.name === 'KubeConfig',
  );
  if (typeof kubeConfig === 'function')
    builtIns.set(kubeConfig, (await connection?.kubeConfig()) ?? Reflect.construct(kubeConfig, []));
  const wiring = container.wire(builtIns);
  if (!connection && !options.offline) {
    await wiring.dispose().catch(() => {});
    await connecting;
  }

  metrics.include(wiring.resolve(MetricsRegistry), log);
  const operator: OperatorHandle = {
    name: spec.name,
    userClient: wiring.resolve(Client),
    isDivided: (kind) => spec.sharding.enabled && !undividedKinds(spec).includes(qualifiedName(kind)),
    isDeclared: declaredMarks(spec, wiring),
    deletions: new DeletionGate(cluster.client, spec.name, log),
    aroundOutsideWrite: options.aroundOutsideWrite,
    metrics,
    redactor,
  };
  const shared = new SharedByClass(spec.controllers.filter(({ enabled }) => !enabled));
  const createRunner = await loadRunners(wiring.controllers);
  const siblings = { operatorSpec: spec, shared, createRunner, preview, verdicts: new Map() };
  const cachesByKind = new Map<string, Set<CacheView>>();
  const controllers = wiring.controllers.map((wired) => {
    const { resource } = wired.spec;
    const caches = cachesByKind.get(qualifiedName(resource)) ?? new Set();
    cachesByKind.set(qualifiedName(resource), caches);
    return new Controller(wired, operator, cluster, new RelistingClaim(claim.ofKind(resource), caches), log, siblings);
  });
  triggers.controllers = controllers;
  return { configuration, spec, wiring, connection, cluster, claim, controllers, triggers, log, metrics, redactor };
}

async function connectTo(
  spec: OperatorSpec,
  { kubeConfig }: OperatorDefinition,
  { env, offline }: AssemblyOptions,
  { log, metrics, redactor }: Pick<Assembly, 'log' | 'metrics' | 'redactor'>,
): Promise<Connection> {
  if (offline) throw new StartupError('This command does not talk to a cluster.');
  const observe: ConnectOptions['observe'] = (host) => (method, code) => metrics.requests.inc({ code, method, host });
  const userAgent = `${spec.name} kube-tender`;
  // Only a replica that shares the work receives events that are of no use to it.
  const batchesWatches = spec.sharding.enabled;
  return connect({ ...spec.client, kubeConfig, env, userAgent, batchesWatches, redactor, log, observe });
}

/** A run's write is fenced by the key of its primary, a shared object's by the leadership, and any other by any claim. */
function guardOf({ controllers }: OperatorSpec, claim: OperatorClaim): ServerClientOptions['guard'] {
  const claims = new Map(controllers.map(({ name, resource }) => [name, claim.ofKind(resource)]));
  return (writerId) => {
    const run = parseWriterId(writerId);
    const ofKind = run && claims.get(run.controller);
    if (ofKind) ofKind.assertMayWrite(run.key);
    else if (writerId !== undefined) claim.assertMayWriteAsLeader();
    else claim.assertMayWrite();
  };
}

/** Switched-off controllers count: their objects are not strays. */
function declaredMarks({ controllers }: OperatorSpec, wiring: Wiring): OperatorHandle['isDeclared'] {
  const types = new Map(wiring.controllers.flatMap(({ dependents }) => dependents.map((d) => [d.spec, d.kinds])));
  const typesByMark = new Map<string, (ResourceType | undefined)[]>();
  for (const controller of controllers) {
    for (const dependent of controller.dependents) {
      const mark = `${roleOf(dependent).spansControllers ? '*' : controller.name}/${dependent.name}`;
      const kinds = types.get(dependent);
      typesByMark.set(mark, [...(typesByMark.get(mark) ?? []), ...(kinds?.length ? kinds : [undefined])]);
    }
  }
  // A disabled controller's dependents are not constructed, so they may be of any kind.
  return (mark, kind) => typesByMark.get(mark)?.some((type) => !type || !kind || isOfType(type, kind)) ?? false;
}

class ControllerTriggers extends Triggers {
  /** Empty until they are built, since the reconcilers that they are built from may inject this. */
  controllers: readonly Controller[] = [];

  reconcile(kind: ResourceType, primary: ObjectKey, reason = 'a trigger in code'): boolean {
    const ofKind = this.controllers.filter(({ spec }) => isOfType(spec.resource, kind));
    return ofKind.map((controller) => controller.triggerAnywhere(keyOf(primary), reason)).includes(true);
  }
}
