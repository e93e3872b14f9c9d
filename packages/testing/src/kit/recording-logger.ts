import { type LogFields, Logger, type LogLevel } from '../../../core/src/index.js';

/** One line of an operator's log, with its fields beside its message. */
export type LogLine = LogFields & { readonly level: LogLevel; readonly message: string };

/** Keeps every line, of every level. */
export class RecordingLogger extends Logger {
  readonly lines: LogLine[] = [];

  isEnabled(): boolean {
    return true;
  }

  log(level: LogLevel, message: string, fields?: LogFields): void {
    this.lines.push({ ...fields, level, message });
  }
}
