import { quotedForms } from './quoted-forms.js';

export const REDACTED = '[redacted]';

/** Shorter values would blank ordinary words and numbers out of messages. */
const SHORTEST_SECRET = 4;
/** Rotated tokens must not pile up for ever. */
const MOST_SECRETS = 1000;

function formsOf(secret: string): string[] {
  const value = secret.trim();
  return value.length < SHORTEST_SECRET ? [] : [...quotedForms(value), Buffer.from(secret).toString('base64')];
}

/** Removes known secret values from text, in their plain, base64 and quoted forms. */
export class Redactor {
  readonly #secrets = new Set<string>();
  #longestFirst: string[] | undefined;

  constructor(private readonly parent?: Redactor) {}

  add(secret: string): void {
    for (const form of formsOf(secret)) this.#secrets.add(form);
    this.#longestFirst = undefined;
  }

  /** Adds a credential that is replaced from time to time. Only the most recent ones are remembered. */
  addRotating(secret: string): void {
    if (this.#secrets.has(secret.trim())) return;
    this.add(secret);
    this.#rotating.push(secret);
    if (this.#rotating.length <= MOST_SECRETS) return;
    for (const form of formsOf(this.#rotating.shift() ?? '')) this.#secrets.delete(form);
  }

  readonly #rotating: string[] = [];

  redact(text: string): string {
    this.#longestFirst ??= [...this.#secrets].sort((a, b) => b.length - a.length);
    const clean = this.#longestFirst.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
    return this.parent ? this.parent.redact(clean) : clean;
  }
}
