import type { SettingsClass } from '../api/settings.js';
import { Triggers } from '../api/triggers.js';
import { Client } from '../client/client.js';
import { isObject } from '../support/json.js';
import type { Class } from '../support/types.js';
import { Logger } from '../telemetry/logger.js';
import { MetricsRegistry } from '../telemetry/metrics-registry.js';
import type { InjectionToken, OperatorDefinition, Provider, ProviderEntry } from '../api/definition.js';
import {
  isClass,
  isSettingsClass,
  isToken,
  type Need,
  NO_PARAMETERS,
  type Signature,
  signatureOf,
} from './injection.js';
import { nameOf } from '../config/names.js';
import { isRegisteredGlobally, registeredTargets } from './tsyringe.js';

/** The operator makes these itself, unless a provider replaces them. */
export const BUILT_INS: readonly InjectionToken[] = [Logger, Client, Triggers, MetricsRegistry];

function isFromOperator(token: InjectionToken): boolean {
  return BUILT_INS.includes(token) || isSettingsClass(token);
}

export type SettingsType = SettingsClass & Class;

/** Where a dependent's declaration may name a class that the container builds. */
type DependentParts = { readonly [Part in 'class' | 'matcher' | 'toPrimaries' | 'toSecondaries']?: unknown };

interface ControllerParts {
  readonly class: Class;
  readonly enabled: boolean;
  /** An admission class has none. */
  readonly dependents?: readonly DependentParts[];
}

/** The classes that are built for one dependent, and so take that dependent's settings. */
export function classesOf(dependent: DependentParts): Class[] {
  return [dependent.class, dependent.matcher, dependent.toPrimaries, dependent.toSecondaries].filter(isClass);
}

export function classesOfController(controller: ControllerParts): Class[] {
  return [controller.class, ...(controller.dependents ?? []).flatMap(classesOf)];
}

export function providerProblem({ token, provider }: ProviderEntry): string | undefined {
  if (!isToken(token)) return `A provider's token is ${nameOf(token)}. Use a class, a string or a symbol.`;
  const given: Record<string, unknown> = isObject(provider) ? provider : {};
  if ('useValue' in given || typeof (given['useClass'] ?? given['useFactory']) === 'function') return undefined;
  return `The provider of ${nameOf(token)} needs useValue, useClass with a class, or useFactory with a function.`;
}

export function unprovidedProblem(token: InjectionToken, asker: InjectionToken | undefined): string {
  return (
    `${asker === undefined ? 'Nothing provides' : `${nameOf(asker)}: nothing provides`} ${nameOf(token)}` +
    `${typeof token === 'function' ? ', which looks abstract' : ''}. ` +
    `Add a provider: operator.provide(${nameOf(token)}, { useClass: … }).` +
    (isRegisteredGlobally(token)
      ? " Or use its registration in tsyringe's container: new Operator({ container })."
      : '')
  );
}

/** `trail` is the chain of needs that has come back to `repeated`. */
export function cycleProblem(trail: readonly InjectionToken[], repeated: InjectionToken): string {
  const names = [...trail.slice(trail.indexOf(repeated)), repeated].map(nameOf);
  return `These need each other: ${names.join(' → ')}. Move what they share into a service of its own.`;
}

/** Who needs what in one profile, found without building anything. */
export class ServiceGraph {
  readonly providers = new Map<InjectionToken, Provider>();
  readonly #reconcilers: ReadonlySet<unknown>;
  readonly #container: OperatorDefinition['container'];

  constructor(definition: OperatorDefinition, profile: string | undefined) {
    this.#container = definition.container;
    this.#reconcilers = new Set(definition.registrations.map(({ reconciler }) => reconciler));
    for (const entry of definition.providers) {
      const applies = entry.profile === undefined || entry.profile === profile;
      if (applies && !providerProblem(entry)) this.providers.set(entry.token, entry.provider);
    }
  }

  /** Follows providers and registrations to the token that is really built. */
  implementationOf(token: InjectionToken): InjectionToken {
    const seen = new Set<InjectionToken>();
    let current = token;
    while (!seen.has(current)) {
      seen.add(current);
      const provider = this.providers.get(current);
      if (provider && 'useClass' in provider) current = provider.useClass;
      else current = this.#registrations(current).at(-1)?.token ?? current;
    }
    return current;
  }

