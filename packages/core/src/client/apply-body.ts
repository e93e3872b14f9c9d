// The server reads an apply as YAML, which is not quite a superset of JSON.

export const APPLY_TYPE = 'application/apply-patch+yaml';

/** YAML refuses these, or reads them as line breaks or a byte order mark. */
const NOT_PLAIN = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** JSON that means the same when it is read as YAML. */
export function applyBody(content: object): string {
  return JSON.stringify(content).replace(NOT_PLAIN, escaped);
}

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
