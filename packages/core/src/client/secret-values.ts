import { isObject } from '../support/json.js';
import { Redactor } from '../support/redactor.js';
import { ApiError } from '../transport/errors.js';

/** Teaches a redactor the values of a Secret, or of a patch for one. */
export function addSecretValues(redactor: Redactor, secret: unknown): void {
  if (!isObject(secret)) return;
  for (const value of valuesOf(secret['stringData'])) redactor.add(value);
  for (const value of valuesOf(secret['data'])) {
    redactor.add(value);
    redactor.add(Buffer.from(value, 'base64').toString());
  }
}

function valuesOf(field: unknown): string[] {
  const values = isObject(field) ? Object.values(field) : [];
  return values.filter((value) => typeof value === 'string' || typeof value === 'number').map(String);
}

/** Validation errors and admission webhooks quote what they refuse. */
export function withoutSecretValues(error: unknown, secret: unknown): unknown {
  if (!(error instanceof ApiError)) return error;
  const redactor = new Redactor();
  addSecretValues(redactor, secret);
  const causes = error.causes.map((cause) => ({ ...cause, message: redactor.redact(cause.message ?? '') }));
  const { code, reason, retryAfterSeconds, objectName } = error;
  return new ApiError({
    code,
    reason,
    message: redactor.redact(error.message),
    details: { name: objectName, causes, retryAfterSeconds },
  });
}
