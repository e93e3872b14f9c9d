// Jest does not map `.js` imports to `.ts` in a global setup, so the SDK's own is bundled from source first.
import { build } from 'esbuild';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root } from './project.js';

const outfile = join(root, 'node_modules/.cache', `jest-setup-${process.pid}.mjs`);
const entryPoints = [join(root, 'packages/testing/src/global-setup.ts')];
await build({ entryPoints, outfile, bundle: true, packages: 'external', platform: 'node', format: 'esm' });
const bundle = await import(pathToFileURL(outfile).href);
await rm(outfile);

export default bundle.default;
