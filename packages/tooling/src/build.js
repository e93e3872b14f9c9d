// Compiles the SDK into dist/ and then, unless --sdk is given, each sample into its own dist/.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { filesUnder, root, runOrExit } from './project.js';

/**
 * @param {string} project
 * @param {string} sources
 */
function compile(project, sources) {
  const output = `${project}/dist`;
  runOrExit('node_modules/typescript/bin/tsc', ['-p', project, '--rootDir', sources, '--outDir', output]);
  // tsc leaves the output of a deleted source in place, where it would be published.
  for (const file of filesUnder(output)) {
    const source = sources + file.slice(output.length).replace(/\.(js|d\.ts)$/, '.ts');
    if (source.endsWith('.ts') && !existsSync(join(root, source))) rmSync(join(root, file));
  }
}

compile('.', 'packages');
if (!process.argv.includes('--sdk')) {
  for (const file of filesUnder('samples')) {
    const sample = /^(samples\/[^/]+)\/tsconfig\.json$/.exec(file)?.[1];
    if (sample) compile(sample, `${sample}/src`);
  }
}
