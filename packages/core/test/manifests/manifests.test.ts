import { expect, test } from '@jest/globals';
import { objectsOfKind, parseManifests, readManifests } from 'kube-tender/bundles';
import { ConfigMap } from 'kube-tender/kinds';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { folderWith } from '../../../cli/test/support.js';

const yamlOf = (name, rest = '') => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${rest}`;
const objectOf = (name, rest = {}) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, ...rest });

test.each([
  ['0644', 420],
  ['0o644', 420],
  ['0b11', 3],
  ['0x1F', 31],
  ['1_000', 1000],
  ['yes', true],
  ['Off', false],
  ['"yes"', 'yes'],
  ['!!str 0644', '0644'],
  ['2024-01-02', '2024-01-02'],
  ['12:30', '12:30'],
  ['.', '.'],
  ['e5', 'e5'],
  ['500m', '500m'],
])('%s is read as Kubernetes reads it', (text, value) => {
  expect(parseManifests(yamlOf('a', `value: ${text}`))[0].value).toBe(value);
});

test('empty documents, lists, merges, a byte order mark and any line ends give the same objects', async () => {
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [objectOf('b')] });
  const text = `---\n# none\n---\n${yamlOf('a', 'x: &x { k: v }\ndata:\n  <<: *x\n  t: |\n    one\n    two\n')}---\n${list}\n`;
  for (const end of ['\n', '\r\n', '\r']) {
    const folder = folderWith({
      'all.YML': `\uFEFF${text.replaceAll('\n', end)}`,
      'README.md': '#',
      '._all.yml': '\0',
    });
    expect(await readManifests(pathToFileURL(folder))).toEqual([
      objectOf('a', { x: { k: 'v' }, data: { k: 'v', t: 'one\ntwo\n' } }),
      objectOf('b'),
    ]);
  }
});

test.each([
  [yamlOf('a') + yamlOf('b'), 'f.yaml:5: this key is repeated'],
  [yamlOf('a', 'data:\n\tword: canary'), 'f.yaml:6: a tab'],
  [yamlOf('a', 'data: *canary'), 'f.yaml:1: an alias'],
  [yamlOf('a', 'data: { word: {{ .Values.canary }} }'), 'f.yaml:5: a key must be plain text'],
  [yamlOf('a', '---\nword: canary'), 'f.yaml:6: an object needs an apiVersion'],
  [yamlOf('123'), 'all as text'],
  [`\`\`\`yaml\n${yamlOf('a')}\`\`\``, 'Markdown fence'],
  [Buffer.from(yamlOf('a'), 'utf16le'), 'f.yaml:1: this is not UTF-8'],
  ['# nothing\n', 'holds no Kubernetes objects'],
  [Buffer.alloc(16 * 1024 * 1024 + 1, '#'), 'larger than 16 MiB'],
])('mistake %# is named, and not quoted', async (content, message) => {
  const file = join(folderWith(), 'f.yaml');
  writeFileSync(file, content);
  const error = await readManifests(file).catch((thrown) => thrown);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain('canary');
});

test('a change to the objects stays in them, and a change to the file is seen', async () => {
  const folder = folderWith({ 'f.yaml': yamlOf('a') });
  const objects = await readManifests(folder);
  for (const each of objectsOfKind(ConfigMap, objects)) each.data = { k: 'v' };
  expect(objects).toEqual([objectOf('a', { data: { k: 'v' } })]);
  expect(await readManifests(folder)).toEqual([objectOf('a')]);
  writeFileSync(join(folder, 'f.yaml'), yamlOf('b'));
  expect(await readManifests(folder)).toEqual([objectOf('b')]);
});
