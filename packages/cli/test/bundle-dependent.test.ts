import { expect, test } from '@jest/globals';
import { manifest } from 'kube-tender/bundles';
import { ConfigMap, Namespace, Secret } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { configMap, listed, secret } from '../../core/test/dependents/bundle-support.js';
import { put, Widget, widgets } from '../../core/test/dependents/support.js';
import { descriptionOf } from '../src/describe/description.js';
import { preview } from '../src/plan/preview.js';
import { folderWith, project, runsVault, tender } from './support.js';

test('describe lists the kinds of a bundle, and plan shows its writes, its pruning and what it cannot foresee', () => {
  const operator = widgets([listed([ConfigMap, Secret, Namespace])]);
  return withOperator(operator, async (t) => {
    const [described] = descriptionOf(t.runtime.assembly).controllers[0].dependents;
    expect(described).toMatchObject({ role: 'bundle', kinds: ['configmaps', 'secrets', 'namespaces'] });
    await put(t, 'w', { objects: [configMap('old')] });
    await t.stop();
    const planFor = async (objects) => {
      await t.apply(Widget, 'w', { spec: { objects } });
      const env = { KUBECONFIG: t.proxy.kubeconfig, OPERATOR_DEFAULTS__NAMESPACES: t.namespace };
      const plan = await preview(operator.definition, { env, cwd: folderWith(), timeout: 20_000 });
      expect(plan.errors).toEqual([]);
      expect(JSON.stringify(plan)).not.toMatch(/hush-hush|aHVzaC1odXNo/);
      const ofBundle = plan.changes.filter(({ kind }) => !['Widget', 'CustomResourceDefinition'].includes(kind));
      return { ...plan, changes: ofBundle.map(({ action, name }) => `${action} ${name}`).sort() };
    };
    expect((await planFor([secret('new')])).changes).toEqual(['create new', 'delete old']);

    const namespace = `${t.namespace}-own`;
    const plan = await planFor([
      configMap('inside', { namespace }),
      manifest(Namespace, { metadata: { name: namespace } }),
    ]);
    expect(plan.changes).toEqual([`create ${namespace}`]);
    expect(plan.unforeseen.join()).toContain(`Namespace ${namespace} does not exist yet`);
    expect(await t.get(ConfigMap, 'old')).toBeDefined();
  });
});

test('an operator with no bundle loads only the descriptor of the role', async () => {
  const folder = project(runsVault({ group: 'bundle.cli.example.com' }), {
    'hook.mjs': `import fs from 'node:fs';\nexport const load = (url, context, next) => (fs.writeSync(2, url + '\\n'), next(url, context));`,
    'register.mjs': `(await import('node:module')).register('./hook.mjs', import.meta.url);`,
  });
  const { stderr } = await tender(folder, ['describe'], { env: { NODE_OPTIONS: '--import ./register.mjs' } });
  expect(stderr.match(/core\/src\/(dependents\/bundle|manifests)\/.*/g)).toEqual([
    'core/src/dependents/bundle/role.js',
  ]);
});
