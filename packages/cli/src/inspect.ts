import { Logger } from '../../core/src/index.js';
import { assemble, type Assembly, type Environment, type OperatorDefinition } from '../../core/src/internal.js';
import { RecordingLogger } from '../../testing/src/kit/recording-logger.js';

/** The operator with its log kept off the command's output. */
export function silenced(definition: OperatorDefinition): OperatorDefinition {
  const logger = { token: Logger, provider: { useValue: new RecordingLogger() } };
  return { ...definition, providers: [...definition.providers, logger] };
}

/** Builds the operator's parts to look at them. It needs no cluster, and none of the required settings. */
export async function inspect(
  definition: OperatorDefinition,
  env: Environment,
  cwd = process.cwd(),
): Promise<Assembly> {
  const assembly = await assemble(silenced(definition), { env, cwd, lenient: true, offline: true });
  await assembly.wiring.dispose();
  return assembly;
}
