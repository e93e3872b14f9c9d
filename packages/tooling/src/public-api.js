// The public API: each entry point's exports, and every declaration that their signatures lead to.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix, sep } from 'node:path';
import { readModule } from './declarations.js';
import { root } from './project.js';

export const SNAPSHOT = 'packages/tooling/public-api.txt';
export const UPDATE = 'node packages/tooling/src/update-api.js';

/**
 * @typedef {import('./declarations.js').Declaration} Declaration
 * @typedef {import('./declarations.js').Link} Link
 *
 * @typedef {object} Api
 * @property {Map<string, string[]>} exports The names, by entry point.
 * @property {string} text It holds no comments or paths, so rewording a comment or moving a file leaves it the same.
 * @property {string[]} withAny The declarations that have `any` in them.
 */

/** The API of today's source. It leaves dist/ alone. */
export function currentApi() {
  const folder = mkdtempSync(join(tmpdir(), 'tender-api-'));
  try {
    const tsc = [join(root, 'node_modules/typescript/bin/tsc'), '--emitDeclarationOnly', '--removeComments'];
    const { status, stdout } = spawnSync(process.execPath, [...tsc, '--outDir', folder], { cwd: root });
    if (status !== 0) throw new Error(`The SDK does not compile:\n${String(stdout)}`);
    const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.d.ts'));
    const files = paths.map((path) => [
      posix.join('dist', ...path.replace(/d\.ts$/, 'js').split(sep)),
      readFileSync(join(folder, path), 'utf8').replaceAll('\r\n', '\n'),
    ]);
    const { name, exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
    const entries = Object.entries(exports)
      .filter(([, path]) => path.endsWith('.js'))
      .map(([subpath, path]) => [posix.join(name, subpath), posix.normalize(path)]);
    return apiOf(Object.fromEntries(entries), Object.fromEntries(files));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/**
 * @param {Record<string, string>} entries The path of each entry point.
 * @param {Record<string, string>} files Declarations, by the path of the .js file that they describe.
 * @returns {Api}
 */
export function apiOf(entries, files) {
  const modules = new Map(Object.entries(files).map(([path, text]) => [path, readModule(text)]));
  /** @type {Map<Declaration, string>} Each with its file. */
  const reached = new Map();
  /** @type {Set<string>} */
  const packages = new Set();

  /** @param {string} path @param {string} from */
  const beside = (path, from) => posix.join(posix.dirname(path), from);
  /** @param {string} path @returns {string[]} */
  function namesIn(path) {
    const { exports, stars } = /** @type {import('./declarations.js').Module} */ (modules.get(path));
    return [...exports.keys(), ...stars.flatMap((from) => namesIn(beside(path, from)))];
  }
  /**
   * What a name in a file stands for. Globals and type parameters give nothing.
   * @param {string} path
   * @param {string | Link} use
   * @returns {{ found: Declaration[], foreign?: string, isTypeOnly?: boolean }}
   */
  function resolve(path, use) {
    if (typeof use === 'string') {
      const { imports, declarations = [], augmentations = [] } = modules.get(path) ?? {};
      const link = imports?.get(use);
      if (link) return resolve(path, link);
      const found = declarations.filter(({ name }) => name === use);
      for (const each of [...found, ...augmentations]) reached.set(each, path);
      return { found };
    }
    if (!use.from.startsWith('.')) return { found: [], foreign: `${use.name} from '${use.from}'` };
    const file = beside(path, use.from);
    const { exports, stars } = modules.get(file) ?? {};
    const own = exports?.get(use.name);
    if (own) return { ...resolve(file, own.target), ...(own.isTypeOnly && { isTypeOnly: true }) };
    const from = stars?.find((star) => namesIn(beside(file, star)).includes(use.name));
    if (from) return resolve(file, { from, name: use.name });
    throw new Error(`${path} needs ${use.name} of ${file}, which does not declare it. Is it @internal?`);
  }

  const exports = new Map(Object.entries(entries).map(([entry, path]) => [entry, [...new Set(namesIn(path))].sort()]));
  /** @type {Set<Declaration>} */
  const exported = new Set();
  const sections = [...exports].map(([entry, names]) => {
    const texts = names.map((name) => {
      const { found, foreign, isTypeOnly } = resolve('.', { from: `./${entries[entry]}`, name });
      if (foreign) return `${name} is ${foreign}`;
      for (const each of found) exported.add(each);
      const hidesValue = isTypeOnly && found.some(({ text }) => !/^(type|interface) /.test(text));
      const notes = [hidesValue && '// only as a type', found[0]?.name !== name && `// as ${name}`];
      return [...notes.filter(Boolean), ...found.map(({ text }) => text)].join('\n');
    });
    return [`# ${entry}`, ...texts];
  });
  // The map grows as it is walked.
  for (const [{ uses }, path] of reached) {
    for (const { foreign } of uses.map((use) => resolve(path, use))) if (foreign) packages.add(foreign);
  }
  const all = [...reached.keys()];
  const unnamed = all.filter((each) => !exported.has(each)).map(({ name, text }) => `${name}\0${text}`);
  sections.push(
    ['# Not exported, but part of the signatures', ...unnamed.sort().map((each) => each.replace(/^.*\0/, ''))],
    ['# From other packages', [...packages].sort().join('\n')],
  );
  const text = `${[`The public API. To update it: ${UPDATE}`, ...sections.flat()].join('\n\n')}\n`;
  return { exports, text, withAny: all.filter(({ hasAny }) => hasAny).map(({ name }) => name) };
}
