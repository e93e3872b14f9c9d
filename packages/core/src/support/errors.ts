/** Throw this when trying again cannot help. The resource reports it and waits for its next change or resync. */
export class TerminalError extends Error {
  override readonly name: string = 'TerminalError';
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

/** Goes by shape, since errors from Node.js itself are of another realm under jest. */
export function isError(thrown: unknown): thrown is Error {
  return typeof thrown === 'object' && thrown !== null && 'message' in thrown && typeof thrown.message === 'string';
}

export function asError(thrown: unknown): Error {
  if (isError(thrown)) return thrown;
  return new Error(typeof thrown === 'object' ? JSON.stringify(thrown) : String(thrown as string));
}

export function messageOf(thrown: unknown): string {
  const error = asError(thrown);
  // A refused connection to a name with several addresses has an empty message.
  if (!error.message && 'errors' in error && Array.isArray(error.errors)) return error.errors.map(messageOf).join('; ');
  return error.message || error.name;
}
