import winston from 'winston';
import { describeValue } from '../support/errors.js';
import { type LogFields, Logger, type LogLevel } from './logger.js';

export interface LogOptions {
  readonly level: LogLevel | 'silent';
  readonly format: 'json' | 'text' | 'auto';
}

const RANK = { silent: -1, error: 0, warn: 1, info: 2, debug: 3 };
const COLOUR: Record<string, number> = { error: 31, warn: 33, info: 32, debug: 90 };

/** The default logger: JSON lines on standard output, or readable ones on a terminal. */
export class WinstonLogger extends Logger {
  readonly #winston: winston.Logger;
  readonly #rank: number;

  constructor({ level, format }: LogOptions, env: NodeJS.ProcessEnv) {
    super();
    const terminal = process.stdout.isTTY;
    const readable = format === 'text' || (format === 'auto' && terminal);
    this.#rank = RANK[level];
    this.#winston = winston.createLogger({
      level: 'debug',
      format: readable ? textFormat(terminal && !env['NO_COLOR']) : winston.format.json({ deterministic: false }),
      transports: [new winston.transports.Console()],
    });
  }

  isEnabled(level: LogLevel): boolean {
    return RANK[level] <= this.#rank;
  }

  log(level: LogLevel, message: string, fields?: LogFields): void {
    if (!this.isEnabled(level)) return;
    if (process.stdout.listenerCount('error', dropLine) === 0) process.stdout.on('error', dropLine);
    const line = { time: new Date().toISOString(), level, message };
    // Twice, so that these three come first and no field replaces them.
    this.#winston.log({ ...line, ...fields, ...line });
  }
}

/** With no listener, a write to a closed pipe or a full disk would end the process. */
function dropLine(): void {}

function fieldText(value: unknown): string {
  try {
    return JSON.stringify(value, (_, part: unknown) => (typeof part === 'bigint' ? String(part) : part));
  } catch {
    return describeValue(value);
  }
}

function textFormat(colour: boolean): winston.Logform.Format {
  const paint = (code: number | undefined, text: string): string => (colour ? `\x1b[${code}m${text}\x1b[0m` : text);
  return winston.format.printf(({ time, level, message, controller, resource, stack, ...fields }) => {
    const subject = [controller, resource].filter((part) => typeof part === 'string').join(' ');
    const details = Object.entries(fields).map(([name, value]) => `${name}=${fieldText(value)}`);
    const parts = [
      paint(90, String(time).slice(11, 23)),
      paint(COLOUR[level], level.padEnd(5)),
      subject && paint(36, printable(subject)),
      printable(String(message)),
      details.length > 0 && paint(90, details.join(' ')),
    ];
    const frames = typeof stack === 'string' ? stack.split('\n').filter((line) => /^\s+at /.test(line)) : [];
    return [parts.filter(Boolean).join(' '), ...frames.map((frame) => paint(90, printable(frame)))].join('\n');
  });
}

/** Text from a resource must not start a line of its own or drive the terminal. */
function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (control) => (control === '\n' ? '\\n' : ' '));
}
