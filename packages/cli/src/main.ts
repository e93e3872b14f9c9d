#!/usr/bin/env node
import { pathToFileURL } from 'node:url';
import { commandOfProject } from './sdk-copy.js';

// An operator's decorators record into the project's copy of the SDK, so only that copy's command can read them.
const other = process.argv[2] === 'init' ? undefined : commandOfProject(process.cwd());
if (other) await import(pathToFileURL(other).href);
else {
  const { run } = await import('./program.js');
  const { exit } = await import('./terminal.js');
  await exit(await run(process.argv));
}
