import { asError, parseKey } from '../../../core/src/internal.js';
import { explanationText } from '../explanation-text.js';
import type { OperatorTest } from './operator-test.js';
import type { LogLine } from './recording-logger.js';

const MOST_LINES = 40;
const MOST_PRIMARIES = 5;
const MOST_RUNS = 3;

/** Adds the operator's log and explanations to the error itself, so that any test runner prints them with it. */
export function withReport(thrown: unknown, test: OperatorTest): Error {
  const error = asError(thrown);
  const log = [`The operator's log:`, ...test.logs.slice(-MOST_LINES).map(lineText)].join('\n  ');
  const report = `\n\n${[log, ...explanations(test)].join('\n\n')}\n`;
  const { message, stack } = error;
  // Defined, since some errors have only a getter.
  const set = (name: string, value: unknown) =>
    Reflect.defineProperty(error, name, { value, configurable: true, writable: true });
  set('message', message + report);
  set(
    'stack',
    message && stack?.includes(message) ? stack.replace(message, () => message + report) : `${stack}${report}`,
  );
  return error;
}

function lineText({ level, message, controller, resource, reconcileId: _, ...fields }: LogLine): string {
  const details = Object.keys(fields).length > 0 && JSON.stringify(fields);
  return [level.padEnd(5), controller, resource, message, details].filter(Boolean).join(' ');
}

function explanations(test: OperatorTest): string[] {
  if (!test.isRunning) return [];
  const all = test.runtimes
    .flatMap(({ assembly }) => assembly.controllers)
    .flatMap(({ spec, primaries }) =>
      [...primaries.entries()].flatMap(([key]) =>
        test.explain(spec.resource, parseKey(key)).filter(({ controller }) => controller === spec.name),
      ),
    );
  const troubles = ({ conditions }: (typeof all)[number]) =>
    conditions.filter(({ status }) => status !== 'True').length;
  return all
    .toSorted((a, b) => troubles(b) - troubles(a))
    .slice(0, MOST_PRIMARIES)
    .map((explanation) => explanationText({ ...explanation, runs: explanation.runs.slice(-MOST_RUNS) }));
}
