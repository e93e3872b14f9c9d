import { asError, messageOf } from '../support/errors.js';
import { isSecretType, type ResourceType } from './resource-type.js';

/** An error about a Secret may quote a part of it, as JSON.parse does, which no redactor would find. */
export function quoteError(type: ResourceType, error: unknown): string {
  return isSecretType(type) ? asError(error).name : messageOf(error);
}
