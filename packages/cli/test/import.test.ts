import { expect, test } from '@jest/globals';
import { sharedControlPlane } from 'kube-tender/testing';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { root } from '../../tooling/src/project.js';
import { importedKinds } from '../src/import/import.js';
import { moduleFor } from '../src/import/typescript.js';
import { AWKWARD } from './fixtures/texts.js';
import { folderWith, succeed, tender, writeFiles } from './support.js';

const WIDGETS = readFileSync(join(root, 'packages/cli/test/fixtures/widgets.yaml'), 'utf8');
const crd = parse(WIDGETS);

const imported = async (text: string | Buffer, flags = {}) =>
  moduleFor(await importedKinds([join(folderWith({ 'crd.yaml': text }), 'crd.yaml')], flags));

const USE = `
import type { Desired } from 'kube-tender';
import { Record, RecordOtherExampleCom, RecordSpec, Widget, type WidgetSpec } from './kinds.js';
export const wanted: Desired<Widget> = { spec: { size: 1, port: 'http', 'max-age': null, labels: { a: 'b' }, modes: ['read'] } };
export const read = (widget: Widget): [string, boolean?, string?] => [widget.metadata.uid, widget.status?.ready, widget.spec.template?.kind];
// @ts-expect-error
export const noSize: WidgetSpec = {};
// @ts-expect-error
export const wrongColour: WidgetSpec = { size: 1, colour: 'blue' };
// @ts-expect-error
export const wrongLabel: WidgetSpec = { size: 1, labels: { a: 1 } };
export const every: NonNullable<Record['spec']>[] = [${AWKWARD.map((text) => JSON.stringify({ [text]: text })).join()}];
export const kinds = [Record, RecordOtherExampleCom, RecordSpec];
`;

test('the types are exact, and text and names from a CRD stay what they are', async () => {
  const fields = AWKWARD.map((text) => [text, { type: 'string', description: text, default: text, enum: [text] }]);
  const spec = { type: 'object', description: AWKWARD.join('\n'), properties: Object.fromEntries(fields) };
  const versions = [{ ...crd.spec.versions[1], schema: { openAPIV3Schema: { type: 'object', properties: { spec } } } }];
  const named = (kind: string, group: string) => ({
    ...crd,
    spec: { ...crd.spec, group, versions, names: { kind, plural: kind.toLowerCase() } },
  });
  const items = [
    crd,
    named('Record', 'example.com'),
    named('Record', 'other.example.com'),
    named('RecordSpec', 'example.com'),
  ];
  const module = await imported(JSON.stringify({ kind: 'List', items }));
  expect(module).toContain("plural: 'widgetry',\n  scope: 'Cluster',\n  hasStatus: true,");

  const compilerOptions = {
    rootDir: '/',
    noEmit: true,
    typeRoots: [join(root, 'node_modules/@types')],
    paths: { 'kube-tender': [join(root, 'packages/core/src/index.ts')] },
  };
  const tsconfig = JSON.stringify({ extends: join(root, 'tsconfig.json'), compilerOptions, include: ['*.ts'] });
  const folder = folderWith({
    'kinds.ts': module,
    'use.ts': USE,
    'tsconfig.json': tsconfig,
    'package.json': '{"type":"module"}',
  });
  expect(await succeed(folder, [process.execPath, join(root, 'node_modules/typescript/bin/tsc')])).toBe('');
});

test.each([
  ['a byte order mark and CRLF', `\uFEFF${WIDGETS.replaceAll('\n', '\r\n')}`],
  ['other manifests and empty documents', `---\n# note\n---\nkind: Namespace\n---\n${WIDGETS}---\n`],
  ['the same CRD twice', `${WIDGETS}---\n${WIDGETS}`],
  ["the server's list", JSON.stringify({ ...crd, kind: 'CustomResourceDefinitionList', items: [{ spec: crd.spec }] })],
])('%s changes nothing', async (_, text) => {
  expect(await imported(text)).toBe(await imported(WIDGETS));
});

test('a non-breaking space in a description is text', async () => {
  const block = WIDGETS.replace(/^( *)description: (A widget.*)$/m, '$1description: |\n$1  Note:\u00A0$2');
  expect(await imported(block)).toContain('/** Note:\u00A0A widget, made in Malmö. */');
});

