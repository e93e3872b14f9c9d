import { messageOf, unlessThrown } from '../support/errors.js';
import { type LogFields, Logger, type LogLevel } from './logger.js';

/** Never throws. A line on which the target throws or rejects goes to the fallback instead. */
export class GuardedLogger extends Logger {
  constructor(
    private readonly target: Logger,
    private readonly fallback: Logger,
    private readonly redact: (text: string) => string,
  ) {
    super();
  }

  isEnabled(level: LogLevel): boolean {
    try {
      return this.target.isEnabled(level);
    } catch {
      return this.fallback.isEnabled(level);
    }
  }

  log(level: LogLevel, message: string, fields?: LogFields): void {
    try {
      // The method is typed as void, which an async one satisfies too.
      const result: unknown = this.target.log(level, message, fields);
      if (result) Promise.resolve(result).catch((error: unknown) => this.#divert(level, message, fields, error));
    } catch (error) {
      this.#divert(level, message, fields, error);
    }
  }

  #divert(level: LogLevel, message: string, fields: LogFields | undefined, error: unknown): void {
    // If this fails too, there is nowhere left to say so.
    unlessThrown(() => this.fallback.log(level, message, { ...fields, loggerError: this.redact(messageOf(error)) }));
  }
}
