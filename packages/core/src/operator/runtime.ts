import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Namespaces } from '../api/options.js';
import type { Connection } from '../transport/connect.js';
import type { OperatorDefinition } from '../api/definition.js';
import { choices, DNS_LABEL_RULE, isDnsLabel } from '../config/names.js';
import type { Controller } from '../controller/controller.js';
import { keepsConditions } from '../controller/run/status-writer.js';
import type { ObjectKey } from '../resource/object.js';
import { qualifiedName } from '../resource/resource-type.js';
import { withDeadline } from '../support/deadline.js';
import { messageOf } from '../support/errors.js';
import { assemble, type Assembly, type AssemblyOptions } from './assembly.js';
import { explain, type Explanation, isNamed } from '../serve/explanation.js';
import { checkServerAnswers } from './first-contact.js';
import { HttpServer } from '../serve/http-server.js';
import { LeaderElector } from '../leadership/leader-election.js';
import { misspelledMethods } from './misspelled-methods.js';

/** What aborted runs, and Events still on their way, get after the drain. */
const LAST_MOMENT = 1000;

/** One life of an operator: started once, stopped once. */
export class Runtime {
  readonly #stopping = new AbortController();
  readonly #warm = new Set<Controller>();
  #http: HttpServer | undefined;
  #elector: LeaderElector | undefined;
  #isLeading = false;
  #isFenced = false;
  #opening: Promise<void> | undefined;
  #stopped: Promise<void> | undefined;

  private constructor(
    readonly assembly: Assembly,
    private readonly connection: Connection,
  ) {}

