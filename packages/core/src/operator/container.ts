import type { Reconciler } from '../api/reconciler.js';
import type { InjectionToken, OperatorDefinition, Resolve } from '../api/definition.js';
import { classesOfController } from '../inject/service-graph.js';
import { ROLES } from '../dependents/roles.js';
import type { AdmissionSpec } from '../spec/admissions.js';
import type { DependentSpec, OperatorSpec } from '../spec/specs.js';
import type { WiredController, WiredDependent } from '../spec/wired.js';
import type { KubernetesObject } from '../resource/object.js';
import { StartupError } from '../support/errors.js';
import { Redactor } from '../support/redactor.js';
import type { Class } from '../support/types.js';
import { Services, type SettingsInstances } from '../inject/services.js';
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

/** Builds the user's classes for one life of an operator. Each service is built once, whichever method asks first. */
export class OperatorContainer {
  readonly #services: Services;

  constructor(
    definition: OperatorDefinition,
    private readonly spec: OperatorSpec,
  ) {
    this.#services = new Services(definition, spec, [...spec.controllers, ...spec.admissions]);
  }

  /** What the user's provider gives for a token, if there is one. It may take the built-ins that exist so far. */
  providedValue<T>(token: InjectionToken<T>, builtIns: BuiltIns = new Map()): T | undefined {
    const services = this.#servicesWith(builtIns);
    try {
      return services.graph.providers.has(token) ? services.resolve(token) : undefined;
    } catch (error) {
      throw error instanceof StartupError ? startupError(error.problems, this.spec) : error;
    }
  }

  /** Every token that the enabled controllers and the providers take, directly or not. Nothing is built. */
  requiredTokens(): ReadonlySet<InjectionToken> {
    const { graph } = this.#services;
    const registered = [...this.spec.controllers, ...this.spec.admissions];
    const classes = registered.filter(({ enabled }) => enabled).flatMap(classesOfController);
    return graph.reachable([...classes, ...graph.providersInUse(registered)]);
  }

  /** Builds the enabled controllers, or throws one StartupError with every mistake. */
  wire(builtIns: BuiltIns): Wiring {
    const services = this.#servicesWith(builtIns);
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

    const controllers = this.spec.controllers.flatMap((controller): WiredController[] => {
      if (!controller.enabled) return [];
      const dependents = controller.dependents.flatMap((inner) =>
        attempt(() => buildDependent(services, inner, controller.settings)),
      );
      return attempt(() => {
        const reconciler = services.resolve(controller.class) as Reconciler<KubernetesObject>;
        return Object.freeze({ spec: controller, reconciler, dependents: Object.freeze(dependents) });
      });
    });
    for (const admission of this.spec.admissions)
      if (admission.enabled) attempt(() => buildAdmission(services, admission));
    problems.push(...ROLES.flatMap((role) => role.checkWired?.(controllers) ?? []));

    if (problems.length > 0) {
      // Open pools would keep the process alive. A failure to close them must not hide why startup failed.
      services.disposables.dispose().catch(() => {});
      throw startupError(problems, this.spec);
    }
    return { resolve: services.resolve, controllers, dispose: () => services.disposables.dispose() };
  }

  #servicesWith(builtIns: BuiltIns): Services {
    for (const [token, value] of builtIns) this.#services.builtIns.set(token, value);
    return this.#services;
  }
}

function buildDependent(services: Services, spec: DependentSpec, inherited: SettingsInstances): WiredDependent {
  const settings = new Map([...inherited, ...spec.settings]);
  // One class may serve as both mappers, or as the matcher too.
  const built = new Map<Class, object>();
  return wireDependent(spec, (type) => {
    const instance = built.get(type) ?? (services.build(type, settings) as object);
    built.set(type, instance);
    return instance;
  });
}

/** The manifests are made from the class's methods, so a function in a field would silently never be called. */
function buildAdmission(services: Services, { class: type }: AdmissionSpec): void {
  const instance = services.resolve(type) as object;
  const field = ['mutate', 'validate'].find((name) => name in instance && !(name in type.prototype));
  if (field) throw new StartupError(`${type.name}: ${field} is a field. Write it as a method.`);
}

/** Lists each problem once, and redacts it, since a constructor's error may quote a secret setting. */
function startupError(problems: readonly string[], { secrets }: OperatorSpec): StartupError {
  const redactor = new Redactor();
  for (const secret of secrets) redactor.add(secret);
  return new StartupError([...new Set(problems)].map((problem) => redactor.redact(problem)));
}
