import { Builder } from '../dependents/builder.js';
import { roleOf } from '../dependents/roles.js';
import type { DependentSpec } from '../spec/specs.js';
import type { WiredDependent } from '../spec/wired.js';
import { StartupError } from '../support/errors.js';
import type { Class } from '../support/types.js';

/** Builds a dependent with its matcher and mappers, or throws a StartupError with every mistake. */
export function wireDependent(spec: DependentSpec, build: (type: Class) => object): WiredDependent {
  const role = roleOf(spec);
  const builder = new Builder(spec, build);
  for (const method of role.requiredMethods)
    if (!builder.method(method)) builder.report(`it must implement ${method}().`);
  const parts = role.wire(builder);
  if (builder.problems.length > 0) throw new StartupError(builder.problems);
  return Object.freeze({ spec, instance: builder.instance, kinds: [], ...parts });
}
