import { StartupError } from '../../../core/src/index.js';
import { assemble, type Assembly, type OperatorDefinition, type ResolveOptions } from '../../../core/src/internal.js';

const HINT = "A test does not read the process's variables. Give it the `env` option, or the value in `config`.";

/** Builds the operator with no cluster. A mistake that speaks of variables also says where a test sets them. */
export async function assembleOffline(definition: OperatorDefinition, sources: ResolveOptions): Promise<Assembly> {
  try {
    return await assemble(definition, { ...sources, offline: true });
  } catch (error) {
    const needsHint = error instanceof StartupError && error.message.includes(' or as OPERATOR_');
    throw needsHint ? new StartupError([...error.problems, HINT]) : error;
  }
}
