import { expect, test } from '@jest/globals';
import { sharedControlPlane } from 'kube-tender/testing';
import { parse } from 'yaml';
import { yamlText } from '../src/yaml-text.js';
import { TEXTS } from './fixtures/texts.js';
import { folderWith, succeed } from './support.js';

const items = TEXTS.map((text) => ({ [text]: [text] }));
const written = yamlText({ apiVersion: 'example.com/v1', kind: 'Texts', metadata: { name: 'a' }, texts: items });

test.each(['1.1', '1.2'] as const)('any text is read back as itself under YAML %s', (version) => {
  expect(parse(written, { version }).texts).toEqual(items);
});

test("any text is read back as itself by Go's parser", async () => {
  const { kubectl } = await sharedControlPlane();
  const toJson = [kubectl, 'label', '--local', '-f', '-', '-o', 'json', 'a=b'];
  expect(JSON.parse(await succeed(folderWith(), toJson, { input: written })).texts).toEqual(items);
});

test('no text gives Helm something to evaluate, or ends the document', () => {
  expect(written).not.toMatch(/\{\{|<no value>|^---/m);
});

test('common values stay bare', () => {
  expect(yamlText(['128Mi', '50m', 'v1', '.spec.size', 'a\nb\n'])).toBe(
    '- 128Mi\n- 50m\n- v1\n- .spec.size\n- |\n  a\n  b\n',
  );
});
