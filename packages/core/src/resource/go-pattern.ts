// The API server reads patterns with Go's regexp package, which differs from JavaScript's.

/** Lookaround, back references, escapes that Go lacks or reads in another way, and very long repeats. */
const NOT_IN_GO = /\(\?<?[=!]|\\[1-9ukcpP]|\[\^?\]|\{(\d+,)?\d{4,}/;
const TOKEN = /\\x[\da-f]{2}|\\.|\[(?:\\.|[^\]\\])*\]|\{\d+(?:,\d*)?\}|./gis;
const ESCAPE = /\\x[\da-f]{2}|\\./gis;
const SHARED_ESCAPE = /^\\(x..|[dDwWsSbBfnrtv]|[ -/:-@[-`{-~])$/;
/** In a class: a backspace, a POSIX class, or a range that ends in a class. */
const ODD_CLASS = /\\[bB]|.\[:|[^[\\^]-\\[dDwWsS]/;
/** What `\s` matches in JavaScript and not in Go. */
const MORE_SPACES = String.raw`\v\p{Z}\x{FEFF}`;
/** Go multiplies the counts of nested repeats. */
const MOST_REPEATS = 1000;

/** A pattern under which Go accepts the text that JavaScript accepts under `source`, if there is one. */
export function goPattern(source: string): string | undefined {
  const tokens = source.match(TOKEN) ?? [];
  const isShared =
    !NOT_IN_GO.test(source) &&
    !/[\ud800-\udfff]/.test(source) &&
    (source.match(ESCAPE) ?? []).every((escape) => SHARED_ESCAPE.test(escape)) &&
    !tokens.some(isOddClass);
  return isShared && deepestRepeat(tokens) <= MOST_REPEATS ? tokens.map(withAllSpaces).join('') : undefined;
}

function isOddClass(token: string): boolean {
  return token.startsWith('[') && (ODD_CLASS.test(token) || (token.startsWith('[^') && token.includes('\\S')));
}

function withAllSpaces(token: string): string {
  if (token === '\\s') return `[${MORE_SPACES}\\s]`;
  if (!token.startsWith('[') || token.startsWith('[^') || token.includes('\\S')) return token;
  return token.replace(ESCAPE, (escape) => (escape === '\\s' ? MORE_SPACES + escape : escape));
}

/** The greatest product of the counts of repeats that hold each other. */
function deepestRepeat(tokens: readonly string[]): number {
  const enclosing: number[] = [];
  let inGroup = 1;
  let inLastAtom = 1;
  for (const token of tokens) {
    const count = /^\{.*?(\d+),?\}$/.exec(token)?.[1];
    if (count) inLastAtom *= Math.max(Number(count), 1);
    else if (token === '(') {
      enclosing.push(inGroup);
      inGroup = inLastAtom = 1;
    } else if (token === ')') [inLastAtom, inGroup] = [inGroup, enclosing.pop() ?? 1];
    else inLastAtom = 1;
    inGroup = Math.max(inGroup, inLastAtom);
  }
  return inGroup;
}
