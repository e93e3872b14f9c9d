import 'reflect-metadata';
import { BaseSettings, type SettingsClass } from '../api/settings.js';
import { isObject } from '../support/json.js';
import type { Class } from '../support/types.js';
import type { InjectionToken } from '../api/definition.js';
import { nameOf } from '../config/names.js';

// Finds out what a constructor takes, from whatever the user's compiler left behind.

/** One with no token is left to its default value. */
export interface Parameter {
  readonly token: InjectionToken | undefined;
  readonly optional: boolean;
}

export interface Signature {
  readonly parameters: readonly Parameter[];
  readonly problems: readonly string[];
}

/** Where tsyringe's `@inject` keeps its tokens, by parameter index. */
const INJECT_METADATA = 'injectionTokens';
/** What compilers emit for a type that is no class. */
const ERASED: readonly unknown[] = [Object, String, Number, Boolean, Array, Function, Symbol, BigInt, Promise];

export function isSettingsClass(token: unknown): token is SettingsClass & Class {
  return typeof token === 'function' && token.prototype instanceof BaseSettings;
}

export function isClass(value: unknown): value is Class {
  return typeof value === 'function' && /^class\b/.test(sourceOf(value));
}

export function isToken(value: unknown): value is InjectionToken {
  return typeof value === 'function' || typeof value === 'string' || typeof value === 'symbol';
}

function sourceOf(target: unknown): string {
  return Function.prototype.toString.call(target);
}

export function signatureOf(target: Class): Signature {
  // A class with no constructor of its own takes what its base class takes.
  for (let owner: unknown = target; owner === target || isClass(owner); owner = Object.getPrototypeOf(owner)) {
    const signature = ownSignature(owner as Class, nameOf(target));
    if (signature) return signature;
  }
  return { parameters: [], problems: [] };
}

function ownSignature(owner: Class, name: string): Signature | undefined {
  const listed: unknown = Object.hasOwn(owner, 'inject') ? Reflect.get(owner, 'inject') : undefined;
  if (Array.isArray(listed)) return listedSignature(listed, owner.length, name);

  const types = Reflect.getOwnMetadata('design:paramtypes', owner) as unknown[] | undefined;
  const marked = Reflect.getOwnMetadata(INJECT_METADATA, owner) as Record<number, unknown> | undefined;
  if (!types && !marked) {
    if (owner.length === 0) return /\bconstructor\s*\(/.test(sourceOf(owner)) ? failed() : undefined;
    return failed(
      `${name}: the types of its constructor's parameters are unknown. List them in the class: ` +
        `static inject = [FirstService, SecondService]. Or, with tsc or swc, turn on experimentalDecorators and ` +
        `emitDecoratorMetadata and give the class a decorator such as @injectable(). tsx and esbuild emit no types.`,
    );
  }

  const problems: string[] = [];
  const count = Math.max(owner.length, types?.length ?? 0, ...Object.keys(marked ?? {}).map((key) => Number(key) + 1));
  const parameters = Array.from({ length: count }, (_, index): Parameter => {
    const found = marked && index in marked ? markedParameter(marked[index]) : typedParameter(types, index);
    if (typeof found !== 'string') return found;
    const hasDefault = index >= owner.length && !marked?.[index];
    if (!hasDefault) problems.push(`${name}: constructor parameter ${index + 1} ${found}`);
    return { token: undefined, optional: true };
  });
  return { parameters, problems };
}

function failed(...problems: string[]): Signature {
  return { parameters: [], problems };
}

function listedSignature(listed: readonly unknown[], required: number, name: string): Signature {
  const tokens = listed.map(undelayed);
  if (!tokens.every(isToken)) {
    const index = tokens.findIndex((token) => !isToken(token));
    return failed(
      `${name}: item ${index + 1} of static inject is ${nameOf(tokens[index])}, not a class or a token. ` +
        `If two modules import each other, move that class to a module of its own.`,
    );
  }
  if (tokens.length < required) {
    return failed(`${name}: its constructor takes ${required}, but static inject lists ${tokens.length}. List all.`);
  }
  return { parameters: tokens.map((token) => ({ token, optional: false })), problems: [] };
}

/** The parameter, or what is wrong with it. */
function typedParameter(types: readonly unknown[] | undefined, index: number): Parameter | string {
  if (!types) return 'has no @inject, and this compiler emits no types. Give every parameter an @inject(Token).';
  const type = types[index];
  if (typeof type === 'function' && !ERASED.includes(type)) return { token: type as Class, optional: false };
  return (
    'has a type that does not exist at run time: an interface, a primitive, a union, or a class that comes from ' +
    '"import type" or an import cycle. Use a class (an abstract one will do), or @inject(token) with a provider.'
  );
}

function markedParameter(mark: unknown): Parameter | string {
  if (!isObject(mark) || mark['multiple'] || 'transform' in mark) {
    return 'uses @injectAll or a transform. Use @inject(token), with a provider whose useFactory builds the value.';
  }
  const token = undelayed(mark['token']);
  if (isToken(token)) return { token, optional: Boolean(mark['isOptional']) };
  return 'has @inject(undefined). If two modules import each other, move that class to a module of its own.';
}

/** Unwraps tsyringe's `delay(() => Class)`. By now every module has loaded. */
function undelayed(token: unknown): unknown {
  return isObject(token) && typeof token['wrap'] === 'function' ? (token['wrap'] as () => unknown)() : token;
}
