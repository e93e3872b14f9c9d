import { messageOf } from '../../core/src/internal.js';
import { inert, tell } from './terminal.js';

/** Errors of these classes are bugs, and need their stack. */
export function tellError(error: unknown): void {
  const isBug = error instanceof TypeError || error instanceof ReferenceError || error instanceof RangeError;
  const lines = (isBug ? String(error.stack) : messageOf(error)).split('\n');
  tell(`error: ${lines.map(inert).join('\n')}`);
}
