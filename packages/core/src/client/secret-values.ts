import type { KubernetesObject } from '../resource/object.js';
import { isSecretType, type ResourceType } from '../resource/resource-type.js';
import { isObject } from '../support/json.js';
import { Redactor } from '../support/redactor.js';
import { ApiError } from '../transport/errors.js';

/** Teaches a redactor the values of a Secret, or of a patch for one. */
export function addSecretValues(redactor: Redactor, secret: unknown): void {
  if (Array.isArray(secret)) for (const operation of secret) addSecretValues(redactor, asSecret(operation));
  if (!isObject(secret)) return;
  for (const value of valuesOf(secret['stringData'])) redactor.add(value);
  for (const value of valuesOf(secret['data'])) {
    redactor.add(value);
    redactor.add(Buffer.from(value, 'base64').toString());
  }
}

/** What one operation of a JSON patch holds, in the shape of a Secret. */
function asSecret(operation: unknown): unknown {
  if (!isObject(operation)) return undefined;
  const { path, value } = operation;
  const [, field, key] = String(path).split('/');
  return field ? { [field]: key === undefined ? value : { value } } : value;
}

const MOST_SEEN = 256;

/** The data of the Secrets that were last read or written by hand, since a command may be given their values. */
export class SeenSecrets {
  readonly #byUid = new Map<string, object>();

  note<R extends KubernetesObject>(type: ResourceType<R>, object: R): R {
    if (!isSecretType(type) || !('data' in object) || !isObject(object.data)) return object;
    this.#byUid.delete(object.metadata.uid);
    this.#byUid.set(object.metadata.uid, { data: { ...object.data } });
    for (const oldest of this.#byUid.keys()) {
      if (this.#byUid.size <= MOST_SEEN) break;
      this.#byUid.delete(oldest);
    }
    return object;
  }

  redactor(parent: Redactor | undefined): Redactor {
    const redactor = new Redactor(parent);
    for (const secret of this.#byUid.values()) addSecretValues(redactor, secret);
    return redactor;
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
