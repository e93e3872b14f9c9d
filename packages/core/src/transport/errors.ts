import type { ObjectKey } from '../resource/object.js';

/** One reason for a refusal, usually about one field. */
export interface StatusCause {
  readonly reason?: string;
  readonly message?: string;
  readonly field?: string;
}

/** The body of a refusal, as the API server words it. */
export interface FailureStatus {
  readonly code?: number;
  readonly reason?: string;
  readonly message?: string;
  readonly details?: {
    readonly name?: string;
    readonly causes?: readonly StatusCause[];
    readonly retryAfterSeconds?: number;
  };
}

/** The API server refused a request. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  /** The HTTP status, such as 409. */
  readonly code: number;
  /** Kubernetes' word for it, such as `Conflict` or `Invalid`. */
  readonly reason: string;
  readonly causes: readonly StatusCause[];
  readonly retryAfterSeconds: number | undefined;
  /** The object that the refusal is about, if it names one. */
  readonly objectName: string | undefined;

  constructor(status: FailureStatus) {
    super(status.message || `the API server answered ${status.code}`);
    this.code = status.code ?? 500;
    this.reason = status.reason ?? 'Unknown';
    this.causes = status.details?.causes ?? [];
    this.retryAfterSeconds = status.details?.retryAfterSeconds;
    this.objectName = status.details?.name;
  }
}

/** No whole answer arrived. A write may or may not have happened. */
export class ConnectionError extends Error {
  override readonly name = 'ConnectionError';
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** Whether the server says that this very object does not exist. A gateway's 404 names no object. */
export function isAbsent(error: unknown, { namespace, name }: ObjectKey): boolean {
  // The metrics API puts the namespace before the name.
  return hasCode(error, 404) && (error.objectName === name || error.objectName === `${namespace}/${name}`);
}
