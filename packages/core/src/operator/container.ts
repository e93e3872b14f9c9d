import type { Reconciler } from '../api/reconciler.js';
import type { InjectionToken, OperatorDefinition, Resolve } from '../api/definition.js';
import { classesOfController, ServiceGraph } from '../inject/service-graph.js';
import { ROLES } from '../dependents/roles.js';
import type { DependentSpec, OperatorSpec } from '../spec/specs.js';
import type { WiredController, WiredDependent } from '../spec/wired.js';
import type { KubernetesObject } from '../resource/object.js';
import { StartupError } from '../support/errors.js';
import { Redactor } from '../support/redactor.js';
import type { Class } from '../support/types.js';
import { type Scope, Services } from '../inject/services.js';
import { wireDependent } from './wire-dependent.js';

export type BuiltIns = ReadonlyMap<InjectionToken, unknown>;

export interface Wiring {
  /** A service, a built-in or what replaces it, or a controller's reconciler. */
  readonly resolve: Resolve;
  /** The enabled ones. */
  readonly controllers: readonly WiredController[];
  /** Calls `dispose()` on what the container built, last first. It rejects if any of them failed. */
  dispose(): Promise<void>;
}

/** Containers that `providedValue` has begun, so that `wire` goes on with the same instances. */
const begun = new WeakMap<OperatorSpec, Services>();

function servicesFor(definition: OperatorDefinition, spec: OperatorSpec, builtIns: BuiltIns): Services {
  const services = begun.get(spec) ?? new Services(definition, spec);
  begun.set(spec, services);
  for (const [token, value] of builtIns) services.builtIns.set(token, value);
  return services;
}

/** What the user's provider gives for a token, if there is one. It may take the built-ins that exist so far. */
export function providedValue<T>(
  definition: OperatorDefinition,
  spec: OperatorSpec,
  token: InjectionToken<T>,
  builtIns: BuiltIns = new Map(),
): T | undefined {
  const services = servicesFor(definition, spec, builtIns);
  try {
    return services.graph.providers.has(token) ? services.resolve(token) : undefined;
  } catch (error) {
    throw error instanceof StartupError ? startupError(error.problems, spec) : error;
  }
}

/** Every token that the enabled controllers and the providers take, directly or not. Nothing is built. */
export function requiredTokens(definition: OperatorDefinition, spec: OperatorSpec): ReadonlySet<InjectionToken> {
  const graph = new ServiceGraph(definition, spec.profile);
  const scoped = spec.controllers.filter(({ enabled }) => enabled).flatMap(classesOfController);
  return graph.reachable([...scoped, ...graph.providersInUse(spec.controllers)]);
}

/** Builds the enabled controllers, or throws one StartupError with every mistake. */
export function wire(definition: OperatorDefinition, spec: OperatorSpec, builtIns: BuiltIns): Wiring {
  const services = servicesFor(definition, spec, builtIns);
  begun.delete(spec);
  const problems: string[] = [];
  const attempt = <T>(build: () => T): T[] => {
    try {
      return [build()];
    } catch (error) {
      if (!(error instanceof StartupError)) throw error;
      problems.push(...error.problems);
      return [];
    }
  };

  const scoped = spec.controllers.map((controller) => ({ controller, scope: services.scope(controller.settings) }));
  for (const { controller, scope } of scoped) services.share(services.graph.implementationOf(controller.class), scope);
  const controllers = scoped.flatMap(({ controller, scope }): WiredController[] => {
    if (!controller.enabled) return [];
    const dependents = controller.dependents.flatMap((inner) => attempt(() => buildDependent(services, inner, scope)));
    return attempt(() => {
      const reconciler = services.resolve(controller.class) as Reconciler<KubernetesObject>;
      return Object.freeze({ spec: controller, reconciler, dependents: Object.freeze(dependents) });
    });
  });
  problems.push(...ROLES.flatMap((role) => role.checkWired?.(controllers) ?? []));

  if (problems.length > 0) {
    // Open pools would keep the process alive. A failure to close them must not hide why startup failed.
    services.dispose().catch(() => {});
    throw startupError(problems, spec);
  }
  return { resolve: services.resolve, controllers, dispose: () => services.dispose() };
}

function buildDependent(services: Services, spec: DependentSpec, parent: Scope): WiredDependent {
  const scope = services.scope(spec.settings, parent);
  // One class may serve as both mappers, or as the matcher too.
  const built = new Map<Class, object>();
  return wireDependent(spec, (type) => {
    const instance = built.get(type) ?? (services.build(type, scope) as object);
    built.set(type, instance);
    return instance;
  });
}

/** Each problem once. A constructor's error may quote a secret setting. */
function startupError(problems: readonly string[], { secrets }: OperatorSpec): StartupError {
  const redactor = new Redactor();
  for (const secret of secrets) redactor.add(secret);
  return new StartupError([...new Set(problems)].map((problem) => redactor.redact(problem)));
}
