import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './project.js';

/**
 * @typedef {object} Example
 * @property {string} page
 * @property {number} line The line of its opening fence.
 * @property {string} code
 * @property {string | undefined} from The project file that it quotes.
 */

const BLOCK = /^(?: *<!-- from: (\S+) -->\s*\n)?( *)```(?:ts|typescript)\b.*\n([^]*?)^ *```/dgm;

/**
 * The TypeScript blocks of a Markdown page.
 * @param {string} page
 * @param {string} markdown
 * @returns {Example[]}
 */
export function examplesIn(page, markdown) {
  const text = markdown.replaceAll('\r\n', '\n');
  return [...text.matchAll(BLOCK)].map((match) => {
    const line = text.slice(0, match.indices?.[2]?.[0]).split('\n').length;
    return { page, line, code: match[3] ?? '', from: match[1] };
  });
}

/**
 * Returns a line for each excerpt that is not in its file, and for each type error in the other examples.
 * @param {Example[]} examples
 */
export function checkExamples(examples) {
  return [...examples.flatMap(checkExcerpt), ...typeErrors(examples.filter(({ from }) => !from))];
}

/** An excerpt may be indented differently from its file. @param {string} text */
const unindented = (text) => text.replace(/^[ \t]+|\r/gm, '').trim();

/** @param {Example} example */
function checkExcerpt({ page, line, code, from }) {
  if (!from) return [];
  if (!existsSync(join(root, from))) return [`${page}:${line}: ${from} does not exist.`];
  const quoted = unindented(readFileSync(join(root, from), 'utf8')).includes(unindented(code));
  return quoted ? [] : [`${page}:${line}: this is not an excerpt of ${from}.`];
}

/** @param {Example[]} examples */
function typeErrors(examples) {
  if (examples.length === 0) return [];
  // Inside the project, so that the examples find its dependencies.
  const cache = join(root, 'node_modules/.cache');
  mkdirSync(cache, { recursive: true });
  const cwd = mkdtempSync(join(cache, 'examples-'));
  try {
    examples.forEach(({ code }, index) => writeFileSync(join(cwd, `${index}.mts`), code));
    const files = examples.map((_, index) => `${index}.mts`);
    const config = { extends: join(root, 'packages/tooling/tsconfig.json'), include: [], files };
    writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify(config));
    const tsc = [join(root, 'node_modules/typescript/bin/tsc'), '--pretty', 'false'];
    const { status, stdout, stderr } = spawnSync(process.execPath, tsc, { cwd, encoding: 'utf8' });
    if (status === 0) return [];
    return (stdout + stderr)
      .replace(/^(\d+)\.mts\((\d+),\d+\)/gm, (_, index, line) => {
        const example = examples[Number(index)];
        return `${example?.page}:${(example?.line ?? 0) + Number(line)}`;
      })
      .trimEnd()
      .split('\n');
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
