import type { SettingsClass } from '../api/settings.js';
import { Triggers } from '../api/triggers.js';
import { Client } from '../client/client.js';
import { isObject } from '../support/json.js';
import type { Class } from '../support/types.js';
import { Logger } from '../telemetry/logger.js';
import type { InjectionToken, OperatorDefinition, Provider, ProviderEntry } from '../api/definition.js';
import { isClass, isSettingsClass, isToken, type Signature, signatureOf } from './injection.js';
import { nameOf } from '../config/names.js';

/** The operator makes these itself, unless a provider replaces them. */
export const BUILT_INS: readonly InjectionToken[] = [Logger, Client, Triggers];

export type SettingsType = SettingsClass & Class;

/** Where a dependent's declaration may name a class that the container builds. */
type DependentParts = { readonly [Part in 'class' | 'matcher' | 'toPrimaries' | 'toSecondaries']?: unknown };

interface ControllerParts {
  readonly class: Class;
  readonly enabled: boolean;
  readonly dependents: readonly DependentParts[];
}

/** The classes that are built for one dependent, and so take that dependent's settings. */
export function classesOf(dependent: DependentParts): Class[] {
  return [dependent.class, dependent.matcher, dependent.toPrimaries, dependent.toSecondaries].filter(isClass);
}

export function classesOfController(controller: ControllerParts): Class[] {
  return [controller.class, ...controller.dependents.flatMap(classesOf)];
}

export function providerProblem({ token, provider }: ProviderEntry): string | undefined {
  if (!isToken(token)) return `A provider's token is ${nameOf(token)}. Use a class, a string or a symbol.`;
  const given: Record<string, unknown> = isObject(provider) ? provider : {};
  if ('useValue' in given || typeof (given['useClass'] ?? given['useFactory']) === 'function') return undefined;
  return `The provider of ${nameOf(token)} needs useValue, useClass with a class, or useFactory with a function.`;
}

export function unprovided(token: InjectionToken, asker: InjectionToken | undefined): string {
  return (
    `${asker === undefined ? 'Nothing provides' : `${nameOf(asker)}: nothing provides`} ${nameOf(token)}` +
    `${typeof token === 'function' ? ', which looks abstract' : ''}. ` +
    `Add a provider: operator.provide(${nameOf(token)}, { useClass: … }).`
  );
}

export function cycle(tokens: readonly InjectionToken[]): string {
  return `These need each other: ${tokens.map(nameOf).join(' → ')}. Move what they share into a service of its own.`;
}

/** Who needs what in one profile, found without building anything. */
export class ServiceGraph {
  readonly providers = new Map<InjectionToken, Provider>();
  readonly #reconcilers: ReadonlySet<unknown>;

  constructor(definition: OperatorDefinition, profile: string | undefined) {
    this.#reconcilers = new Set(definition.registrations.map(({ reconciler }) => reconciler));
    for (const entry of definition.providers) {
      const applies = entry.profile === undefined || entry.profile === profile;
      if (applies && !providerProblem(entry)) this.providers.set(entry.token, entry.provider);
    }
  }

  /** Follows `useClass` to the token that is really built. */
  implementationOf(token: InjectionToken): InjectionToken {
    const seen = new Set<InjectionToken>();
    let current = token;
    while (!seen.has(current)) {
      seen.add(current);
      const provider = this.providers.get(current);
      if (provider && 'useClass' in provider) current = provider.useClass;
    }
    return current;
  }

  signatureOf(token: InjectionToken): Signature {
    const built = this.implementationOf(token);
    const provider = this.providers.get(built);
    if (provider && !('useClass' in provider)) {
      const tokens = 'useFactory' in provider ? (provider.inject ?? []) : [];
      return { parameters: tokens.map((needed) => ({ token: needed, optional: false })), problems: [] };
    }
    const isBuilt = typeof built === 'function' && !isSettingsClass(built) && !BUILT_INS.includes(built);
    return isBuilt ? signatureOf(built as Class) : { parameters: [], problems: [] };
  }

  needs(token: InjectionToken): InjectionToken[] {
    return this.signatureOf(token).parameters.flatMap((parameter) => parameter.token ?? []);
  }

  /** The roots and all that they need. */
  reachable(roots: Iterable<InjectionToken>): Set<InjectionToken> {
    const found = new Set(roots);
    for (const token of found) for (const needed of this.needs(token)) found.add(needed);
    return found;
  }

  /** The settings that these take themselves, less those that a provider replaces. */
  settingsOf(takers: readonly InjectionToken[]): SettingsType[] {
    const taken = takers.flatMap((taker) => this.needs(taker)).map((token) => this.implementationOf(token));
    return [...new Set(taken)].filter(isSettingsClass).filter((type) => !this.providers.has(type));
  }

  /** The settings of the services behind reconcilers and dependents, and of further services. */
  serviceSettings(scoped: readonly InjectionToken[], services: readonly InjectionToken[]): SettingsType[] {
    const reached = this.reachable([...scoped.flatMap((token) => this.needs(token)), ...services]);
    return this.settingsOf([...reached].filter((token) => !this.#reconcilers.has(token)));
  }

  /** The providers that may be asked for: all but those that serve only switched-off controllers. */
  providersInUse(controllers: readonly ControllerParts[]): InjectionToken[] {
    const idle = this.reachable(controllers.filter(({ enabled }) => !enabled).flatMap(classesOfController));
    return [...this.providers.keys()].filter((token) => BUILT_INS.includes(token) || !idle.has(token));
  }

  /** Why these, or what they need, cannot be built. */
  problems(roots: readonly InjectionToken[]): string[] {
    const problems: string[] = [];
    const done = new Set<InjectionToken>();
    const visit = (token: InjectionToken, trail: readonly InjectionToken[]): void => {
      // What replaces a built-in may take the original.
      if (trail.includes(token) && !BUILT_INS.includes(token)) {
        problems.push(cycle([...trail.slice(trail.indexOf(token)), token]));
      }
      if (done.has(token)) return;
      done.add(token);
      const signature = this.signatureOf(token);
      problems.push(...signature.problems);
      for (const { token: needed, optional } of signature.parameters) {
        if (needed === undefined) continue;
        if (typeof needed === 'function' || this.providers.has(needed)) visit(needed, [...trail, token]);
        else if (!optional) problems.push(unprovided(needed, this.implementationOf(token)));
      }
    };
    for (const root of roots) visit(root, []);
    return problems;
  }
}
