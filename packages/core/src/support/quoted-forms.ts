const NEEDS_NO_ESCAPE = /^[^"\\<>&\p{C}\p{Z}]*$/u;
const GO_ESCAPES: Readonly<Record<string, string>> = {
  '\u0007': '\\a',
  '\b': '\\b',
  '\f': '\\f',
  '\n': '\\n',
  '\r': '\\r',
  '\t': '\\t',
  '\v': '\\v',
  '"': '\\"',
  '\\': '\\\\',
  ' ': ' ',
};

/** The text as it is, and as JavaScript or Go write it between quotes. An error may quote JSON, so also quoted twice. */
export function quotedForms(text: string): string[] {
  if (NEEDS_NO_ESCAPE.test(text)) return [text];
  const quote = (each: string) => [each, asJson(each), asGoJson(each), asGoString(each)];
  return [...new Set([...new Set(quote(text))].flatMap(quote))];
}

function asJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

/** As Go's encoding/json. */
function asGoJson(text: string): string {
  return asJson(text).replace(/[<>&\u2028\u2029]/g, (character) => `\\u${hex(character, 4)}`);
}

/** As Go's `%q`. */
function asGoString(text: string): string {
  return text.replace(/["\\\p{C}\p{Z}]/gu, (character) => {
    if (character.length > 1) return `\\U${hex(character, 8)}`;
    return GO_ESCAPES[character] ?? (character < '\u0080' ? `\\x${hex(character, 2)}` : `\\u${hex(character, 4)}`);
  });
}

function hex(character: string, digits: number): string {
  return (character.codePointAt(0) ?? 0).toString(16).padStart(digits, '0');
}
