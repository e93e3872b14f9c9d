export type LogLevel = 'error' | 'warn' | 'info' | 'debug';
export type LogFields = Readonly<Record<string, unknown>>;

/** Inject this to log, or provide your own to send the operator's lines elsewhere. */
export abstract class Logger {
  abstract isEnabled(level: LogLevel): boolean;
  abstract log(level: LogLevel, message: string, fields?: LogFields): void;

  error(message: string, fields?: LogFields): void {
    this.log('error', message, fields);
  }

  warn(message: string, fields?: LogFields): void {
    this.log('warn', message, fields);
  }

  info(message: string, fields?: LogFields): void {
    this.log('info', message, fields);
  }

  debug(message: string, fields?: LogFields): void {
    this.log('debug', message, fields);
  }

  /** A logger that adds these fields to every line. */
  child(fields: LogFields): Logger {
    return new ChildLogger(this, fields);
  }
}

class ChildLogger extends Logger {
  constructor(
    private readonly parent: Logger,
    private readonly fields: LogFields,
  ) {
    super();
  }

  isEnabled(level: LogLevel): boolean {
    return this.parent.isEnabled(level);
  }

  log(level: LogLevel, message: string, fields?: LogFields): void {
    if (this.isEnabled(level)) this.parent.log(level, message, { ...this.fields, ...fields });
  }
}
