import type { InjectionToken, OperatorDefinition, Resolve } from '../api/definition.js';
import { nameOf } from '../config/names.js';
import { messageOf, StartupError } from '../support/errors.js';
import type { Class } from '../support/types.js';
import { Disposables } from './disposables.js';
import { isSettingsClass, signatureOf } from './injection.js';
import { BUILT_INS, cycleProblem, ServiceGraph, unprovidedProblem } from './service-graph.js';
import { HookedContainer } from './tsyringe.js';

/** Validated instances of users' settings classes, by class. */
export type SettingsInstances = ReadonlyMap<Class, object>;

/** A constructor or factory that is under way. */
interface Step {
  /** Absent for a registration of the user's container. */
  readonly token?: InjectionToken;
  readonly kind: 'constructor' | 'factory';
  readonly settings: SettingsInstances;
  readonly dependencies: unknown[];
  /** Why a dependency failed. tsyringe rewords the error on its way through a constructor's parameters. */
  failure?: StartupError;
}

/**
 * One operator's tsyringe container, a child of the user's if there is one. tsyringe resolves and constructs.
 * This class adds the built-ins and settings, makes an unregistered class one per operator, and words the failures.
 */
export class Services {
  readonly graph: ServiceGraph;
  readonly builtIns = new Map<InjectionToken, unknown>();
  readonly disposables = new Disposables();
  readonly #container: HookedContainer;
  readonly #serviceSettings: SettingsInstances;
  readonly #steps: Step[] = [];
  /** The classes that only this operator registered, as opposed to the user's container. */
  readonly #ownClasses = new Set<InjectionToken>();

