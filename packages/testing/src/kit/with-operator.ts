import { type DefinedResource, Logger, type Operator, type ResourceType } from '../../../core/src/index.js';
import {
  applyMergePatch,
  type JsonObject,
  type OperatorDefinition,
  type OutsideWriteHook,
  qualifiedName,
  resolveConfiguration,
  Runtime,
} from '../../../core/src/internal.js';
import { LOCAL_CONTEXT } from '../control-plane/access.js';
import { type ControlPlaneAccess, sharedControlPlane } from '../control-plane/index.js';
import { FaultProxy } from '../faults/fault-proxy.js';
import { connectAs } from './admin.js';
import { createNamespace } from './cluster.js';
import { definedResources } from './crds.js';
import { withReport } from './failure-report.js';
import { assembleOffline } from './offline-assembly.js';
import { OperatorTest } from './operator-test.js';
import { untilOwnersAreKnown } from './owner-admission.js';
import { RecordingLogger } from './recording-logger.js';
import { TestWebhooks } from './test-webhooks.js';
import { SHARDED } from './replicas.js';

/** How a test's operator differs from the real one. */
export interface TestOptions {
  /** Gets a copy of the operator at each start, to replace services with `provide` or override with `register`. */
  readonly customize?: (operator: Operator, test: OperatorTest) => unknown;
  /** Data in the shape of operator.yaml, which wins over every other layer. A function is asked at each start. */
  readonly config?: Readonly<Record<string, unknown>> | ((test: OperatorTest) => Readonly<Record<string, unknown>>);
  /** The OPERATOR_ variables, such as OPERATOR_PROFILE. Those of the process are not read. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Where operator.yaml is looked for. The working folder unless given. */
  readonly cwd?: string;
  /** False leaves the start to the test, so that objects can exist before it. */
  readonly start?: boolean;
  /** False keeps the controllers' own namespaces. By default they see the test's namespace only. */
  readonly isolate?: boolean;
  /** Kinds whose CRDs to install, besides the operator's own. */
  readonly crds?: readonly DefinedResource[];
  /** Kinds of the operator's whose CRDs are not to be installed. */
  readonly withoutCrds?: readonly ResourceType[];
  /** The run's shared one unless given. */
  readonly controlPlane?: ControlPlaneAccess;
  /** Runs on a control plane with simulated Pods, whose workloads become ready by themselves. See `test.pods`. */
  readonly pods?: boolean;
  /** Runs so many replicas, which share the work as with `sharding.enabled`. They have one `proxy` and one `logs`. */
  readonly replicas?: number | undefined;
  /** Gives the bearer token that the operator uses, at each start. The administrator's unless given. */
  readonly token?: (test: OperatorTest) => string | Promise<string>;
}

/**
 * Runs `scenario` against the operator, in a fresh namespace of a real control plane, and then stops it.
 * If the scenario throws, the error also holds the operator's log and its account of each primary.
 */
export function withOperator<T>(
  operator: Operator,
  scenario: (test: OperatorTest) => T | Promise<T>,
  options: TestOptions = {},
): Promise<T> {
  return runTest(operator, scenario, options);
}

/** What a check adds to a test. */
export interface Hooks {
  /** Sees each life of the operator before it starts. */
  readonly onBuilt?: (runtime: Runtime, test: OperatorTest) => unknown;
  readonly aroundOutsideWrite?: OutsideWriteHook;
  /** Runs once the operator has stopped for good. */
  readonly tidyUp?: (test: OperatorTest) => Promise<void>;
}

export async function runTest<T>(
  operator: Operator,
  scenario: (test: OperatorTest) => T | Promise<T>,
  options: TestOptions & Hooks,
): Promise<T> {
  const controlPlane = options.controlPlane ?? (await sharedControlPlane({ pods: options.pods }));
  const admin = await connectAs('test', controlPlane.kubeconfig);
  const proxy = await FaultProxy.start(controlPlane);
  const log = new RecordingLogger();
  const definitionOf = (test: OperatorTest): OperatorDefinition => {
    const copy = operator.copy().provide(Logger, { useValue: log });
    options.customize?.(copy, test);
    return copy.definition;
  };
  let webhooks: TestWebhooks | undefined;
  try {
    const { client } = admin;
    const namespace = await createNamespace(client);
    const build = (): Promise<Runtime> => buildRuntime(definitionOf(test), test, options, webhooks);
    const test = new OperatorTest({
      client,
      namespace,
      controlPlane,
      proxy,
      logs: log.lines,
      build,
      replicas: options.replicas,
    });
    webhooks = new TestWebhooks(test, options);
    await installKinds(definitionOf(test), test, options, webhooks);
    return await play(test, scenario, options, webhooks);
  } finally {
    await webhooks?.release();
    await proxy.close();
    admin.close();
  }
}

