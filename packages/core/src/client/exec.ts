import type { ObjectKey } from '../resource/object.js';
import { messageOf } from '../support/errors.js';
import { Redactor } from '../support/redactor.js';
import type { FailureStatus } from '../transport/errors.js';
import { oneLine } from '../transport/failures.js';
import type { ExecRequest } from '../transport/transport.js';
import type { ExecOptions, ExecResult } from './client.js';

/** The most bytes of a log, or of a command's output, unless the caller says otherwise. */
export const MOST_OUTPUT = 4 * 2 ** 20;
const LONGEST_QUOTE = 300;

/** A command in a Pod failed, or could not be run. */
export class ExecError extends Error {
  override readonly name = 'ExecError';
  /** Private, since loggers print an error's own fields, and the output is not redacted. */
  readonly #output: ExecResult;

  /** @internal */
  constructor(
    message: string,
    /** Absent if the command did not start, or its end was not seen. */
    readonly exitCode: number | undefined,
    output: ExecResult,
    options?: ErrorOptions,
  ) {
    super(message, options);
    this.#output = output;
  }

  get stdout(): string {
    return this.#output.stdout;
  }

  get stderr(): string {
    return this.#output.stderr;
  }
}

export interface ExecServices {
  send(request: Omit<ExecRequest, 'guard'>): Promise<FailureStatus>;
  /** Knows the secret values that a message must not show. */
  redactor(): Redactor;
  /** Errors that pass as they are, because the runtime acts on them. */
  isFence(error: unknown): boolean;
}

export function requirePositive(name: string, value: number | undefined): void {
  if (value !== undefined && !(Number.isSafeInteger(value) && value > 0))
    throw new Error(`${name} must be a whole number above 0, not ${String(value)}.`);
}

/** Runs a command, gathers its output, and words its failure. */
export async function runCommand(
  { namespace = '', name }: ObjectKey,
  command: readonly string[],
  options: ExecOptions,
  services: ExecServices,
): Promise<ExecResult> {
  const { container, timeout, signal, maxBytes = MOST_OUTPUT } = options;
  if (!Array.isArray(command) || !command[0] || !command.every((word) => typeof word === 'string'))
    throw new Error(`A command is a list of texts, the program first, such as ['ls', '-l']. No shell reads it.`);
  requirePositive('maxBytes', maxBytes);
  requirePositive('timeout', timeout);
  const stdin = options.stdin?.length ? Buffer.from(options.stdin) : undefined;

  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  let size = 0;
  const onOutput: ExecRequest['onOutput'] = (stream, chunk) => {
    size += chunk.length;
    if (size > maxBytes) throw new Error(`its output is over the limit of ${maxBytes} bytes (maxBytes)`);
    chunks[stream].push(chunk);
  };
  const output = () => ({
    stdout: Buffer.concat(chunks.stdout).toString(),
    stderr: Buffer.concat(chunks.stderr).toString(),
  });
  const failure = (why: string, exitCode?: number, cause?: unknown): ExecError => {
    const redactor = new Redactor(services.redactor());
    if (stdin) redactor.add(stdin.toString());
    // Redacted before it is quoted or cut, either of which could hide a value from the redactor.
    const words = command.map((word) => quoted(redactor.redact(word))).join(' ');
    const shown = words.length > LONGEST_QUOTE ? `${words.slice(0, LONGEST_QUOTE)}…` : words;
    const printed = output();
    const said = exitCode ? oneLine(redactor.redact(printed.stderr || printed.stdout)).slice(-LONGEST_QUOTE) : '';
    const place = `Pod ${namespace}/${name}${container ? `, container ${container}` : ''}`;
    const reason = redactor.redact(why);
    const message = `The command \`${shown}\` failed in ${place}: ${reason}${said && `: ${said}`}`;
    return new ExecError(message, exitCode, printed, cause && reason === why ? { cause } : undefined);
  };

  let status: FailureStatus & { status?: string };
  try {
    status = await services.send({ namespace, name, container, command, stdin, timeout, signal, onOutput });
  } catch (error) {
    signal?.throwIfAborted();
    throw services.isFence(error) ? error : failure(messageOf(error), undefined, error);
  }
  if (status.status === 'Success') return output();
  const exitCode = Number(status.details?.causes?.find(({ reason }) => reason === 'ExitCode')?.message);
  throw exitCode ? failure(`exit code ${exitCode}`, exitCode) : failure(status.message ?? 'no reason was given');
}

const quoted = (word: string): string => (/^[\w@%+=:,./[\]-]+$/.test(word) ? word : JSON.stringify(word));
