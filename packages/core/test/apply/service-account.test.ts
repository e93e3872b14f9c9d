import { expect, test } from '@jest/globals';
import { CronJob, Deployment } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { deployment, expectQuiet, mirror, put, widgets } from '../dependents/support.js';
import { createAs, edit } from './support.js';

function runningAs(account) {
  const object = structuredClone(deployment());
  Object.assign(object.spec.template.spec, account);
  return object;
}
const accountOf = async (t) => (await t.get(Deployment, 'w')).spec.template.spec.serviceAccountName;
const admin = { serviceAccountName: 'admin' };

test('a service account that desired drops or empties goes, in either spelling and after adoption', () =>
  withOperator(widgets([mirror(Deployment, { adopt: true })]), async (t) => {
    await createAs(t, 'earlier', Deployment, runningAs(admin));
    for (const [before, after] of [
      [admin, {}],
      [admin, { serviceAccountName: '' }],
      [{ serviceAccount: 'admin' }, {}],
    ]) {
      await put(t, 'w', { object: runningAs(before) });
      expect(await accountOf(t)).toBe('admin');
      await put(t, 'w', { object: runningAs(after) });
      expect(await accountOf(t)).toBeUndefined();
    }
    await expectQuiet(t);
  }));

test('a service account that someone else sets afterwards stays', () =>
  withOperator(widgets([mirror(Deployment)]), async (t) => {
    await put(t, 'w', { object: runningAs(admin) });
    await put(t, 'w', { object: runningAs({}) });
    await edit(t, Deployment, ({ spec }) => (spec.template.spec.serviceAccountName = 'theirs'));
    await put(t, 'w', { object: deployment({ workingDir: '/new' }) });
    expect(await accountOf(t)).toBe('theirs');
  }));

test('a CronJob loses its service account too', () =>
  withOperator(widgets([mirror(CronJob)]), async (t) => {
    for (const account of [admin, {}]) {
      const { template } = runningAs({ ...account, restartPolicy: 'Never' }).spec;
      await put(t, 'w', { object: { spec: { schedule: '@daily', jobTemplate: { spec: { template } } } } });
    }
    const { spec } = await t.get(CronJob, 'w');
    expect(spec.jobTemplate.spec.template.spec.serviceAccountName).toBeUndefined();
  }));
