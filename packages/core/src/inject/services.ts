import 'reflect-metadata';
import { container as globalContainer, type DependencyContainer, type InjectionToken as Token } from 'tsyringe';
import type { InjectionToken, OperatorDefinition } from '../api/definition.js';
import { isSettingsClass } from './injection.js';
import { nameOf } from '../config/names.js';
import { BUILT_INS, cycle, ServiceGraph, unprovided } from './service-graph.js';
import { messageOf, StartupError } from '../support/errors.js';
import type { Class } from '../support/types.js';

export { inject, injectable } from 'tsyringe';

/** Validated instances of users' settings classes, by class. */
export type SettingsInstances = ReadonlyMap<Class, object>;

export type Scope = DependencyContainer;

/**
 * One operator's tsyringe container. Every token gets a factory here before it is resolved, so that nothing falls
 * through to tsyringe's global container, and `static inject` works like emitted types.
 */
export class Services {
  readonly graph: ServiceGraph;
  readonly builtIns = new Map<InjectionToken, unknown>();
  readonly #root: Scope;
  readonly #built = new Set<unknown>();
  readonly #building: InjectionToken[] = [];

  constructor(
    definition: OperatorDefinition,
    spec: { readonly profile: string | undefined; readonly settings: SettingsInstances },
  ) {
    this.graph = new ServiceGraph(definition, spec.profile);
    this.#root = this.scope(spec.settings, globalContainer);
  }

  /** A child container in which these settings are found. */
  scope(settings: SettingsInstances, parent = this.#root): Scope {
    const scope = parent.createChildContainer();
    for (const [type, useValue] of settings) {
      if (!this.graph.providers.has(type)) scope.register(type as Token, { useValue });
    }
    return scope;
  }

  /** Makes the token stand for one instance, which is built when first needed, with the scope's settings. */
  share(token: InjectionToken, scope = this.#root): void {
    let made: { value: unknown } | undefined;
    this.#root.register(token as Token, { useFactory: () => (made ??= { value: this.build(token, scope) }).value });
  }

  readonly resolve = <T>(token: InjectionToken<T>): T => this.#resolve(token, this.#root) as T;

  /** A new instance, whose services are the operator's and whose settings are the scope's. */
  build(token: InjectionToken, scope: Scope): unknown {
    const built = this.graph.implementationOf(token);
    if (this.#building.includes(built)) {
      throw new StartupError(cycle([...this.#building.slice(this.#building.indexOf(built)), built]));
    }
    const provider = this.graph.providers.get(built);
    if (provider && 'useValue' in provider) return provider.useValue;
    const asker = this.#building.at(-1);
    const byFactory = provider && 'useFactory' in provider;
    this.#building.push(built);
    try {
      const value = byFactory
        ? provider.useFactory(<T>(needed: InjectionToken<T>) => this.#resolve(needed, scope) as T)
        : this.#construct(built, scope, asker);
      // A factory may hand on what belongs to someone else.
      if (!this.#isBorrowed(value)) this.#built.add(value);
      return value;
    } catch (error) {
      if (error instanceof StartupError) throw error;
      const step = byFactory ? 'factory' : 'constructor';
      throw new StartupError(`${nameOf(built)}: its ${step} threw: ${messageOf(error)}`, { cause: error });
    } finally {
      this.#building.pop();
    }
  }

  /** Calls `dispose()` on what was built, last first. A failure stops no other, and is thrown at the end. */
  async dispose(): Promise<void> {
    const built = [...this.#built].reverse() as ({ dispose?: unknown } | undefined)[];
    this.#built.clear();
    const failures: Error[] = [];
    for (const service of built) {
      try {
        if (typeof service?.dispose === 'function') await service.dispose();
      } catch (cause) {
        failures.push(new Error(`${nameOf(service?.constructor)}.dispose() failed: ${messageOf(cause)}`, { cause }));
      }
    }
    if (failures.length > 0) throw new AggregateError(failures, failures.map(messageOf).join('; '));
  }

  #resolve(token: InjectionToken, scope: Scope): unknown {
    const built = this.graph.implementationOf(token);
    const isProvided = this.graph.providers.has(token);
    // What replaces a built-in may take the original.
    if (this.builtIns.has(token) && (!isProvided || this.#building.includes(built))) return this.builtIns.get(token);
    if (isSettingsClass(built) && !this.graph.providers.has(built)) {
      if (scope.isRegistered(built as Token)) return scope.resolve(built as Token);
      throw new StartupError(
        `${nameOf(built)} was not filled from the configuration. Take it in a constructor, or list it beside the ` +
          `factory that resolves it: { useFactory, inject: [${nameOf(built)}] }.`,
      );
    }
    if (!this.#root.isRegistered(built as Token)) this.share(built);
    return this.#root.resolve(built as Token);
  }

  #construct(token: InjectionToken, scope: Scope, asker: InjectionToken | undefined): unknown {
    if (BUILT_INS.includes(token)) {
      throw new StartupError(`${nameOf(asker)}: it is built before the ${nameOf(token)} exists, so it cannot take it.`);
    }
    if (typeof token !== 'function') throw new StartupError(unprovided(token, asker));
    const { parameters, problems } = this.graph.signatureOf(token);
    if (problems.length > 0) throw new StartupError(problems);
    const values = parameters.map(({ token: needed, optional }) => {
      if (needed === undefined) return undefined;
      const isAbsent = typeof needed !== 'function' && !this.graph.providers.has(needed) && !this.builtIns.has(needed);
      return optional && isAbsent ? undefined : this.#resolve(needed, scope);
    });
    const instance = new (token as Class)(...(values as never[]));
    // `abstract` does not survive compilation. What remains of a purely abstract class is an object with nothing in it.
    if (asker !== undefined && isHollow(instance)) throw new StartupError(unprovided(token, asker));
    return instance;
  }

  #isBorrowed(value: unknown): boolean {
    const provided = [...this.graph.providers.values()];
    const isValue = provided.some((provider) => 'useValue' in provider && provider.useValue === value);
    return isValue || [...this.builtIns.values()].includes(value);
  }
}

function isHollow(instance: object): boolean {
  for (let part = instance; Object.getPrototypeOf(part) !== null; part = Object.getPrototypeOf(part) as object) {
    if (Reflect.ownKeys(part).some((key) => key !== 'constructor')) return false;
  }
  return true;
}