  constructor(
    definition: OperatorDefinition,
    spec: { readonly profile: string | undefined; readonly settings: SettingsInstances },
    reconcilers: readonly { readonly class: Class; readonly settings: SettingsInstances }[],
  ) {
    this.graph = new ServiceGraph(definition, spec.profile);
    this.#serviceSettings = spec.settings;
    const byReconciler = new Map(reconcilers.map((one) => [this.graph.implementationOf(one.class), one.settings]));
    const settingsOf = (token: InjectionToken) => byReconciler.get(token) ?? spec.settings;
    this.#container = new HookedContainer(definition.container, {
      resolve: (token, isOptional, proceed) => this.#noteUse(this.#resolve(token, isOptional, proceed)),
      construct: (type, proceed) => this.#construct(type, settingsOf(type), proceed),
      useParent: (proceed) => this.#useParent(proceed),
      closesCycle: (token) => this.graph.leadsTo(token, this.#trail().at(-1)),
    });
    for (const [token, provider] of this.graph.providers) {
      if ('useValue' in provider) {
        this.disposables.release(provider.useValue);
        // tsyringe does not take null or undefined as a value.
        this.#container.provide(token, { useFactory: () => provider.useValue });
      } else if ('useFactory' in provider) {
        let made: { value: unknown } | undefined;
        const useFactory = () => (made ??= { value: this.build(token, settingsOf(token)) }).value;
        this.#container.provide(token, { useFactory });
      } else if (provider.useClass === token) this.#registerClass(token);
      else this.#container.provide(token, { useToken: provider.useClass });
    }
  }

  readonly resolve: Resolve = <T>(token: InjectionToken<T>) => this.#container.resolve(token) as T;

  /** A new instance, which takes these settings and the operator's services. */
  build(token: InjectionToken, settings: SettingsInstances): unknown {
    const built = this.graph.implementationOf(token);
    const provider = this.graph.providers.get(built);
    if (provider && 'useFactory' in provider) {
      // The factory may keep this function, and call it when its step is over.
      const resolve: Resolve = <T>(needed: InjectionToken<T>) =>
        (this.#setting(this.graph.implementationOf(needed), settings) as T | undefined) ?? this.resolve(needed);
      return this.#run({ token: built, kind: 'factory', settings, dependencies: [] }, () =>
        provider.useFactory(resolve),
      );
    }
    if (!this.graph.isConstructed(built)) return this.resolve(built);
    return this.#construct(built, settings, (parameters) => this.#container.instantiate(built, parameters));
  }

  #resolve(token: InjectionToken, isOptional: boolean, proceed: () => unknown): unknown {
    const isReplaced = this.graph.providers.has(token);
    // What replaces a built-in may take the original.
    if (this.builtIns.has(token) && (!isReplaced || this.#trail().includes(this.graph.implementationOf(token)))) {
      this.disposables.release(this.builtIns.get(token));
      return this.builtIns.get(token);
    }
    if (isSettingsClass(token) && !isReplaced) {
      return (
        this.#setting(token, this.#steps.at(-1)?.settings) ??
        this.#fail(
          `${nameOf(token)} was not filled from the configuration. Take it in a constructor, or list it beside the ` +
            `factory that resolves it: { useFactory, inject: [${nameOf(token)}] }.`,
        )
      );
    }
    if (!this.#container.isRegistered(token, true)) {
      if (typeof token === 'function') this.#registerClass(token);
      else if (!isOptional) this.#fail(unprovidedProblem(token, this.#trail().at(-1)));
    }
    return proceed();
  }

  #registerClass(type: InjectionToken): void {
    this.#ownClasses.add(type);
    this.#container.provide(type, { useClass: type });
  }

  #setting(token: InjectionToken, settings: SettingsInstances | undefined): object | undefined {
    if (!isSettingsClass(token) || this.graph.providers.has(token)) return undefined;
    return settings?.get(token) ?? this.#serviceSettings.get(token);
  }

  #construct(type: Class, settings: SettingsInstances, proceed: (parameters: readonly unknown[]) => object): unknown {
    const asker = this.#trail().at(-1);
    if (BUILT_INS.includes(type)) {
      this.#fail(`${nameOf(asker)}: it is built before the ${nameOf(type)} exists, so it cannot take it.`);
    }
    const { parameters, problems } = signatureOf(type);
    if (problems.length > 0) this.#fail(problems);
    const instance = this.#run({ token: type, kind: 'constructor', settings, dependencies: [] }, () =>
      proceed(parameters),
    );
    // `abstract` does not survive compilation. What remains of a purely abstract class is an object with no members.
    const looksAbstract = asker !== undefined && this.#ownClasses.has(type) && hasNoMembers(instance);
    return looksAbstract ? this.#fail(unprovidedProblem(type, asker)) : instance;
  }

  /** What the user's container keeps may outlive the operator, and so must all that went into it. */
  #useParent(proceed: () => unknown): unknown {
    const step: Step = { kind: 'factory', settings: this.#serviceSettings, dependencies: [] };
    const value = this.#run(step, proceed);
    for (const released of this.disposables.release(value, ...step.dependencies))
      this.#container.giveToParent(released);
    return value;
  }

  #run<T>(step: Step, create: () => T): T {
    const { token, kind } = step;
    const trail = this.#trail();
    if (token !== undefined && trail.includes(token)) this.#fail(cycleProblem(trail, token));
    this.#steps.push(step);
    let value: T;
    try {
      value = create();
    } catch (cause) {
      this.#steps.pop();
      if (cause instanceof StartupError) this.#fail(cause);
      if (step.failure && kind === 'constructor') this.#fail(step.failure);
      const culprit = token === undefined ? 'A factory in your container' : `${nameOf(token)}: its ${kind}`;
      this.#fail(new StartupError(`${culprit} threw: ${messageOf(cause)}`, { cause }));
    }
    this.#steps.pop();
    if (token !== undefined) this.disposables.add(value, step.dependencies);
    return this.#noteUse(value);
  }

  #noteUse<T>(value: T): T {
    this.#steps.at(-1)?.dependencies.push(value);
    return value;
  }

  /** What is being built, outermost first. */
  #trail(): InjectionToken[] {
    return this.#steps.flatMap(({ token }) => token ?? []);
  }

  #fail(problem: StartupError | string | readonly string[]): never {
    const failure = problem instanceof StartupError ? problem : new StartupError(problem);
    const step = this.#steps.at(-1);
    if (step) step.failure = failure;
    throw failure;
  }
}

function hasNoMembers(instance: object): boolean {
  for (let part = instance; Object.getPrototypeOf(part) !== null; part = Object.getPrototypeOf(part) as object) {
    if (Reflect.ownKeys(part).some((key) => key !== 'constructor')) return false;
  }
  return true;
}