async function play<T>(
  test: OperatorTest,
  scenario: (test: OperatorTest) => T | Promise<T>,
  { start, tidyUp }: TestOptions & Hooks,
  webhooks: TestWebhooks,
) {
  try {
    if (start !== false) await test.start();
    return await scenario(test);
  } catch (error) {
    throw withReport(error, test);
  } finally {
    await test.crash();
    // A failure to tidy up must not hide the test's own.
    await webhooks.remove().catch(() => {});
    await Promise.allSettled([test.removeClusterScoped(), test.forgetPodRules(), tidyUp?.(test)]);
  }
}

async function installKinds(
  definition: OperatorDefinition,
  test: OperatorTest,
  options: TestOptions,
  webhooks: TestWebhooks,
): Promise<void> {
  const sources = await sourcesOf(definition, test, options, test.controlPlane.token);
  const assembly = await assembleOffline(definition, sources);
  const { spec, wiring } = assembly;
  await wiring.dispose();
  const unwanted = new Set(options.withoutCrds?.map(qualifiedName));
  const own = definedResources(wiring.controllers, spec.admissions).filter(
    (type) => !unwanted.has(qualifiedName(type)),
  );
  if (await webhooks.installCrds(assembly, [...own, ...(options.crds ?? [])]))
    await test.controlPlane.refreshGarbageCollector();
  if (options.token) await untilOwnersAreKnown(test, wiring.controllers, unwanted);
}

async function buildRuntime(
  definition: OperatorDefinition,
  test: OperatorTest,
  options: TestOptions & Hooks,
  webhooks: TestWebhooks | undefined,
) {
  const token = (await options.token?.(test)) ?? test.controlPlane.token;
  const sources = await sourcesOf(definition, test, options, token);
  const hooks = { aroundOutsideWrite: options.aroundOutsideWrite, ...webhooks?.hooks(() => runtime) };
  const runtime: Runtime = await Runtime.create(definition, { ...sources, ...hooks });
  try {
    await options.onBuilt?.(runtime, test);
  } catch (error) {
    await runtime.abandon();
    throw error;
  }
  return runtime;
}

async function sourcesOf(definition: OperatorDefinition, test: OperatorTest, options: TestOptions, token: string) {
  const { env = {}, cwd = process.cwd(), isolate = true, config = {} } = options;
  const { namespace, controlPlane, proxy } = test;
  const own = typeof config === 'function' ? config(test) : config;
  const given = options.replicas === undefined ? own : (applyMergePatch(SHARDED, own) as JsonObject);
  const { spec } = await resolveConfiguration(definition, { env, cwd, overrides: given, lenient: true });
  const confined = isolate ? spec.controllers.map(({ name }) => [name, { namespaces: [namespace] }]) : [];
  // TestWebhooks confines them to the test's namespaces.
  const admitted = isolate ? spec.admissions.map(({ name }) => [name, { namespaces: 'all' }]) : [];
  const defaults = {
    http: { port: 0, host: '127.0.0.1' },
    leaderElection: { namespace },
    webhooks: { port: 0, host: '127.0.0.1', name: `webhooks-${namespace}`, namespace },
    ...(admitted.length > 0 && { admission: Object.fromEntries(admitted) as JsonObject }),
    controllers: Object.fromEntries(confined) as JsonObject,
  };
  // Last, so that no file or option can point a test at a real cluster.
  const kubeconfig = controlPlane.writeKubeconfig({ user: { token }, cluster: { server: proxy.server }, namespace });
  const target = { client: { kubeconfig, context: LOCAL_CONTEXT } };
  return { env, cwd, overrides: applyMergePatch(applyMergePatch(defaults, given), target) as JsonObject };
}
