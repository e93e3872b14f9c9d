/** The text of a file that users save. `refusal` words the error for the first line that is not UTF-8. */
export function decodeFile(bytes: Uint8Array, refusal: (line: number) => string): string {
  const text = new TextDecoder().decode(bytes);
  const foreign = text.search(/[\0\uFFFD]/);
  if (foreign < 0) return text.replaceAll(/\r\n?/g, '\n');
  throw new Error(`${refusal(text.slice(0, foreign).split('\n').length)} not UTF-8 text. Save the file as UTF-8.`);
}
