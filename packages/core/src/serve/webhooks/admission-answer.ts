import type { JsonPatch } from '../../client/client.js';
import type { ResourceType } from '../../resource/resource-type.js';
import { shorten } from '../../support/shorten.js';

const MOST_REASONS = 20;

/** Collects what an admission class says about one write, and words it for the API server. */
export class AdmissionAnswer {
  patch: JsonPatch = [];
  readonly #warnings: string[] = [];
  readonly #reasons: { readonly message: string; readonly field: string | undefined }[] = [];
  #failure: string | undefined;

  constructor(
    private readonly type: ResourceType,
    private readonly name: string | undefined,
    private readonly redact: (text: string) => string,
  ) {}

  readonly warn = (message: string): void => void this.#warnings.push(message);

  readonly refuse = (message: string, field?: string): void => void this.#reasons.push({ message, field });

  /** The class threw or hung. A refusal that it gave before stands under either policy. */
  fail(message: string, policy: 'fail' | 'ignore'): void {
    if (policy === 'fail') this.#failure = message;
    else this.warn(`Not checked: ${message}`);
  }

  response(): object {
    const warnings = this.#warnings.slice(0, MOST_REASONS).map((warning) => this.#clean(warning));
    if (this.#reasons.length > 0) return { allowed: false, warnings, status: this.#refusal() };
    if (this.#failure)
      return { allowed: false, warnings, status: { code: 500, reason: 'InternalError', message: this.#failure } };
    if (this.patch.length === 0) return { allowed: true, warnings };
    const patch = Buffer.from(JSON.stringify(this.patch)).toString('base64');
    return { allowed: true, warnings, patchType: 'JSONPatch', patch };
  }

  /** In the form of the server's own validation errors, which kubectl and other clients know how to show. */
  #refusal(): object {
    const causes = this.#reasons.slice(0, MOST_REASONS).map(({ message, field }) => ({
      reason: 'FieldValueInvalid',
      message: this.#clean(message),
      field: field && this.#clean(field),
    }));
    const parts = causes.map(({ message, field }) => (field ? `${field}: ${message}` : message));
    if (this.#reasons.length > MOST_REASONS) parts.push(`and ${this.#reasons.length - MOST_REASONS} more`);
    const message = parts.join('; ');
    // kubectl prints an Invalid error from its causes, each as "field: message".
    if (causes.some(({ field }) => !field)) return { code: 403, reason: 'Forbidden', message };
    const { group, kind } = this.type;
    return { code: 422, reason: 'Invalid', message, details: { group, kind, name: this.name, causes } };
  }

  /** A warning travels in a header, and the server drops one that has a control character. */
  #clean(text: unknown): string {
    return shorten(this.redact(String(text)).replace(/\p{Cc}+/gu, ' '));
  }
}
