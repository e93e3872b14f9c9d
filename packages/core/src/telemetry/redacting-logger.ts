import { isError, messageOf } from '../support/errors.js';
import { REDACTED } from '../support/redactor.js';
import { type LogFields, Logger, type LogLevel } from './logger.js';

const DEEPEST_FIELD = 12;
const UNREADABLE = '[unreadable]';

/** Stands in front of any logger, the user's too: blanks Secrets' contents and known secret values. */
export class RedactingLogger extends Logger {
  constructor(
    private readonly target: Logger,
    private readonly redact: (text: string) => string,
  ) {
    super();
  }

  isEnabled(level: LogLevel): boolean {
    return this.target.isEnabled(level);
  }

  log(level: LogLevel, message: string, fields?: LogFields): void {
    if (!this.isEnabled(level)) return;
    this.target.log(level, this.#clean(message, []) as string, fields && (this.#clean(fields, []) as LogFields));
  }

  /** A getter, a proxy or a `toJSON` may throw, which costs that one value and not the line. */
  #clean(value: unknown, parents: readonly object[]): unknown {
    try {
      return this.#copy(value, parents);
    } catch {
      return parents.length === 0 && typeof value === 'object' ? { fields: UNREADABLE } : UNREADABLE;
    }
  }

  #copy(value: unknown, parents: readonly object[]): unknown {
    if (typeof value === 'string') return this.redact(value);
    if (typeof value !== 'object' || value === null) return value;
    if (parents.includes(value) || parents.length > DEEPEST_FIELD) return '[nested]';
    if (ArrayBuffer.isView(value)) return `[${value.byteLength} bytes]`;
    if (isError(value) && 'stack' in value) return this.redact(value.stack ?? messageOf(value));
    const path = [...parents, value];
    if (Array.isArray(value) || value instanceof Set) return [...value].map((item) => this.#clean(item, path));
    if ('toJSON' in value && typeof value.toJSON === 'function') return this.#clean(value.toJSON(), path);
    const isSecret = 'kind' in value && value.kind === 'Secret';
    const fields: Record<string, unknown> = {};
    for (const [name, field] of value instanceof Map ? value : Object.entries(value)) {
      const hidden = isSecret ? name === 'data' || name === 'stringData' : name === LAST_APPLIED;
      fields[String(name)] = hidden ? REDACTED : this.#clean(field, path);
    }
    return fields;
  }
}

/** kubectl copies the whole object here, a Secret's data included. */
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
