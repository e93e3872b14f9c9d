import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Operator, StartupError } from '../../core/src/index.js';
import { INSPECTOR, isError, messageOf, type OperatorDefinition } from '../../core/src/internal.js';
import { builtModule, existingModule } from './project.js';
import { reserveStandardOutput, tell } from './terminal.js';

/** How long a module that has finished loading gets to call run(), as an unawaited `main()` would. */
const LATE_RUN = 5000;

/** Imports a built module and gives the operator that it runs or exports. No operator can start in this process after. */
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
    // A program that embeds its operator calls start(), which would reach the user's current cluster.
    Operator.prototype.start = function (this: Operator) {
      return inspect(this);
    };
  });
}

async function exportedOperator(module: string): Promise<object | undefined> {
  const exports = (await import(pathToFileURL(resolve(module)).href).catch((cause: unknown) => {
    if (isError(cause) && cause.name === 'StartupError') throw new StartupError(cause.message, { cause });
    const place = isError(cause) ? /file:\/\/[^\s)]+/.exec(cause.stack ?? '')?.[0] : undefined;
    throw new Error(`Cannot load ${module}: ${messageOf(cause).split('\n')[0]}${place ? ` (${place})` : ''}`, {
      cause,
    });
  })) as { default?: unknown };
  const exported = exports.default;
  if (typeof exported === 'object' && exported !== null && 'definition' in exported && 'run' in exported)
    return exported;
  return new Promise((giveUp) => {
    process.once('beforeExit', () => giveUp(undefined));
    setTimeout(() => giveUp(undefined), LATE_RUN).unref();
  });
}

/** As `loadOperator`, for commands that do not build: an old build would give a wrong answer with no sign of it. */
export async function loadCurrentOperator(given: string | undefined): Promise<OperatorDefinition> {
  reserveStandardOutput();
  const definition = await loadOperator(given);
  const built = dirname(builtModule(given));
  const sources = join(built, '../src');
  if (existsSync(sources) && lastChange(sources, /\.m?ts$/) > lastChange(built, /\.m?js$/))
    tell(`warning: ${sources} has changed since ${built} was built. Run npm run build.`);
  return definition;
}

function lastChange(folder: string, pattern: RegExp): number {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) => pattern.test(file));
  const times = files.map((file) => statSync(join(folder, file), { throwIfNoEntry: false })?.mtimeMs ?? 0);
  return times.reduce((latest, time) => Math.max(latest, time), 0);
}
