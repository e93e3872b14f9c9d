import { expect, test } from '@jest/globals';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectNames } from '../src/init/project-names.js';
import { remoteSource } from '../src/init/sdk-source.js';
import { folderWith, installSdk, succeed, tender, writeFiles } from './support.js';

const installedFrom = (resolved: string) => ({
  'node_modules/.package-lock.json': JSON.stringify({ packages: { 'node_modules/kube-tender': { resolved } } }),
});

test.each([
  ['git+https://example.com/tender.git#abc', 'git+https://example.com/tender.git#abc'],
  ['git+ssh://git@github.com/example/tender.git#abc', 'git+https://github.com/example/tender.git#abc'],
  ['https://example.com/kube-tender-0.1.0.tgz', 'https://example.com/kube-tender-0.1.0.tgz'],
  ['git+ssh://git@example.com/tender.git#abc', undefined],
  ['git+https://me:token@example.com/tender.git#abc', undefined],
  ['git+file:///home/me/tender#abc', undefined],
  ['file:../kube-tender-0.1.0.tgz', undefined],
])('a copy from %s is fetched from %s', (resolved, source) => {
  expect(remoteSource(join(folderWith(installedFrom(resolved)), 'node_modules/kube-tender'))).toBe(source);
});

test('a project depends on the URL that this copy came from', async () => {
  const folder = folderWith(installedFrom('git+https://example.com/tender.git#abc'));
  await succeed(folder, [process.execPath, installSdk(folder), 'init', 'My Shop', '--kind', 'Order']);
  const read = (path: string) => readFileSync(join(folder, 'My Shop', path), 'utf8');
  const dependencies = { 'kube-tender': 'git+https://example.com/tender.git#abc' };
  expect(JSON.parse(read('package.json'))).toMatchObject({ name: 'my-shop', dependencies });
  expect(read('src/resource.ts')).toMatch(/group: 'my-shop.example.com'[^]*kind: 'Order'/);
  expect(read('Dockerfile')).not.toContain('vendor');
});

test('a copy from a folder is put into the project, beside what is there', async () => {
  const folder = writeFiles(join(folderWith(), 'shop'), { 'notes.txt': '' });
  expect((await tender(folder, ['init'])).code).toBe(0);
  const { dependencies } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  expect(existsSync(join(folder, dependencies['kube-tender'].replace(/^file:/, '')))).toBe(true);
  expect(readdirSync(folder)).toEqual(expect.arrayContaining(['.gitignore', 'notes.txt', 'vendor']));
});

test.each(['README.md', 'src'])('with a file %s in the way, nothing is written', async (name) => {
  const folder = folderWith({ [name]: 'mine' });
  const { code, stderr } = await tender(folder, ['init']);
  expect({ code, files: readdirSync(folder) }).toEqual({ code: 1, files: [name] });
  expect(stderr).toMatch(/^error: .*Nothing was written.*\n$/);
});

test.each([
  { name: "a'b" },
  { name: 'a'.repeat(57) },
  { name: 'kube-tender' },
  { kind: 'web-page' },
  { kind: 'ConfigMap' },
  { group: 'shop' },
  { group: 'shop.k8s.io' },
])('%j is refused', (flags) => {
  expect(() => projectNames('shop', { kind: 'Order', ...flags })).toThrow(
    `${JSON.stringify(Object.values(flags)[0])} cannot be`,
  );
});
