import { readFile } from 'node:fs/promises';
import { basename, join, sep } from 'node:path';
import type { Plugin } from 'esbuild';
import { SDK_ROOT } from '../sdk-copy.js';

/** A source map by which all of a file is on its first line. */
const fileOnlyMap = (path: string) =>
  Buffer.from(JSON.stringify({ version: 3, sources: [basename(path)], mappings: 'AAAA' })).toString('base64');

/** Keeps lines only for the project's own files. With those of dependencies, the maps take 5 MB, and 40 MiB at the first stack trace. */
export const ownSourceMaps: Plugin = {
  name: 'own-source-maps',
  setup(build) {
    build.onLoad({ filter: /\.[cm]?js$/, namespace: 'file' }, async ({ path }) => {
      // A linked SDK is in no node_modules.
      const isDependency = path.includes(`${sep}node_modules${sep}`) || path.startsWith(join(SDK_ROOT, 'dist', sep));
      if (!isDependency) return undefined;
      const code = await readFile(path, 'utf8');
      return { contents: `${code}\n//# sourceMappingURL=data:application/json;base64,${fileOnlyMap(path)}\n` };
    });
  },
};
