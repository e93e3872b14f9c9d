import { relative, resolve } from 'node:path';
import type { Plugin } from 'esbuild';

const NAMESPACE = 'dynamic-import';
/** It gives the stand-in Node.js's rule for the default export of a CommonJS module. */
const SUFFIX = '.mjs';

/**
 * In a file of its own, a CommonJS module keeps only its default export, so `const { parse } = await import('yaml')` breaks.
 * Each `import()` therefore loads a stand-in that exports `then`, by which the promise resolves to the whole module.
 */
export const namedDynamicImports: Plugin = {
  name: NAMESPACE,
  setup(build) {
    build.onResolve({ filter: /./ }, async ({ path, kind, importer, resolveDir, with: attributes }) => {
      if (kind !== 'dynamic-import' || Object.keys(attributes).length > 0) return undefined;
      const found = await build.resolve(path, { kind: 'import-statement', importer, resolveDir });
      if (found.external || found.errors.length > 0) return undefined;
      // A relative path keeps this machine's folders out of the source maps.
      return { namespace: NAMESPACE, path: relative('.', found.path) + SUFFIX };
    });
    build.onLoad({ filter: /./, namespace: NAMESPACE }, ({ path }) => ({
      contents: `import * as loaded from ${JSON.stringify(resolve(path.slice(0, -SUFFIX.length)))};\nexport const then = (give) => give(loaded);`,
      resolveDir: process.cwd(),
    }));
  },
};