  /** Whether an implementation comes from its constructor, and not from a value, a factory or the operator. */
  isConstructed(built: InjectionToken): built is Class {
    const provider = this.providers.get(built);
    const registration = this.#registrations(built).at(-1);
    if ((provider && !('useClass' in provider)) || (registration && !registration.token)) return false;
    return typeof built === 'function' && !isFromOperator(built);
  }

  /** Those in the user's container, unless the operator has its own answer for the token. */
  #registrations(token: InjectionToken) {
    return this.providers.has(token) || isFromOperator(token) ? [] : registeredTargets(this.#container, token);
  }

  #signatureOf(token: InjectionToken): Signature {
    const built = this.implementationOf(token);
    if (this.isConstructed(built)) return signatureOf(built);
    const provider = this.providers.get(built);
    const listed = provider && 'useFactory' in provider ? (provider.inject ?? []) : [];
    return { ...NO_PARAMETERS, needs: listed.map((needed) => ({ token: needed })) };
  }

  /** `@injectAll` counts as one need for each registration. */
  #needsOf(token: InjectionToken): Need[] {
    return this.#signatureOf(token).needs.flatMap((need): Need | Need[] => {
      const registrations = this.#registrations(need.token);
      if (!need.all || registrations.length === 0)
        return registrations.at(-1)?.delayed ? { ...need, delayed: true } : need;
      return registrations.flatMap(({ token: target, delayed }) => (target ? { token: target, delayed } : []));
    });
  }

  needs(token: InjectionToken): InjectionToken[] {
    return this.#needsOf(token).map((need) => need.token);
  }

  /** Whether building the token takes that implementation, directly or not. */
  leadsTo(token: InjectionToken, implementation: InjectionToken | undefined): boolean {
    return [...this.reachable([token])].some((needed) => this.implementationOf(needed) === implementation);
  }

  /** The roots and all that they need. */
  reachable(roots: Iterable<InjectionToken>): Set<InjectionToken> {
    const found = new Set(roots);
    for (const token of found) for (const needed of this.needs(token)) found.add(needed);
    return found;
  }

  /** The settings classes in the constructors of `takers`, less those that a provider replaces. */
  settingsOf(takers: readonly InjectionToken[]): SettingsType[] {
    const taken = takers.flatMap((taker) => this.needs(taker)).map((token) => this.implementationOf(token));
    return [...new Set(taken)].filter(isSettingsClass).filter((type) => !this.providers.has(type));
  }

  /** The settings that stand under the top-level `settings`: those of `services`, and of all that they or `scoped` need. */
  serviceSettings(scoped: readonly InjectionToken[], services: readonly InjectionToken[]): SettingsType[] {
    const reached = this.reachable([...scoped.flatMap((token) => this.needs(token)), ...services]);
    return this.settingsOf([...reached].filter((token) => !this.#reconcilers.has(token)));
  }

  /** The providers that may be asked for: all but those that serve only switched-off controllers. */
  providersInUse(controllers: readonly ControllerParts[]): InjectionToken[] {
    const idle = this.reachable(controllers.filter(({ enabled }) => !enabled).flatMap(classesOfController));
    return [...this.providers.keys()].filter((token) => BUILT_INS.includes(token) || !idle.has(token));
  }

  /** Why the roots, or what they need, cannot be built. */
  problems(roots: readonly InjectionToken[]): string[] {
    const problems: string[] = [];
    const done = new Set<InjectionToken>();
    const visit = (token: InjectionToken, trail: readonly InjectionToken[]): void => {
      // What replaces a built-in may take the original.
      if (trail.includes(token) && !BUILT_INS.includes(token)) problems.push(cycleProblem(trail, token));
      if (done.has(token)) return;
      done.add(token);
      problems.push(...this.#signatureOf(token).problems);
      for (const { token: needed, optional, delayed } of this.#needsOf(token)) {
        const isProvided = this.providers.has(needed) || this.#registrations(needed).length > 0;
        if (typeof needed === 'function' || isProvided) visit(needed, delayed ? [] : [...trail, token]);
        else if (!optional) problems.push(unprovidedProblem(needed, this.implementationOf(token)));
      }
    };
    for (const root of roots) visit(root, []);
    return problems;
  }
}
