import type { Namespaces } from '../api/options.js';
import type { Connection } from '../transport/connect.js';
import type { OperatorDefinition } from '../api/definition.js';
import { choices, DNS_LABEL_RULE, isDnsLabel } from '../config/names.js';
import type { ObjectKey } from '../resource/object.js';
import { qualifiedName } from '../resource/resource-type.js';
import { withDeadline } from '../support/deadline.js';
import { messageOf } from '../support/errors.js';
import { assemble, type Assembly, type AssemblyOptions } from './assembly.js';
import { explain, type Explanation, isNamed } from '../serve/explanation.js';
import { checkServerAnswers } from './first-contact.js';
import { HttpServer } from '../serve/http-server.js';
import { minifiedAdmissionName, minifiedNames } from './minified-names.js';
import type { WebhookHooks, WebhookServer } from '../serve/webhooks/webhook-server.js';
import { webhooksOf } from '../spec/webhooks.js';
import { misspelledMethods } from './misspelled-methods.js';
import type { Component } from '../support/component.js';
import { ControllerSet, FINAL_GRACE } from './controller-set.js';

/** One life of an operator: started once, stopped once. */
export class Runtime {
  readonly #stopping = new AbortController();
  readonly #http: HttpServer;
  readonly #controllers: ControllerSet;
  readonly #groups: readonly (readonly Component[])[];
  #starting: Promise<unknown> | undefined;
  #stopped: Promise<void> | undefined;

  private constructor(
    readonly assembly: Assembly,
    private readonly connection: Connection,
    readonly webhooks: WebhookServer | undefined,
  ) {
    const { spec, metrics, controllers, claim } = assembly;
    this.#controllers = new ControllerSet(assembly);
    this.#http = new HttpServer(spec.http.host ?? (connection.inPod ? undefined : '127.0.0.1'), spec.http.port, {
      metrics,
      problems: () => this.problems(),
      kinds: () => controllers.map((controller) => qualifiedName(controller.spec.resource)),
      explain: (kind, key) => this.explain(kind, key),
    });
    // Each group may rely on those above it, from its start to its stop. Work that only one replica may do goes
    // below the claim and listens to it. A server that must answer before the caches fill goes above the claim.
    this.#groups = [
      [userServices(assembly)],
      spec.http.enabled ? [this.#http] : [],
      [serverConnection(connection)],
      webhooks ? [webhooks] : [],
      [claim],
      [this.#controllers],
    ];
  }

  /** Checks the code and the configuration, and builds everything. It sends no request. */
  static async create(
    definition: OperatorDefinition,
    options: Omit<AssemblyOptions, 'offline'> & WebhookHooks,
  ): Promise<Runtime> {
    const assembly = await assemble(definition, options);
    const connection = assembly.connection as Connection;
    // A preview must leave the certificates to the operator that is deployed.
    const webhooks = options.preview ? undefined : webhooksOf(assembly.spec, assembly.wiring.controllers);
    const server =
      webhooks &&
      new (await import('../serve/webhooks/webhook-server.js')).WebhookServer(webhooks, assembly, connection, options);
    return new Runtime(assembly, connection, server);
  }

  get httpPort(): number | undefined {
    return this.#http.port;
  }

  get isLeader(): boolean {
    return this.assembly.claim.isLeader && !this.#stopping.signal.aborted;
  }

  /** Resolves once every cache has been filled or has failed once. What has failed is tried again in the background. */
  async start(): Promise<void> {
    const { log, spec, controllers, configuration, wiring } = this.assembly;
    const codeWarnings = wiring.controllers.flatMap((wired) => [...misspelledMethods(wired), ...minifiedNames(wired)]);
    codeWarnings.push(...spec.admissions.flatMap(minifiedAdmissionName));
    for (const warning of [...configuration.warnings, ...codeWarnings]) log.warn(warning);
    try {
      await this.#startGroups();
    } catch (error) {
      await this.stop();
      throw error;
    }
    if (this.#stopping.signal.aborted) return;
    const names = controllers.map((controller) => controller.spec.name);
    const { server } = this.connection.transport;
    log.info(`${spec.name} has started`, { controllers: names, server, profile: spec.profile, port: this.httpPort });
  }

  /** Lets running reconciliations finish, within the shutdown timeout, and releases the lease last. It never rejects. */
  stop(): Promise<void> {
    return (this.#stopped ??= this.#stopGroups());
  }

  /** Stops as a crash would: runs are aborted, and nothing more is sent, so the lease is left to expire. */
  abandon(): Promise<void> {
    this.#stopping.abort();
    for (const component of this.#groups.flat().toReversed()) component.abandon?.();
    return this.stop();
  }

  /** Resolves when no reconciliation runs or is queued. Timers do not count. */
  idle(): Promise<void> {
    return this.#controllers.idle();
  }

  /** Why the operator is not ready. A standby with warm caches is ready. */
  problems(): string[] {
    if (this.#stopping.signal.aborted) return ['The operator is shutting down.'];
    const components = this.#groups.flat().toReversed();
    const problems = components.flatMap((component) => component.problems?.() ?? []);
    return [...new Set(problems)].map((problem) => this.assembly.redactor.redact(problem));
  }

  /** One explanation for each controller of the kind. */
  explain(kind: string, key: ObjectKey): Explanation[] {
    const ofKind = this.assembly.controllers.filter(({ spec }) => isNamed(spec.resource, kind));
    return ofKind.map((controller) => explain(controller, key, this.isLeader));
  }

  /** Of one controller, or of all. */
  setNamespaces(namespaces: Namespaces, controller?: string): void {
    const { controllers } = this.assembly;
    if (namespaces !== 'all' && !Array.isArray(namespaces)) throw new Error(`Give a list of namespaces, or 'all'.`);
    const bad = namespaces === 'all' ? [] : namespaces.filter((namespace) => !isDnsLabel(namespace));
    if (bad.length > 0) throw new Error(`${JSON.stringify(bad[0])} cannot be a namespace. ${DNS_LABEL_RULE}`);
    const chosen = controllers.filter(({ spec }) => (controller ?? spec.name) === spec.name);
    if (controller !== undefined && chosen.length === 0) {
      const names = controllers.map(({ spec }) => spec.name);
      throw new Error(`No running controller is named "${controller}". ${choices(controller, names)}`);
    }
    if (!this.#stopping.signal.aborted) for (const each of chosen) each.setNamespaces(namespaces);
  }

  async #startGroups(): Promise<void> {
    const { signal } = this.#stopping;
    for (const group of this.#groups) {
      if (signal.aborted) return;
      const starts = group.map(async (component) => component.start?.(signal));
      this.#starting = Promise.allSettled(starts);
      await Promise.all(starts);
    }
  }

  async #stopGroups(): Promise<void> {
    this.#stopping.abort();
    await this.#starting;
    for (const group of this.#groups.toReversed())
      await Promise.all(group.map(async (component) => component.stop?.()));
  }
}

function userServices({ spec, wiring, log }: Assembly): Component {
  const timeout = Math.max(spec.shutdownTimeout, FINAL_GRACE);
  const dispose = () => withDeadline(timeout, 'disposing of services', () => wiring.dispose());
  return { stop: () => dispose().catch((error: unknown) => log.error(messageOf(error))) };
}

function serverConnection({ transport, inCluster }: Connection): Component {
  return {
    start: (stopping) => (inCluster ? undefined : checkServerAnswers(transport, stopping)),
    stop: () => transport.close(),
    abandon: () => transport.close(),
  };
}
