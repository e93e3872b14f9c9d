import 'reflect-metadata';
import { BaseSettings, type SettingsClass } from '../api/settings.js';
import type { Class } from '../support/types.js';
import type { InjectionToken } from '../api/definition.js';
import { nameOf } from '../config/names.js';
import { type Mark, marksOf, unwrap, USE_DEFAULT } from './tsyringe.js';

// Finds out what a constructor takes, from `static inject`, `@inject` or the types that the compiler emitted.

/** Something that a constructor or factory asks the container for. */
export interface Need {
  readonly token: InjectionToken;
  readonly optional?: boolean | undefined;
  /** Asked for through `delay()`, so it may be part of a cycle. */
  readonly delayed?: boolean;
  /** Asked for through `@injectAll`. */
  readonly all?: boolean | undefined;
}

export interface Signature {
  /** For tsyringe: a token or a mark for each parameter. */
  readonly parameters: readonly unknown[];
  readonly needs: readonly Need[];
  readonly problems: readonly string[];
}

export const NO_PARAMETERS: Signature = { parameters: [], needs: [], problems: [] };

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
  return NO_PARAMETERS;
}

function ownSignature(owner: Class, name: string): Signature | undefined {
  const listed: unknown = Object.hasOwn(owner, 'inject') ? Reflect.get(owner, 'inject') : undefined;
  if (Array.isArray(listed)) return listedSignature(listed, owner.length, name);

  const types = Reflect.getOwnMetadata('design:paramtypes', owner) as unknown[] | undefined;
  const marked = marksOf(owner);
  if (!types && !marked) {
    if (owner.length === 0) return /\bconstructor\s*\(/.test(sourceOf(owner)) ? NO_PARAMETERS : undefined;
    return failed(
      `${name}: the types of its constructor's parameters are unknown. List them in the class: ` +
        `static inject = [FirstService, SecondService]. Or, with tsc or swc, turn on experimentalDecorators and ` +
        `emitDecoratorMetadata and give the class a decorator such as @injectable(). tsx and esbuild emit no types.`,
    );
  }

  const problems: string[] = [];
  const needs: Need[] = [];
  const count = Math.max(owner.length, types?.length ?? 0, ...Object.keys(marked ?? {}).map((key) => Number(key) + 1));
  const parameters = Array.from({ length: count }, (_, index) => {
    const mark = marked?.[index];
    const found = mark ? needsOfMark(mark) : needsOfType(types, index);
    if (typeof found !== 'string') {
      needs.push(...found);
      return mark ?? types?.[index];
    }
    const hasDefault = index >= owner.length && !mark;
    if (!hasDefault) problems.push(`${name}: constructor parameter ${index + 1} ${found}`);
    return USE_DEFAULT;
  });
  return { parameters, needs, problems };
}

function failed(problem: string): Signature {
  return { ...NO_PARAMETERS, problems: [problem] };
}

function listedSignature(listed: readonly unknown[], required: number, name: string): Signature {
  const needs = listed.map(unwrap);
  const tokens = needs.map(({ token }) => token);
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
  return { parameters: listed, needs: needs as Need[], problems: [] };
}

/** What the parameter needs, or what is wrong with it. */
function needsOfType(types: readonly unknown[] | undefined, index: number): Need[] | string {
  if (!types) return 'has no @inject, and this compiler emits no types. Give every parameter an @inject(Token).';
  const type = types[index];
  if (typeof type === 'function' && !ERASED.includes(type)) return [{ token: type as Class }];
  return (
    'has a type that does not exist at run time: an interface, a primitive, a union, or a class that comes from ' +
    '"import type" or an import cycle. Use a class (an abstract one will do), or @inject(token) with a provider.'
  );
}

function needsOfMark(mark: Mark): Need[] | string {
  const { token, delayed } = unwrap(mark.token);
  if (!isToken(token)) {
    return 'has @inject(undefined). If two modules import each other, move that class to a module of its own.';
  }
  const need = { token, delayed, optional: mark.isOptional, all: mark.multiple };
  return mark.transform ? [need, { token: mark.transform }] : [need];
}
