import type { Client, Namespaces, ResourceType } from '../../../core/src/index.js';
import { type Explanation, keyOf, qualifiedName, type Runtime } from '../../../core/src/internal.js';
import type { ControlPlaneAccess } from '../control-plane/index.js';
import type { FaultProxy } from '../faults/fault-proxy.js';
import { SimulatedPods } from '../simulated-node/simulated-pods.js';
import { TestCluster, type TestKey } from './cluster.js';
import type { LogLine } from './recording-logger.js';
import { assertReplicaCount, untilDivided } from './replicas.js';
import { untilSettled } from './settling.js';

/** @internal */
export interface TestParts {
  readonly client: Client;
  readonly namespace: string;
  readonly controlPlane: ControlPlaneAccess;
  readonly proxy: FaultProxy;
  readonly logs: readonly LogLine[];
  /** Builds the operator afresh, and installs its CRDs. */
  readonly build: () => Promise<Runtime>;
  readonly replicas: number | undefined;
}

/** A running operator and the cluster around it. `withOperator` gives one. */
export class OperatorTest extends TestCluster {
  readonly controlPlane: ControlPlaneAccess;
  /** Between the operator and the server: it has recorded every request, and can inject faults. */
  readonly proxy: FaultProxy;
  /** All that the operator has logged, at every level, across restarts. */
  readonly logs: readonly LogLine[];
  readonly #build: () => Promise<Runtime>;
  readonly #pods: SimulatedPods;
  #runtime: Runtime | undefined;
  /** With the option `replicas`: how many there should be, and those after the first. */
  #replicaCount: number | undefined;
  readonly #laterReplicas: Runtime[] = [];
  /** Pending while a crashed operator is replaced behind the scenario's back. */
  #recovery: Promise<void> | undefined;

  /** @internal */
  constructor({ client, namespace, controlPlane, proxy, logs, build, replicas }: TestParts) {
    super(client, namespace);
    this.controlPlane = controlPlane;
    this.proxy = proxy;
    this.logs = logs;
    this.#build = build;
    this.#replicaCount = replicas;
    this.#pods = new SimulatedPods(controlPlane, this.namespaces);
  }

  /** Makes simulated Pods fail, hang or finish, and scripts their logs and commands. It needs the option `pods`. */
  get pods(): SimulatedPods {
    if (this.controlPlane.simulatesPods) return this.#pods;
    throw new Error('This control plane simulates no Pods. That takes the option `pods`, and kube-controller-manager.');
  }

  /** @internal */
  forgetPodRules(): Promise<void> {
    return this.#pods.close();
  }

  override async createNamespace(labels?: Record<string, string>): Promise<string> {
    const name = await super.createNamespace(labels);
    await this.#pods.announce();
    return name;
  }

