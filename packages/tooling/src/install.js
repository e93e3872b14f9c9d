// Installs the dependencies if they are missing or differ from the lock file. It runs first, so it can import none.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, runOrExit } from './project.js';

/** @param {string} path */
function readJson(path) {
  return existsSync(join(root, path)) ? JSON.parse(readFileSync(join(root, path), 'utf8')) : undefined;
}

/** @type {Record<string, { version?: string, optional?: boolean }>} */
const locked = readJson('package-lock.json').packages;
const stale = Object.entries(locked).some(([folder, { version, optional }]) => {
  const installed = readJson(`${folder || '.'}/package.json`);
  return folder !== '' && (installed ? installed.version !== version : !optional);
});

if (stale) {
  const npm = process.env.npm_execpath;
  if (!npm) throw new Error('The dependencies are not installed. Run `npm ci`.');
  console.error('Installing the dependencies.');
  // `npm ci` would empty an existing node_modules under whatever is running from it.
  const command = existsSync(join(root, 'node_modules')) ? ['install', '--no-save'] : ['ci'];
  runOrExit(npm, [...command, '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund']);
}
