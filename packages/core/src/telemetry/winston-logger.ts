import winston from 'winston';
import { describeValue, messageOf, StartupError } from '../support/errors.js';
import { type LogFields, Logger, type LogLevel } from './logger.js';

export interface LogOptions {
  readonly level: LogLevel | 'silent';
  readonly format: 'json' | 'text' | 'auto';
}

const RANK = { silent: -1, error: 0, warn: 1, info: 2, debug: 3 };
const COLOUR: Record<string, number> = { error: 31, warn: 33, info: 32, debug: 90 };

/** A transport keeps listeners for each logger that it has joined, so all starts of an operator use one logger. */
const loggerOfTransports = new WeakMap<readonly winston.transport[], winston.Logger>();

/** Hands the operator's lines to winston. */
export class WinstonLogger extends Logger {
  private constructor(
    private readonly write: (line: winston.LogEntry) => void,
    readonly isEnabled: (level: LogLevel) => boolean,
  ) {
    super();
  }

  /** The default: JSON lines on standard output, or readable ones on a terminal. */
  static toConsole({ level, format }: LogOptions, env: NodeJS.ProcessEnv): Logger {
    const terminal = process.stdout.isTTY;
    const readable = format === 'text' || (format === 'auto' && terminal);
    const logger = winston.createLogger({
      level: 'debug',
      format: readable ? textFormat(terminal && !env['NO_COLOR']) : jsonFormat(),
      transports: [new winston.transports.Console()],
    });
    const write = (line: winston.LogEntry): void => {
      if (process.stdout.listenerCount('error', dropLine) === 0) process.stdout.on('error', dropLine);
      logger.log(line);
    };
    return new WinstonLogger(write, upTo(level));
  }

  /** Transports get the operator's level and format. A logger has its own. */
  static toUsers(given: winston.Logger | readonly winston.transport[], { level, format }: LogOptions): Logger {
    if ('isLevelEnabled' in Object(given)) return WinstonLogger.#toLogger(given as winston.Logger);
    if (!isTransportList(given))
      throw new StartupError('new Operator(…): winston must be a winston logger, or a list of one or more transports.');
    let logger = loggerOfTransports.get(given);
    if (!logger) {
      logger = winston.createLogger({ level: 'debug', transports: [...given] });
      // winston passes on a transport's errors, and with no listener they would end the process.
      logger.on('error', dropLine).once('error', (error) => {
        process.emitWarning(`A winston transport failed, so log lines may be lost: ${messageOf(error)}`);
      });
      loggerOfTransports.set(given, logger);
    }
    logger.format = format === 'text' ? textFormat(false) : jsonFormat();
    return new WinstonLogger(logger.log.bind(logger), upTo(level));
  }

  static #toLogger(logger: winston.Logger): Logger {
    // winston's syslog levels spell it "warning".
    const named = (level: string) => (level === 'warn' && !('warn' in logger.levels) ? 'warning' : level);
    if (!['error', 'warn', 'info', 'debug'].every((level) => named(level) in logger.levels))
      throw new StartupError('new Operator(…): the winston logger needs the levels error, warn, info and debug.');
    return new WinstonLogger(
      (line) => logger.log({ ...line, level: named(line.level) }),
      (level) => logger.isLevelEnabled(named(level)),
    );
  }

  log(level: LogLevel, message: string, fields?: LogFields): void {
    if (!this.isEnabled(level)) return;
    const line = { time: new Date().toISOString(), level, message };
    // Twice, so that these three come first and no field replaces them.
    this.write({ ...line, ...fields, ...line });
  }
}

function upTo(lowest: LogOptions['level']): (level: LogLevel) => boolean {
  return (level) => RANK[level] <= RANK[lowest];
}

function isTransportList(value: unknown): value is readonly winston.transport[] {
  return Array.isArray(value) && value.length > 0 && value.every((item) => typeof item?.log === 'function');
}

/** winston's own JSON format sets up its serializer anew for each line. */
function jsonFormat(): winston.Logform.Format {
  return winston.format.printf(fieldText);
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
