import { expect, test } from '@jest/globals';
import { Dependent, isReady } from 'kube-tender';
import { Job, StatefulSet } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { deployment, single, Widget, widgets } from '../../core/test/dependents/support.js';
import { preview } from '../src/plan/preview.js';
import { folderWith } from './support.js';

const Server = single(StatefulSet, ({ spec: { storage } }) => {
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } };
  return deployment({}, { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }] });
});
const Setup = single(Job, () => ({
  metadata: { name: 'setup' },
  spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'one' }] } } },
}));
const operator = widgets([
  Dependent(Server, { name: 'server', readyWhen: isReady, recreate: { keepChildren: true } }),
  Dependent(Setup, { name: 'setup', once: ({ spec }) => spec.storage }),
]);

test(
  'a plan shows growing claims and a Job that runs again, and writes nothing',
  () =>
    withOperator(
      operator,
      async (t) => {
        await t.apply(Widget, 'w', { spec: { storage: '1Gi' } });
        await t.ready(Widget, 'w');
        await t.stop();
        await t.apply(Widget, 'w', { spec: { storage: '2Gi' } });
        t.proxy.requests = [];
        const env = { KUBECONFIG: t.proxy.kubeconfig, OPERATOR_DEFAULTS__NAMESPACES: t.namespace };
        const { errors, changes } = await preview(operator.definition, { env, cwd: folderWith(), timeout: 50_000 });
        expect(errors).toEqual([]);
        const shown = changes.filter(({ kind }) => kind !== 'Widget').map(({ action, kind }) => `${action} ${kind}`);
        expect(shown.sort()).toEqual(['change PersistentVolumeClaim', 'delete Job', 'delete StatefulSet']);
        // A deletion asks for a dry run in its body.
        expect(t.proxy.writes.filter(({ body }) => !body.includes('"dryRun":["All"]'))).toEqual([]);
      },
      { pods: true },
    ),
  120_000,
);
