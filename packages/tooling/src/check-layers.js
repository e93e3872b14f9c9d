import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkLayers } from './layers.js';
import { filesUnder, root } from './project.js';

const files = [...filesUnder('packages'), ...filesUnder('samples')].filter((path) =>
  /^(packages\/(core|testing|cli|workbench)\/src|samples)\/.*\.ts$/.test(path),
);
const breaches = checkLayers(Object.fromEntries(files.map((path) => [path, readFileSync(join(root, path), 'utf8')])));
console.log(breaches.join('\n') || `Imports run one way in ${files.length} files.`);
process.exitCode = breaches.length > 0 ? 1 : 0;
