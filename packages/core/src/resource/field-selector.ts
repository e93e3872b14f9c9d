import { valueAt } from '../support/json.js';

/** One term of a field selector, such as `status.phase!=Failed`. */
export interface FieldRequirement {
  readonly field: string;
  readonly isEqual: boolean;
  readonly value: string;
}

/** A backslash keeps a comma, an equals sign or itself in a value. */
const TERM = /\s*([\w./-]+)\s*(!=|==?)((?:[^\\,=]|\\[\\,=])*)(?:,|$)/y;

/** Reads kubectl's `--field-selector`. Only the server knows which fields a kind offers. */
export function parseFieldSelector(text: string): FieldRequirement[] {
  const requirements: FieldRequirement[] = [];
  const whole = text.trim();
  for (TERM.lastIndex = 0; TERM.lastIndex < whole.length;) {
    const [, field, operator, value = ''] = TERM.exec(whole) ?? [];
    if (!field)
      throw new Error(
        `${JSON.stringify(text)} is no field selector. Write terms with = or !=, as in "type=Opaque,metadata.name!=a".`,
      );
    requirements.push({ field, isEqual: operator !== '!=', value: value.trim().replace(/\\(.)/g, '$1') });
  }
  return requirements;
}

export function formatFieldSelector(requirements: readonly FieldRequirement[] = []): string {
  return requirements
    .map(({ field, isEqual, value }) => `${field}${isEqual ? '=' : '!='}${value.replace(/[\\,=]/g, '\\$&')}`)
    .join();
}

/** Undefined if it hangs on an absent field, which the server may take for "", "0" or "false", or find elsewhere. */
export function matchesFields(requirements: readonly FieldRequirement[], object: object): boolean | undefined {
  let isKnown = true;
  for (const { field, isEqual, value } of requirements) {
    const found = valueAt(object, field.split('.'));
    if (typeof found !== 'string' && typeof found !== 'number' && typeof found !== 'boolean') isKnown = false;
    else if ((String(found) === value) !== isEqual) return false;
  }
  return isKnown || undefined;
}
