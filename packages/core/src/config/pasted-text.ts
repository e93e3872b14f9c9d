import { type Document, visit } from 'yaml';

/** Characters that come with text copied from a web page. YAML would misread them, or report another line. */
const SIGNS: readonly (readonly [RegExp, string])[] = [
  [/^ *(?:\u00A0[ \u00A0]*[\w.-]+:|[\w.-]+:\u00A0)/gm, 'this line has a non-breaking space. Use a plain one.'],
  [/^```/gm, 'this line is a Markdown fence. Remove it.'],
];

/** The first sign of pasting in a YAML file. Inside a block or quotes, the same characters are only text. */
export function pasteMistake(
  text: string,
  documents: readonly Document[],
): { offset: number; why: string } | undefined {
  const isText = new Uint8Array(text.length);
  for (const document of documents) {
    visit(document, {
      Scalar(_, { type, range }) {
        if (type !== 'PLAIN' && range) isText.fill(1, range[0], range[1]);
      },
    });
  }
  for (const [pattern, why] of SIGNS)
    for (const { index: offset } of text.matchAll(pattern)) if (!isText[offset]) return { offset, why };
  return undefined;
}