  /** Checks the code and the configuration, and builds everything. It sends no request. */
  static async create(
    definition: OperatorDefinition,
    options: Omit<AssemblyOptions, 'guard' | 'offline'>,
  ): Promise<Runtime> {
    let runtime: Runtime | undefined;
    const assembly = await assemble(definition, { ...options, guard: () => runtime && runtime.#assertMayWrite() });
    return (runtime = new Runtime(assembly, assembly.connection as Connection));
  }

  get httpPort(): number | undefined {
    return this.#http?.port;
  }

  get isLeader(): boolean {
    return this.#isLeading;
  }

  /** Resolves once every cache has been filled or has failed once. What has failed is tried again in the background. */
  async start(): Promise<void> {
    const { log, spec, controllers, configuration, wiring } = this.assembly;
    for (const warning of [...configuration.warnings, ...wiring.controllers.flatMap(misspelledMethods)])
      log.warn(warning);
    try {
      await (this.#opening = this.#open());
      if (this.#stopping.signal.aborted) return;
      this.#compete();
      await Promise.all(groupedByConditions(controllers).map((group) => this.#warmUp(group)));
    } catch (error) {
      await this.stop();
      throw error;
    }
    if (this.#stopping.signal.aborted) return;
    const names = controllers.map((controller) => controller.spec.name);
    const fields = {
      controllers: names,
      server: this.connection.transport.server,
      profile: spec.profile,
      port: this.httpPort,
    };
    log.info(`${spec.name} has started`, fields);
  }

  /** Lets running reconciliations finish, within the shutdown timeout, and releases the lease last. It never rejects. */
  stop(): Promise<void> {
    return (this.#stopped ??= this.#stop());
  }

  /** Stops as a crash would: runs are aborted, and nothing more is sent, so the lease is left to expire. */
  abandon(): Promise<void> {
    this.#isFenced = true;
    this.#stopping.abort();
    this.#standBy('the operator has stopped');
    for (const controller of this.assembly.controllers) controller.close();
    this.connection.transport.close();
    return this.stop();
  }

  /** Resolves when no reconciliation runs or is queued. Timers do not count. */
  async idle(): Promise<void> {
    for (const controller of this.assembly.controllers) await controller.idle();
  }

  /** Why the operator is not ready. A standby with warm caches is ready. */
  problems(): string[] {
    if (this.#stopping.signal.aborted) return ['The operator is shutting down.'];
    const problems = this.assembly.controllers.flatMap((controller) => {
      const own = controller.problems();
      if (own.length === 0 && !this.#warm.has(controller)) own.push('Starting.');
      return own.map((problem) => `${controller.spec.name}: ${problem}`);
    });
    if (this.#elector?.problem) problems.push(this.#elector.problem);
    return [...new Set(problems)].map((problem) => this.assembly.redactor.redact(problem));
  }

  /** One explanation for each controller of the kind. */
  explain(kind: string, key: ObjectKey): Explanation[] {
    const ofKind = this.assembly.controllers.filter(({ spec }) => isNamed(spec.resource, kind));
    return ofKind.map((controller) => explain(controller, key, this.#isLeading));
  }

  /** Of one controller, or of all. */
  setNamespaces(namespaces: Namespaces, controller?: string): void {
    const { controllers } = this.assembly;
    if (namespaces !== 'all' && !Array.isArray(namespaces)) throw new Error(`Give a list of namespaces, or 'all'.`);
    const bad = namespaces === 'all' ? [] : namespaces.filter((namespace) => !isDnsLabel(namespace));
    if (bad.length > 0) throw new Error(`${JSON.stringify(bad[0])} cannot be a namespace. ${DNS_LABEL_RULE}`);
    const chosen = controllers.filter(({ spec }) => (controller ?? spec.name) === spec.name);
    if (controller !== undefined && chosen.length === 0) {
      throw new Error(
        `No running controller is named "${controller}". ${choices(
          controller,
          controllers.map(({ spec }) => spec.name),
        )}`,
      );
    }
    if (!this.#stopping.signal.aborted) for (const each of chosen) each.setNamespaces(namespaces);
  }

  async #open(): Promise<void> {
    const { spec, metrics, controllers } = this.assembly;
    const { transport, inCluster, inPod } = this.connection;
    if (spec.http.enabled) {
      this.#http = await HttpServer.listen(spec.http.host ?? (inPod ? undefined : '127.0.0.1'), spec.http.port, {
        metrics,
        problems: () => this.problems(),
        kinds: () => controllers.map((controller) => qualifiedName(controller.spec.resource)),
        explain: (kind, key) => this.explain(kind, key),
      });
    }
    if (!inCluster) await checkServerAnswers(transport, this.#stopping.signal);
  }

  async #warmUp(group: readonly Controller[]): Promise<void> {
    await Promise.all(group.map((controller) => controller.warmUp()));
    for (const controller of group) {
      this.#warm.add(controller);
      if (this.#isLeading) controller.lead();
    }
  }

  #compete(): void {
    const { spec, log, metrics } = this.assembly;
    const { enabled, name, namespace = this.connection.namespace ?? 'default' } = spec.leaderElection;
    if (!enabled) return this.#lead();
    this.#elector = new LeaderElector({
      ...spec.leaderElection,
      transport: this.connection.transport,
      identity: `${hostname()}_${randomUUID()}`,
      onStarted: () => this.#lead(),
      onStopped: () => this.#standBy('the lease was lost'),
      namespace,
      log,
    });
    metrics.onScrape(() => metrics.leader.set({ name }, Number(this.#elector?.isLeader)));
    this.#elector.start();
  }

  #lead(): void {
    if (this.#stopping.signal.aborted) return;
    this.#isLeading = true;
    for (const controller of this.#warm) controller.lead();
  }

  #standBy(abortReason?: string): void {
    this.#isLeading = false;
    for (const controller of this.assembly.controllers) {
      controller.standBy();
      if (abortReason) controller.abortRuns(abortReason);
    }
  }

  #assertMayWrite(): void {
    if (this.#isFenced) throw new Error('Not written: the operator has stopped.');
    if (!this.assembly.spec.leaderElection.enabled) return;
    if (!this.#elector) throw new Error('Not written: this replica does not hold the lease yet.');
    this.#elector.assertLeading();
  }

  async #stop(): Promise<void> {
    const { spec, log, cluster, wiring, controllers } = this.assembly;
    const within = (milliseconds: number, task: () => Promise<unknown>) =>
      withDeadline(milliseconds, 'stopping', task).then(
        () => true,
        () => false,
      );
    this.#stopping.abort();
    this.#standBy();
    await this.#opening?.catch(() => {});
    if (!this.#isFenced && !(await within(spec.shutdownTimeout, () => this.idle()))) {
      log.warn(`Reconciliations still run after ${spec.shutdownTimeout / 1000} s, and are aborted.`);
      this.#standBy('the operator is shutting down');
    }
    await within(LAST_MOMENT, () => this.idle().then(() => cluster.events.flush()));
    this.#isFenced = true;
    for (const controller of controllers) controller.close();
    await this.#elector?.stop();
    this.connection.transport.close();
    await this.#http?.close();
    await withDeadline(Math.max(spec.shutdownTimeout, LAST_MOMENT), 'disposing of services', () =>
      wiring.dispose(),
    ).catch((error: unknown) => {
      log.error(messageOf(error));
    });
  }
}

/** Controllers that write the same conditions start together, or the first would overwrite another's stored failure. */
function groupedByConditions(controllers: readonly Controller[]): Controller[][] {
  const groups = new Map<unknown, Controller[]>();
  for (const controller of controllers) {
    const { resource } = controller.spec;
    const key = keepsConditions(resource) ? qualifiedName(resource) : controller;
    groups.set(key, [...(groups.get(key) ?? []), controller]);
  }
  return [...groups.values()];
}
