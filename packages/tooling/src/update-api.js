// Rewrites the snapshot of the public API from today's source.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './project.js';
import { currentApi, SNAPSHOT } from './public-api.js';

writeFileSync(join(root, SNAPSHOT), currentApi().text);
console.log(`Wrote ${SNAPSHOT}. Keep docs/api.md in step with it.`);
