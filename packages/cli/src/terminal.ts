const writeResult = process.stdout.write.bind(process.stdout);

/** Results go to standard output, and all else to standard error, so that a pipe gets only the result. */
export function print(text: string): void {
  writeResult(text.endsWith('\n') ? text : `${text}\n`);
}

/** From now on, what other code writes to standard output goes to standard error. */
export function reserveStandardOutput(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

export function tell(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** Keeps text from a cluster or a file from starting a line of its own, or driving the terminal. */
export function inert(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

export function table(rows: readonly (readonly string[])[], indent = ''): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const line = (row: readonly string[]) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('   ');
  return rows.map((row) => indent + inert(line(row)).trimEnd());
}

/** Ends the process once its output has left, whatever the user's module has left open. */
export async function exit(code: number): Promise<never> {
  await new Promise((resolve) => writeResult('', resolve));
  await new Promise((resolve) => process.stderr.write('', resolve));
  process.exit(code);
}
