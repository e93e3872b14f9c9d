// Turns failed requests and broken connections into errors that a user can read.
import { STATUS_CODES } from 'node:http';
import { asError, messageOf } from '../support/errors.js';
import { parseJson } from '../support/json.js';
import { ApiError, ConnectionError, type FailureStatus } from './errors.js';

/** Text that is not a Status comes from a proxy, and may be a whole page. */
const LONGEST_QUOTE = 200;

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

export function connectionError(server: string, cause: unknown): ConnectionError {
  const why = oneLine(typeof cause === 'string' ? cause : messageOf(cause));
  const options = typeof cause === 'string' ? undefined : { cause };
  return new ConnectionError(`Cannot reach the API server at ${server}: ${why}`, options);
}

/** Whether the peer had closed the socket. */
export function isReset(cause: unknown): boolean {
  const error = asError(cause);
  return 'code' in error && ['ECONNRESET', 'EPIPE'].includes(String(error.code));
}

export function refusal(code: number, retryAfter: string | undefined, body: string): ApiError {
  const status = statusIn(body);
  const quote = oneLine(body).slice(0, LONGEST_QUOTE);
  return new ApiError({
    code,
    reason: status?.reason || STATUS_CODES[code]?.replaceAll(' ', ''),
    message: status ? status.message : `the API server answered ${code}${quote && `: ${quote}`}`,
    details: { ...status?.details, retryAfterSeconds: secondsIn(retryAfter) ?? status?.details?.retryAfterSeconds },
  });
}

function statusIn(body: string): FailureStatus | undefined {
  const parsed = parseJson(body) as FailureStatus | null | undefined;
  return typeof parsed?.message === 'string' || typeof parsed?.reason === 'string' ? parsed : undefined;
}

/** Retry-After holds seconds or a date. */
function secondsIn(header: string | undefined): number | undefined {
  if (!header) return undefined;
  const seconds = /^\d+$/.test(header) ? Number(header) : Math.ceil((Date.parse(header) - Date.now()) / 1000);
  return Number.isNaN(seconds) ? undefined : Math.max(seconds, 0);
}
