import type { Namespaces } from '../api/options.js';
import { isRegistrable } from '../spec/declarations.js';
import type {
  InjectionToken,
  LibraryObjects,
  OperatorConfig,
  OperatorDefinition,
  Provider,
  ProviderEntry,
  Registration,
} from '../api/definition.js';
import type { Overrider } from '../api/overrider.js';
import type { ObjectKey } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { Class } from '../support/types.js';
import { runAsMain } from './main-process.js';
import { Runtime } from './runtime.js';

export interface OperatorOptions extends OperatorConfig, LibraryObjects {
  /** A DNS label. It marks every object that the operator writes, so keep it for the operator's whole life. */
  readonly name: string;
}

export interface StartOptions {
  /** In place of `process.env`: KUBECONFIG and the OPERATOR_ variables are read from it. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Where operator.yaml is looked for. The working folder unless given. */
  readonly cwd?: string;
}

/** The `tender` command sets this global while it imports a module, so that `run()` or `start()` there hands over its operator and starts nothing. */
export const INSPECTOR = Symbol.for('kube-tender.inspector');

const inspector = () => (globalThis as { [INSPECTOR]?: (operator: Operator) => Promise<void> })[INSPECTOR];

/** A set of controllers, with their services and configuration. Operators in one process share nothing. */
export class Operator {
  readonly #name: string;
  readonly #libraryObjects: LibraryObjects;
  readonly #config: OperatorConfig;
  readonly #registrations: Registration[] = [];
  readonly #providers: ProviderEntry[] = [];
  #life: Promise<Runtime> | undefined;
  #runtime: Runtime | undefined;
  #stopped = Promise.resolve();

  constructor({ name, container, kubeConfig, winston, ...config }: OperatorOptions) {
    this.#libraryObjects = { container, kubeConfig, winston };
    this.#name = name;
    this.#config = config;
  }

  /** @internal */
  get definition(): OperatorDefinition {
    return {
      name: this.#name,
      ...this.#libraryObjects,
      config: this.#config,
      registrations: [...this.#registrations],
      providers: [...this.#providers],
    };
  }

  /** @internal */
  copy(): Operator {
    const copy = new Operator({ ...this.#config, ...this.#libraryObjects, name: this.#name });
    copy.#registrations.push(...this.#registrations);
    copy.#providers.push(...this.#providers);
    return copy;
  }

  /** Adds a controller or an admission class. `override` changes what its decorators say. */
  register<C extends Class>(reconciler: C, override?: (config: Overrider<C>) => unknown): this {
    this.#assertNotStarted('register');
    this.#registrations.push({ reconciler, override });
    return this;
  }

  /** Adds every reconciler and admission class that a module exports: `registerAll(await import('./reconcilers.js'))`. */
  registerAll(module: object): this {
    for (const exported of Object.values(module)) if (isRegistrable(exported)) this.register(exported as Class);
    return this;
  }

  /** Says what the container gives for a token, in every profile or in one. The last call wins. */
  provide<T>(token: InjectionToken<T>, provider: Provider<NoInfer<T>>, options?: { readonly profile?: string }): this {
    this.#assertNotStarted('provide');
    this.#providers.push({ token, provider, profile: options?.profile });
    return this;
  }

  /** Runs as the process's one job, until SIGTERM or SIGINT. A mistake is printed, and the exit code is 1. */
  run(): Promise<void> {
    return inspector()?.(this) ?? runAsMain(this);
  }

  /** For embedding: it handles no signal and never exits. Resolves once the caches are filled, or rejects with a StartupError. */
  async start({ env = process.env, cwd = process.cwd() }: StartOptions = {}): Promise<void> {
    const inspect = inspector();
    if (inspect) return inspect(this);
    this.#assertNotStarted('start');
    // An earlier life may still be draining, with the port and the primaries in its hands.
    const life = (this.#life = this.#stopped.then(() => Runtime.create(this.definition, { env, cwd })));
    try {
      const runtime = await life;
      if (this.#life !== life) return;
      await (this.#runtime = runtime).start();
    } catch (error) {
      if (this.#life === life) this.#life = this.#runtime = undefined;
      throw error;
    }
  }

  /** Lets running reconciliations finish, releases the lease and closes everything. It can then be started again. */
  stop(): Promise<void> {
    const life = this.#life;
    this.#life = this.#runtime = undefined;
    if (life)
      this.#stopped = life.then(
        (runtime) => runtime.stop(),
        () => {},
      );
    return this.#stopped;
  }

  /** Why the operator is not ready, as /readyz gives it. Empty when it is. */
  problems(): string[] {
    return this.#runtime?.problems() ?? ['The operator is not running.'];
  }

  /** Changes the namespaces of one running controller, or of all. Dropping one closes its watches and deletes nothing. */
  setNamespaces(namespaces: Namespaces, controller?: string): void {
    if (!this.#runtime)
      throw new Error('setNamespaces needs a running operator. Before start, use the "namespaces" option.');
    this.#runtime.setNamespaces(namespaces, controller);
  }

  /** Queues a primary, as Triggers does. False if no controller here knows it, or this replica is a standby. */
  trigger(kind: ResourceType, primary: ObjectKey, reason?: string): boolean {
    return this.#runtime?.assembly.triggers.reconcile(kind, primary, reason) ?? false;
  }

  #assertNotStarted(method: string): void {
    if (this.#life) throw new Error(`${method}() was called on an operator that is already running.`);
  }
}
