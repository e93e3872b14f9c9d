import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Operator, StartupError } from '../../core/src/index.js';
import { INSPECTOR, isError, messageOf, type OperatorDefinition } from '../../core/src/internal.js';
import { builtModule, existingModule, isTypeScript, warnIfStale } from './project.js';
import { importFromProject } from './sdk-copy.js';
import { reserveStandardOutput } from './terminal.js';

/** How long a module that has finished loading gets to call run(), as an unawaited `main()` would. */
const LATE_RUN = 5000;

/** Imports a module and gives the operator that it runs or exports. No operator can start in this process after. */
export async function loadOperator(given: string | undefined): Promise<OperatorDefinition> {
  const module = existingModule(given);
  const operator = await Promise.race([interceptStart(), exportedOperator(module)]);
  if (operator instanceof Operator) return operator.definition;
  throw new Error(
    operator
      ? `${module} uses another copy of kube-tender. Run tender in that project's folder.`
      : `${module} has no operator. It should call run() on one, or have one as its default export.`,
  );
}

/** The module's code after that call never runs, as if the operator were running. */
function interceptStart(): Promise<object> {
  return new Promise((found) => {
    const inspect = (operator: object) => new Promise<void>(() => found(operator));
    Object.assign(globalThis, { [INSPECTOR]: inspect });
  });
}

/** TypeScript goes through the project's tsx if it has one, and is otherwise left to Node.js. */
async function importModule(module: string): Promise<{ default?: unknown }> {
  const tsx = isTypeScript(module) && (await importFromProject('tsx', dirname(module)));
  try {
    return (await import(pathToFileURL(resolve(module)).href)) as { default?: unknown };
  } catch (cause) {
    if (isError(cause) && cause.name === 'StartupError') throw new StartupError(cause.message, { cause });
    const place = isError(cause) ? /file:\/\/[^\s)]+/.exec(cause.stack ?? '')?.[0] : undefined;
    const problem = `Cannot load ${module}: ${messageOf(cause).split('\n')[0]}${place ? ` (${place})` : ''}`;
    const built = module.replace(/(^|[/\\])src([/\\])/, '$1dist$2').replace(/tsx?$/, 'js');
    const advice = `${module} is TypeScript. Install tsx, or build it (npm run build) and name the result, such as ${built}.`;
    throw new Error(isTypeScript(module) && !tsx ? `${advice} ${problem}` : problem, { cause });
  }
}

async function exportedOperator(module: string): Promise<object | undefined> {
  const { default: outer } = await importModule(module);
  // Compiled to CommonJS, a default export is one level down.
  const exported = typeof outer === 'object' && outer !== null && 'default' in outer ? outer.default : outer;
  if (typeof exported === 'object' && exported !== null && 'definition' in exported && 'run' in exported)
    return exported;
  return new Promise((giveUp) => {
    process.once('beforeExit', () => giveUp(undefined));
    setTimeout(() => giveUp(undefined), LATE_RUN).unref();
  });
}

/** As `loadOperator`, for commands that do not build. */
export async function loadCurrentOperator(given: string | undefined): Promise<OperatorDefinition> {
  reserveStandardOutput();
  const definition = await loadOperator(given);
  warnIfStale(builtModule(given));
  return definition;
}
