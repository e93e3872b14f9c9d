import { inspect, types } from 'node:util';

/** What `ReconcileError` and `TerminalError` take. */
export interface FailureOptions extends ErrorOptions {
  /** The reason in the conditions and the Event: one word in UpperCamelCase, such as `StorageCannotShrink`. */
  readonly reason?: string | undefined;
}

/** Not a field, since users' subclasses may have a `reason` of their own. */
const chosenReasons = new WeakMap<Error, string>();

/** A failure with a reason of your choice. It is retried like any other. */
export class ReconcileError extends Error {
  override readonly name: string = 'ReconcileError';

  constructor(message?: string, options?: FailureOptions) {
    super(message, options);
    if (typeof options?.reason === 'string') chosenReasons.set(this, options.reason);
  }
}

/** Throw this when trying again cannot help. The resource reports it and waits for its next change or resync. */
export class TerminalError extends ReconcileError {
  override readonly name: string = 'TerminalError';
}

/** The reason of the first of these errors that was given one. It has not been checked. */
export function chosenReasonOf(errors: readonly (Error | undefined)[]): string | undefined {
  return errors.map((error) => error && chosenReasons.get(error)).find((reason) => reason !== undefined);
}

/** Mistakes that stop an operator from starting. The message is complete, so it is printed with no stack. */
export class StartupError extends Error {
  override readonly name: string = 'StartupError';
  readonly problems: readonly string[];

  constructor(problems: string | readonly string[], options?: ErrorOptions) {
    const list = typeof problems === 'string' ? [problems] : problems;
    super(list.join('\n'), options);
    this.problems = list;
  }
}

/** Goes by shape, since errors from Node.js itself are of another realm under jest. It never throws. */
export function isError(thrown: unknown): thrown is Error {
  return typeof thrown === 'object' && thrown !== null && textAt(thrown, 'message') !== undefined;
}

/** An error whose name, message and stack are safe to read, whatever was thrown. It never throws. */
export function asError(thrown: unknown): Error {
  if (!isError(thrown)) return new Error(describeValue(thrown));
  return isSafeToRead(thrown) ? thrown : new Error(textAt(thrown, 'message'));
}

/** Says what was thrown, in words. It never throws. */
export function messageOf(thrown: unknown): string {
  const error = asError(thrown);
  return textAt(error, 'message') || messagesWithin(error) || textAt(error, 'name') || 'Error';
}

/** Any value as text: an object as JSON where that is possible, and otherwise its top level. It never throws. */
export function describeValue(value: unknown): string {
  if (typeof value !== 'object' && typeof value !== 'function') return String(value as string);
  return (
    unlessThrown(() => JSON.stringify(value)) ??
    unlessThrown(() => inspect(value, { depth: 0, breakLength: Infinity, customInspect: false })) ??
    'a value that cannot be read'
  );
}

/** A refused connection to a name with several addresses has an empty message, and one error for each. */
function messagesWithin(error: Error): string | undefined {
  return unlessThrown(() => {
    if (!('errors' in error) || !Array.isArray(error.errors)) return undefined;
    return error.errors.map((inner) => asError(inner).message).join('; ');
  });
}

function isSafeToRead(error: Error): boolean {
  const isText = (part: unknown) => part === undefined || typeof part === 'string';
  return !types.isProxy(error) && unlessThrown(() => isText(error.name) && isText(error.stack)) === true;
}

function textAt(object: object, key: string): string | undefined {
  const value = unlessThrown((): unknown => Reflect.get(object, key));
  return typeof value === 'string' ? value : undefined;
}

/** Gives nothing if the function throws. */
export function unlessThrown<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
