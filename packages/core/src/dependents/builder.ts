import type { AnyDependent } from '../api/context.js';
import { nameOf } from '../config/names.js';
import { isClass } from '../inject/injection.js';
import { isResourceType } from '../spec/declarations.js';
import type { DependentSpec } from '../spec/specs.js';
import type { WiredDependent } from '../spec/wired.js';
import type { Class } from '../support/types.js';

export type Parts = Omit<WiredDependent, 'spec' | 'instance'>;

/** Builds one dependent, and the parts that its role asks for. It collects the mistakes that only instances show. */
export class Builder {
  readonly problems: string[] = [];
  readonly instance: AnyDependent | undefined;

  constructor(
    readonly spec: DependentSpec,
    private readonly construct: (type: Class) => object,
  ) {
    this.instance = spec.class && (construct(spec.class) as AnyDependent);
  }

  report(problem: string, culprit: unknown = this.spec.class): void {
    this.problems.push(`${nameOf(culprit)}: ${problem}`);
  }

  /** Bound to its object. */
  method(name: string, target: object | undefined = this.instance): unknown {
    const method: unknown = target && Reflect.get(target, name);
    return typeof method === 'function' ? method.bind(target) : undefined;
  }

  /** For a dependent of one kind. */
  kind(): Partial<Parts> {
    const resource: unknown = this.instance ? Reflect.get(this.instance, 'resource') : this.spec.resource;
    if (isResourceType(resource)) return { resource, kinds: [resource] };
    this.report(`its resource is ${nameOf(resource)}. Name its kind: readonly resource = ConfigMap.`);
    return {};
  }

  mapper<Name extends 'toPrimaries' | 'toSecondaries'>(name: Name): Parts[Name] {
    const given = this.spec[name];
    if (!isClass(given)) return (given ?? this.method(name)) as Parts[Name];
    const bound = this.method(name, this.construct(given));
    if (!bound) this.report(`it must implement ${name}() to be the mapper of "${this.spec.name}".`, given);
    return bound as Parts[Name];
  }

  matcher(): Parts['matcher'] {
    const { matcher } = this.spec;
    if (matcher === 'dry-run') return matcher;
    const source = matcher ? this.construct(matcher) : this.instance;
    const [matches, isCurrent] = [this.method('matches', source), this.method('isCurrent', source)];
    if (matches ?? isCurrent) return { matches, isCurrent } as Parts['matcher'];
    if (matcher) this.report('it must implement matches() or isCurrent() to be a matcher.', matcher);
    return undefined;
  }
}
