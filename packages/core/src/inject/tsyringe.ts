import 'reflect-metadata';
import { container as globalContainer, delay, type DependencyContainer, injectable, Lifecycle } from 'tsyringe';
import type { InjectionToken } from '../api/definition.js';
import { isObject } from '../support/json.js';
import type { Class } from '../support/types.js';

// All that relies on tsyringe's private parts. package.json pins its version: check this file before changing that.

export { inject, injectable } from 'tsyringe';

/** Where `@inject` and its relatives keep their marks, by parameter index. */
const MARKS = 'injectionTokens';
const PARAMETER_TYPES = 'design:paramtypes';

interface Registration {
  readonly provider: { useClass?: unknown; useToken?: unknown; useValue?: unknown; useFactory?: () => unknown };
  readonly options: { readonly lifecycle: Lifecycle };
}

/** The class behind `DependencyContainer`. A `context` holds the instances that are scoped to one resolution. */
declare class InternalContainer {
  constructor(parent?: InternalContainer);
  _registry: unknown;
  disposables: Set<unknown>;
  register(token: unknown, provider: Registration['provider'], options: Registration['options']): void;
  isRegistered(token: unknown, recursive: boolean): boolean;
  getAllRegistrations(token: unknown): Registration[] | null;
  createChildContainer(): InternalContainer;
  resolve(token: unknown, context?: unknown, isOptional?: boolean): unknown;
  resolveRegistration(registration: Registration, context: unknown): unknown;
  construct(type: unknown, context: unknown): unknown;
}

const internalsOf = (container?: DependencyContainer) => container as unknown as InternalContainer | undefined;

/** A token that may have been wrapped in `delay(() => Class)`. By startup every module has loaded, so it can be read. */
export function unwrap(given: unknown): { token: unknown; delayed: boolean } {
  const wrap = isObject(given) ? given['wrap'] : undefined;
  return typeof wrap === 'function' ? { token: wrap(), delayed: true } : { token: given, delayed: false };
}

/** What `@inject`, `@injectAll` or their forms with a transform say about one parameter. */
export interface Mark {
  readonly token: unknown;
  readonly multiple?: boolean;
  readonly isOptional?: boolean;
  readonly transform?: InjectionToken;
}

export function marksOf(type: Class): Record<number, Mark> | undefined {
  return Reflect.getOwnMetadata(MARKS, type) as Record<number, Mark> | undefined;
}

/** Makes tsyringe pass `undefined`, so that the parameter's default value applies. */
export const USE_DEFAULT: Mark = { token: Symbol('default value'), multiple: false, isOptional: true };

export function isContainer(value: unknown): boolean {
  return isObject(value) && typeof value['getAllRegistrations'] === 'function';
}

export function isRegisteredGlobally(token: InjectionToken): boolean {
  return globalContainer.isRegistered(token as string);
}

/** The class or token that each registration leads to, oldest first. A value or a factory leads to none. */
export function registeredTargets(container: DependencyContainer | undefined, token: InjectionToken) {
  const registrations = internalsOf(container)?.getAllRegistrations(token) ?? [];
  return registrations.map(
    ({ provider }) => unwrap(provider.useClass ?? provider.useToken) as { token?: InjectionToken; delayed: boolean },
  );
}

/** Called around each step that tsyringe takes. `proceed` takes the step. */
export interface ContainerHooks {
  resolve(token: InjectionToken, isOptional: boolean, proceed: () => unknown): unknown;
  /** `proceed` takes a token or a mark for each parameter of the constructor. */
  construct(type: Class, proceed: (parameters: readonly unknown[]) => object): unknown;
  /** For a value, factory or singleton of the parent, whose result may outlive this container. */
  useParent(proceed: () => unknown): unknown;
  /** Whether a delayed token needs a proxy. Otherwise it is resolved at once. */
  closesCycle(token: InjectionToken): boolean;
}

/** A tsyringe container that reports to hooks. With no parent, it does not see the global container either. */
export class HookedContainer extends (globalContainer.constructor as typeof InternalContainer) {
  readonly #parent: InternalContainer | undefined;
  readonly #ownProviders = new Set<Registration['provider']>();

  constructor(
    parent: DependencyContainer | undefined,
    private readonly hooks: ContainerHooks,
  ) {
    super(internalsOf(parent));
    this.#parent = internalsOf(parent);
    // A child starts with its own copies of the registrations that are scoped to a container.
    if (this.#parent) this._registry = this.#parent.createChildContainer()._registry;
  }

  /** Registers in this container. A class is constructed once. */
  provide(token: InjectionToken, provider: Registration['provider']): void {
    this.#ownProviders.add(provider);
    this.register(token, provider, { lifecycle: provider.useClass ? Lifecycle.Singleton : Lifecycle.Transient });
  }

  /** Leaves an instance for the parent's `dispose()`. */
  giveToParent(instance: unknown): void {
    if (isObject(instance) && typeof instance['dispose'] === 'function') this.#parent?.disposables.add(instance);
  }

  /** A new instance, whatever is registered for the class. */
  instantiate(
    type: Class,
    parameters: readonly unknown[],
    context: unknown = { scopedResolutions: new Map() },
  ): object {
    declareParameters(type, parameters);
    return super.construct(type, context) as object;
  }

  override resolve(given: unknown, context?: unknown, isOptional = false): unknown {
    const { token, delayed } = unwrap(given) as { token: InjectionToken; delayed: boolean };
    if (delayed && this.hooks.closesCycle(token))
      return super.resolve(
        delay(() => token as never),
        context,
      );
    return this.hooks.resolve(token, isOptional, () => super.resolve(token, context, isOptional));
  }

  override resolveRegistration(registration: Registration, context: unknown): unknown {
    const { provider, options } = registration;
    const isKept = options.lifecycle === Lifecycle.Singleton || !(provider.useClass ?? provider.useToken);
    const proceed = () => super.resolveRegistration(registration, context);
    return isKept && !this.#ownProviders.has(provider) ? this.hooks.useParent(proceed) : proceed();
  }

  override construct(type: unknown, context: unknown): unknown {
    if (typeof type !== 'function') return super.construct(type, context);
    return this.hooks.construct(type as Class, (parameters) => this.instantiate(type as Class, parameters, context));
  }
}

/** tsyringe learns of parameters only from the metadata that `injectable()` finds, so they stand there for that call. */
function declareParameters(type: Class, parameters: readonly unknown[]): void {
  const originals = [PARAMETER_TYPES, MARKS].map((key) => [key, Reflect.getOwnMetadata(key, type)] as const);
  Reflect.defineMetadata(PARAMETER_TYPES, [...parameters], type);
  Reflect.deleteMetadata(MARKS, type);
  injectable()(type as never);
  for (const [key, original] of originals) {
    if (original === undefined) Reflect.deleteMetadata(key, type);
    else Reflect.defineMetadata(key, original, type);
  }
}