  /** @internal */
  get runtime(): Runtime {
    if (!this.#runtime) throw new Error('The operator is not running. Call start() first.');
    return this.#runtime;
  }

  /** @internal */
  get runtimes(): Runtime[] {
    return [this.runtime, ...this.#laterReplicas];
  }

  get isRunning(): boolean {
    return this.#runtime !== undefined;
  }

  /** Where /healthz, /readyz and /metrics are served. */
  get url(): string {
    return `http://127.0.0.1:${this.runtime.httpPort}`;
  }

  /** Starts the operator with new services and empty caches, as a new process would. */
  async start(): Promise<void> {
    if (this.#runtime) throw new Error('The operator is already running.');
    await (this.#runtime = await this.#build()).start();
    if (this.#replicaCount !== undefined) await this.scale(this.#replicaCount);
  }

  /** Starts replicas, or stops the newest as SIGTERM would, and waits until the work is divided. It needs the option `replicas`. */
  async scale(count: number): Promise<void> {
    if (this.#replicaCount === undefined) throw new Error('Only a test with the option `replicas` can be scaled.');
    assertReplicaCount(count);
    this.#replicaCount = count;
    await Promise.all(this.#laterReplicas.splice(count - 1).map((replica) => replica.stop()));
    while (this.runtimes.length < count) {
      const replica = await this.#build();
      this.#laterReplicas.push(replica);
      await replica.start();
    }
    await untilDivided(this.runtimes, this.interruption.signal);
  }

  /** Crashes the replica that holds this primary, and waits until the others have its work: for the lease duration. */
  async crashHolderOf(type: ResourceType, key: TestKey): Promise<void> {
    const holder = this.#holderOf(type, key);
    const [first, ...later] = this.runtimes.filter((replica) => replica !== holder);
    if (!first) throw new Error('It is the only replica. Use crash(), or the option `replicas`.');
    this.#runtime = first;
    this.#laterReplicas.splice(0, Infinity, ...later);
    await holder.abandon();
    await this.scale(later.length + 1);
  }

  /** @internal Stops the oldest of several replicas as SIGTERM would, and then starts another. */
  async replaceOldestReplica(): Promise<void> {
    const [oldest, count] = [this.runtime, this.runtimes.length];
    this.#runtime = this.#laterReplicas.shift();
    await oldest.stop();
    await this.scale(count);
  }

  /** Stops it as SIGTERM would. */
  async stop(): Promise<void> {
    if (this.#recovery) await this.#recovery;
    const runtime = this.#runtime;
    this.#runtime = undefined;
    await Promise.all([runtime, ...this.#laterReplicas.splice(0)].map(async (replica) => replica?.stop()));
  }

  /** Stops it at once: reconciliations in progress are aborted, and write nothing more. */
  async crash(): Promise<void> {
    if (this.#recovery) await this.#recovery;
    const runtime = this.#runtime;
    this.#runtime = undefined;
    await Promise.all([runtime, ...this.#laterReplicas.splice(0)].map(async (replica) => replica?.abandon()));
  }

  /** @internal Crashes now, and starts again once `pause` is over. To the scenario it stays running. */
  crashAndRecover(pause: () => Promise<unknown>): void {
    const crashed = this.#runtime?.abandon();
    if (!crashed) return;
    const recover = async (): Promise<void> => {
      await Promise.all([crashed, pause()]);
      await (this.#runtime = await this.#build()).start();
    };
    this.#recovery = recover()
      .catch((error: unknown) => this.interruption.abort(error))
      .finally(() => (this.#recovery = undefined));
  }

  /** Stops it and starts it again. */
  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  /** Waits until the operator has seen every change so far and has nothing left to do. Timers do not count. */
  async settled(): Promise<void> {
    const running = () => Promise.resolve(this.#recovery).then(() => this.runtimes);
    await running();
    await untilSettled(running, this.client, this.interruption.signal);
  }

  /** Reconciles every primary once more, and waits until all has settled. */
  async resync(): Promise<void> {
    await this.settled();
    for (const controller of this.runtimes.flatMap(({ assembly }) => assembly.controllers)) {
      for (const [key] of controller.primaries.entries()) controller.trigger(key, 'resync');
    }
    await this.settled();
  }

  /** Queues one primary, as `Operator.trigger` does. */
  trigger(type: ResourceType, key: TestKey): boolean {
    return this.#holderOf(type, key).assembly.triggers.reconcile(type, this.keyOf(type, key));
  }

  /** As `Operator.setNamespaces`. It holds until the next start. */
  setNamespaces(namespaces: Namespaces, controller?: string): void {
    for (const replica of this.runtimes) replica.setNamespaces(namespaces, controller);
  }

  /** Why the operator is not ready. */
  problems(): string[] {
    return [...new Set(this.runtimes.flatMap((replica) => replica.problems()))];
  }

  /** The primary's recent reconciliations, as `tender explain` gives them: one entry for each of its controllers. */
  explain(type: ResourceType, key: TestKey): Explanation[] {
    return this.#holderOf(type, key).explain(qualifiedName(type), this.keyOf(type, key));
  }

  #holderOf(type: ResourceType, key: TestKey): Runtime {
    const holds = ({ assembly }: Runtime) => assembly.claim.ofKind(type).holds(keyOf(this.keyOf(type, key)));
    return this.#laterReplicas.find(holds) ?? this.runtime;
  }
}