const laughs = Array.from({ length: 12 }, (_, level) => `a${level + 1}: &a${level + 1} [${`*a${level},`.repeat(9)}]`);

test.each([
  ['', /holds no CustomResourceDefinition/],
  [Buffer.from(`\uFEFF${WIDGETS}`, 'utf16le'), /crd.yaml:1: this is not UTF-8/],
  [WIDGETS.replace('  scope', '\tscope'), /crd.yaml:7: not valid YAML: Tabs/],
  [WIDGETS.replace('scope: ', 'scope:\u00A0'), /crd.yaml:7: this line has a non-breaking space/],
  [WIDGETS.replace('k8s.io/v1', 'k8s.io/v1beta1'), /Only apiextensions.k8s.io\/v1 can/],
  [WIDGETS.replace('type: integer', 'type: int'), /properties.size.type: Invalid option/],
  [WIDGETS.replace('kind: Widget', `kind: "W'; exit()"`), /the kind .* is not valid/],
  [`{{- if .Values.crds }}\n${WIDGETS}{{- end }}`, /helm template/],
  [`${WIDGETS}---\n${WIDGETS.replace('Cluster', 'Namespaced')}`, /define widgetry.* differently/],
  ['a: &a [*a]', /nested more than 200/],
  [['a0: &a0 x', ...laughs].join('\n'), /alias/],
  [' '.repeat(16 * 1024 * 1024 + 1), /larger than 16 MiB/],
])('bad file %# is refused with its cause', async (text, message) => {
  await expect(imported(text)).rejects.toThrow(message);
});

test('a version can be chosen', async () => {
  expect(await imported(WIDGETS, { apiVersion: 'v1beta1' })).toMatch(/version: 'v1beta1'[^]*hasStatus: false/);
  await expect(imported(WIDGETS, { apiVersion: 'v2' })).rejects.toThrow('not served in v2. Served: v1beta1, v1.');
});

test('a cluster gives the same types as the file', async () => {
  const plane = await sharedControlPlane();
  await plane.request('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', crd);
  const flags = { fromCluster: true, kubeconfig: plane.kubeconfig };
  const lines = (module: string) => module.split('\n').sort();
  expect(lines(moduleFor(await importedKinds([crd.metadata.name], flags)))).toEqual(lines(await imported(WIDGETS)));
  await expect(importedKinds(['absent.example.com'], flags)).rejects.toThrow('The cluster has no CRD absent');
});

test('a file with no CRD, among others, is only a warning', async () => {
  const folder = folderWith({ 'crd.yaml': WIDGETS, 'kustomization.yaml': 'resources: [crd.yaml]' });
  expect(await tender(folder, ['import', 'crd.yaml', 'kustomization.yaml'])).toEqual({
    code: 0,
    stdout: await imported(WIDGETS),
    stderr: 'warning: kustomization.yaml holds no CustomResourceDefinition.\n',
  });
});

test('it reads standard input, and overwrites only its own files', async () => {
  const folder = folderWith();
  const run = () => tender(folder, ['import', '-', '--out', 'src/kinds.ts'], { input: WIDGETS });
  expect([(await run()).code, (await run()).code]).toEqual([0, 0]);
  expect(readFileSync(join(folder, 'src/kinds.ts'), 'utf8')).toBe(await imported(WIDGETS));
  writeFiles(folder, { 'src/kinds.ts': 'mine' });
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('did not write it') });
  expect(readFileSync(join(folder, 'src/kinds.ts'), 'utf8')).toBe('mine');
});

test("a kind's comment names its scale subresource and its selectable fields", async () => {
  const subresources = { scale: { specReplicasPath: '.spec.size', statusReplicasPath: '.status.size' } };
  const versions = [{ ...crd.spec.versions[1], subresources, selectableFields: [{ jsonPath: '.spec.colour' }] }];
  expect(await imported(JSON.stringify({ ...crd, spec: { ...crd.spec, versions } }))).toContain(
    '/** Its scale subresource sets spec.size. A field selector may name spec.colour. */\nexport const Widget',
  );
});
