// Packs a built operator and its dependencies into a folder that runs with no node_modules.
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type * as Esbuild from 'esbuild';
import { messageOf } from '../../../core/src/internal.js';
import { existingModule, warnIfStale } from '../project.js';
import { importFromProject } from '../sdk-copy.js';
import { print, tell } from '../terminal.js';
import { namedDynamicImports } from './dynamic-imports.js';
import { ownSourceMaps } from './source-maps.js';

export interface BundleFlags {
  readonly out: string;
  readonly external?: readonly string[];
}

const MARK = '// Written by tender bundle, which replaces this file and the folder lib.';

/** Source maps apply only to modules that load after they are switched on, so the operator is not in this file. */
const MAIN = `${MARK}
import { fileURLToPath } from 'node:url';

process.setSourceMapsEnabled(true);
// For a module that runs only if it is the one that was started.
process.argv[1] = fileURLToPath(new URL('lib/operator.mjs', import.meta.url));
await import('./lib/operator.mjs');
`;

/** CommonJS dependencies load Node.js's own modules with `require`, which an ES module lacks. */
const REQUIRE = `import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);`;

export async function bundle(given: string | undefined, flags: BundleFlags): Promise<void> {
  const module = existingModule(given);
  warnIfStale(module);
  const bytes = await writeBundle(module, flags);
  print(`wrote ${join(flags.out, 'main.mjs')} (${(bytes / 1e6).toFixed(1)} MB with what it loads)`);
}

/** Gives the size in bytes. An earlier bundle stays if this one fails. */
export async function writeBundle(module: string, { out, external = [] }: BundleFlags): Promise<number> {
  const [main, lib] = [resolve(out, 'main.mjs'), resolve(out, 'lib')];
  const isOurs = existsSync(main) && readFileSync(main, 'utf8').startsWith(MARK);
  const taken = isOurs ? undefined : [main, lib].find((path) => existsSync(path));
  if (taken)
    throw new Error(`${taken} is not from tender bundle. Nothing was written. Name another folder with --out.`);

  const esbuild = await importFromProject<typeof Esbuild>('esbuild', dirname(module));
  if (!esbuild) throw new Error('tender bundle needs esbuild. Run npm install --save-dev esbuild.');
  const { outputFiles, warnings } = await esbuild
    .build({ ...OPTIONS, entryPoints: { operator: resolve(module) }, outdir: lib, external: [...external] })
    .catch((cause: unknown) => {
      throw new Error(
        `Cannot bundle ${module}. To leave a package out, name it with --external.\n${messageOf(cause)}`,
        {
          cause,
        },
      );
    });
  for (const text of await esbuild.formatMessages(warnings, { kind: 'warning' })) tell(text);

  await rm(lib, { recursive: true, force: true });
  await mkdir(lib, { recursive: true });
  await writeFile(main, MAIN);
  for (const { path, contents } of outputFiles) await writeFile(path, contents);
  return outputFiles.reduce((sum, { contents }) => sum + contents.length, MAIN.length);
}

const OPTIONS = {
  bundle: true,
  write: false,
  logLevel: 'silent',
  platform: 'node',
  target: 'node20.19',
  format: 'esm',
  outExtension: { '.js': '.mjs' },
  // What is imported only on use, such as client-node, gets a file of its own.
  splitting: true,
  plugins: [namedDynamicImports, ownSourceMaps],
  // The names of controllers and dependents come from their classes, and are stored in the cluster.
  keepNames: true,
  minifyWhitespace: true,
  // Node.js prints the line of an uncaught error.
  lineLimit: 200,
  sourcemap: true,
  sourcesContent: false,
  banner: { js: REQUIRE },
  define: { __dirname: 'import.meta.dirname', __filename: 'import.meta.filename' },
} satisfies Esbuild.BuildOptions;
