import { expect, test } from '@jest/globals';
import { Dependent } from 'kube-tender';
import { helmTemplate } from 'kube-tender/bundles';
import { ConfigMap, Secret } from 'kube-tender/kinds';
import { assertQuiet, assertSurvivesCrashes, assertSurvivesMeddling, condaInstall, render } from 'kube-tender/testing';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith } from '../../../cli/test/support.js';
import { findConda } from '../../../testing/src/control-plane/conda.js';
import { configMap, secret, service, USUAL_KINDS, workload } from './bundle-support.js';
import { bundle, put, Widget, widgets } from './support.js';

const App = bundle(USUAL_KINDS, ({ metadata: { name }, spec }) => [
  workload(name),
  service(name),
  configMap(name),
  configMap(`${name}-kept`, { annotations: { 'helm.sh/resource-policy': 'keep' } }),
  ...(spec.isLarge ? [secret(name), configMap(`${name}-more`)] : []),
]);

async function life(t) {
  await put(t, 'w', { isLarge: true });
  await put(t, 'w');
  await t.gone(Secret, 'w');
  await t.gone(ConfigMap, 'w-more');
}

const operator = () => widgets([Dependent(App, { name: 'app' })]);

test('a bundle is quiet', () => assertQuiet(operator(), life), 60_000);
test('a bundle survives a crash at each write', () => assertSurvivesCrashes(operator(), life), 180_000);
test(
  'a bundle survives a careless colleague',
  () => assertSurvivesMeddling(operator(), life, { seed: 1, steps: 12 }),
  180_000,
);

const TEMPLATE = `
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: { tier: first, tier: last }
stringData:
  word: {{ if .Values.isRandom }}{{ randAlpha 16 }}{{ else }}{{ required "a word is needed" .Values.word | quote }}{{ end }}
{{- range .Values.hooks }}
---
{ apiVersion: v1, kind: ConfigMap, metadata: { name: {{ . }}, annotations: { helm.sh/hook: {{ . }} } } }
{{- end }}
`;

test.each([3, 4])(
  'helmTemplate renders with Helm %i',
  async (major) => {
    const command = join(findConda() ? await condaInstall(`helm-${major}`, [`kubernetes-helm=${major}`]) : '', 'helm');
    const chart = folderWith({
      'Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0\n',
      'templates/all.yaml': TEMPLATE,
    });
    const helm = (values, more = {}) =>
      helmTemplate({ command, chart, release: 'shop', namespace: 'team', values, ...more });
    const word = 'a,b={{ c }}\n--set';
    const metadata = { name: 'shop', namespace: 'team', labels: { tier: 'last' } };
    for (let call = 0; call < 4; call++) {
      const objects = await helm({ word, hooks: ['test'] });
      expect(objects).toEqual([{ apiVersion: 'v1', kind: 'Secret', metadata, stringData: { word } }]);
      objects[0].metadata.name = 'changed';
    }
    await expect(helm({})).rejects.toThrow(/^helm template failed: .*a word is needed$/);
    await expect(helm({ word }, { release: '--debug' })).rejects.toThrow(/release name/);
    await expect(helm({ word }, { chart: join(chart, 'absent') })).rejects.toThrow('no such file');
    await expect(helm({ word }, { command: join(chart, 'absent') })).rejects.toThrow('is not installed');
    await expect(helm({ word, hooks: ['pre-delete'] })).rejects.toThrow('cannot run: ConfigMap pre-delete');
    expect(await helm({ word, hooks: ['pre-delete'] }, { skipHooks: true })).toHaveLength(1);

    const random = widgets([Dependent(bundle([Secret], () => helm({ isRandom: true })))]);
    await expect(render(random, Widget, 'w', { spec: {} })).rejects.toThrow('data.word of Secret team/shop');
    writeFileSync(join(chart, 'templates/all.yaml'), '');
    expect(await helm({ word, hooks: ['test'] })).toEqual([]);
  },
  180_000,
);
