import type { AnyDependent } from '../api/context.js';
import { isResourceType } from '../spec/declarations.js';
import { isClass } from '../inject/injection.js';
import { nameOf } from '../config/names.js';
import type { DependentSpec, Role } from '../spec/specs.js';
import type { WiredDependent } from '../spec/wired.js';
import { StartupError } from '../support/errors.js';
import type { Class } from '../support/types.js';

const EXTERNAL_METHODS = ['desired', 'fetch', 'apply', 'delete'];
const REQUIRED_METHODS: Record<Role, readonly string[]> = {
  single: ['desired'],
  bulk: ['desired'],
  shared: ['contribute', 'merge'],
  'read-only': [],
  watch: [],
  external: EXTERNAL_METHODS,
  'bulk-external': EXTERNAL_METHODS,
};

/** Builds a dependent with its matcher and mappers, and checks what only an instance can show. */
export function wireDependent(spec: DependentSpec, build: (type: Class) => object): WiredDependent {
  const instance = spec.class && (build(spec.class) as AnyDependent);
  const name = nameOf(spec.class);
  const problems = REQUIRED_METHODS[spec.role]
    .filter((method) => !methodOf(instance, method))
    .map((method) => `${name}: it must implement ${method}().`);
  const parts =
    spec.role === 'external' || spec.role === 'bulk-external' ? NO_PARTS : partsOf(spec, instance, build, problems);
  if (problems.length > 0) throw new StartupError(problems);
  return Object.freeze({ spec, instance, ...parts });
}

type Parts = Omit<WiredDependent, 'spec' | 'instance'>;

const NO_PARTS: Parts = { resource: undefined, matcher: undefined, toPrimaries: undefined, toSecondaries: undefined };

function partsOf(
  spec: DependentSpec,
  instance: object | undefined,
  build: (type: Class) => object,
  problems: string[],
): Parts {
  const name = nameOf(spec.class);
  const resource: unknown = instance ? Reflect.get(instance, 'resource') : spec.resource;
  if (!isResourceType(resource)) {
    problems.push(`${name}: its resource is ${nameOf(resource)}. Name its kind: readonly resource = ConfigMap.`);
  }

  const mapper = (method: 'toPrimaries' | 'toSecondaries'): unknown => {
    const given = spec[method];
    if (!isClass(given)) return given ?? methodOf(instance, method);
    const bound = methodOf(build(given), method);
    if (!bound) problems.push(`${nameOf(given)}: it must implement ${method}() to be the mapper of "${spec.name}".`);
    return bound;
  };
  const reads = spec.role === 'read-only' || spec.role === 'watch';
  const toPrimaries = mapper('toPrimaries');
  const toSecondaries = reads ? (mapper('toSecondaries') ?? methodOf(instance, 'references')) : undefined;
  if (spec.role === 'read-only' && !toPrimaries && !toSecondaries && !spec.toPrimaries && !spec.toSecondaries) {
    problems.push(`${name}: nothing says which objects it reads. Implement references(), or give it a mapper.`);
  }
  const matcher = reads ? undefined : matcherOf(spec, instance, build, problems);
  return { resource, matcher, toPrimaries, toSecondaries } as Parts;
}

function matcherOf(
  spec: DependentSpec,
  instance: object | undefined,
  build: (type: Class) => object,
  problems: string[],
) {
  if (spec.matcher === 'dry-run') return spec.matcher;
  const source = spec.matcher ? build(spec.matcher) : instance;
  const name = nameOf(spec.matcher ?? spec.class);
  const matches = methodOf(source, 'matches');
  const isCurrent = methodOf(source, 'isCurrent');
  if (isCurrent && spec.role === 'shared') {
    problems.push(`${name}: a shared object has no single primary, so isCurrent() cannot judge it. Use matches().`);
  }
  if (matches ?? isCurrent) return { ...(matches && { matches }), ...(isCurrent && { isCurrent }) };
  if (spec.matcher) problems.push(`${name}: it must implement matches() or isCurrent() to be a matcher.`);
  return undefined;
}

function methodOf(target: object | undefined, name: string): ((...args: never[]) => unknown) | undefined {
  const method: unknown = target && Reflect.get(target, name);
  return typeof method === 'function' ? (method as () => unknown).bind(target) : undefined;
}
