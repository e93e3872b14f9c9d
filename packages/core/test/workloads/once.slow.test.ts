import { expect, jest, test } from '@jest/globals';
import { Dependent } from 'kube-tender';
import { ConfigMap, Job } from 'kube-tender/kinds';
import { assertRunsUnderRbac, assertSurvivesCrashes, assertSurvivesMeddling, withOperator } from 'kube-tender/testing';
import { restore } from '../dependents/restore.js';
import { configMap, expectQuiet, put, putFailing, readyOf, single, Widget, widgets } from '../dependents/support.js';

jest.setTimeout(300_000);

const RECORD = 'kube-tender/done.widget.setup';
function imageFor({ image = 'one', isRetired }) {
  if (isRetired) throw new Error('there is no image any more');
  return image;
}
const Setup = single(Job, ({ spec }) => ({
  spec: {
    backoffLimit: 0,
    ttlSecondsAfterFinished: spec.ttl,
    template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: imageFor(spec) }] } },
  },
}));
const operator = (once: unknown = true) =>
  widgets([Dependent(Setup, { name: 'setup', once }), configMap('after', { dependsOn: ['setup'] })]);
const perImage = () => operator(({ spec }) => spec.image);
const pods = { pods: true };

/** The Jobs that the server created for the operator. */
const runsOf = (t) => t.proxy.find({ resource: 'jobs', write: true }).filter(({ status }) => status === 201).length;
const imageOf = async (t) => (await t.get(Job, 'w')).spec.template.spec.containers[0].image;

async function finish(t, spec, name = 'w') {
  await t.apply(Widget, name, { spec });
  return t.ready(Widget, name);
}

test('a Job holds back what depends on it, and stays done after its TTL and a change of the spec', () =>
  withOperator(
    operator(),
    async (t) => {
      await t.pods.hang(/^w-/);
      expect(readyOf(await put(t, 'w', { ttl: 0 })).message).toContain('Job w');
      expect(await t.get(ConfigMap, 'w-after')).toBeUndefined();
      await t.pods.finish(/^w-/);
      await t.ready(Widget, 'w');
      await t.gone(Job, 'w');
      await finish(t, { ttl: 0, image: 'two' });
      expect(runsOf(t)).toBe(1);
      await expectQuiet(t);
    },
    pods,
  ));

test('a Job that finishes while no operator runs waits to be recorded', () =>
  withOperator(
    operator(),
    async (t) => {
      await t.pods.hang(/^w-/);
      await put(t, 'w', { ttl: 0 });
      await t.crash();
      await t.pods.finish(/^w-/);
      const job = await t.waitFor(Job, 'w', ({ status }) => Boolean(status.completionTime));
      expect(job.spec.ttlSecondsAfterFinished).toBeUndefined();
      await t.start();
      await t.gone(Job, 'w');
      await t.ready(Widget, 'w');
      expect(runsOf(t)).toBe(1);
    },
    pods,
  ));

test('a failed Job stays, and runs again when it is deleted', () =>
  withOperator(
    operator(),
    async (t) => {
      await t.pods.fail(/^w-/);
      await t.apply(Widget, 'w', { spec: { ttl: 0 } });
      expect(await t.failed(Widget, 'w')).toMatch(/Job w .*Delete it to run it again/);
      expect(await putFailing(t, 'w', { ttl: 0, image: 'two' })).toContain('Delete it');
      await t.pods.finish(/^w-/);
      await t.delete(Job, 'w');
      await t.ready(Widget, 'w');
      expect(runsOf(t)).toBe(2);
    },
    pods,
  ));

test('a new value runs it again, but only when the earlier run has ended', () =>
  withOperator(
    perImage(),
    async (t) => {
      await t.pods.hang(/^w-/);
      await put(t, 'w', { image: 'one' });
      expect(readyOf(await put(t, 'w', { image: 'two' })).message).toContain('has not ended');
      expect(await imageOf(t)).toBe('one');
      await t.pods.finish(/^w-/);
      await t.ready(Widget, 'w');
      expect([await imageOf(t), runsOf(t)]).toEqual(['two', 2]);
    },
    pods,
  ));

test('a return to the recorded value does not let the unrecorded Job expire', () =>
  withOperator(
    perImage(),
    async (t) => {
      await finish(t, { image: 'one', ttl: 0 });
      await t.gone(Job, 'w');
      await t.pods.hang(/^w-/);
      await put(t, 'w', { image: 'two', ttl: 0 });
      await finish(t, { image: 'one', ttl: 0 });
      expect((await t.get(Job, 'w')).spec.ttlSecondsAfterFinished).toBeUndefined();
      await t.pods.finish(/^w-/);
      await finish(t, { image: 'two', ttl: 0 });
      expect(runsOf(t)).toBe(2);
    },
    pods,
  ));

test('a restored primary stays done, a copy does its own work, and removing the record asks for more', () =>
  withOperator(
    operator(),
    async (t) => {
      await finish(t, { ttl: 0 });
      await t.gone(Job, 'w');
      const saved = await t.get(Widget, 'w');
      await t.delete(Widget, 'w');
      await t.gone(ConfigMap, 'w-after');
      await restore(t, Widget, saved);
      await t.ready(Widget, 'w');
      expect(runsOf(t)).toBe(1);

      await restore(t, Widget, saved, { name: 'copy' });
      await t.ready(Widget, 'copy');
      expect(runsOf(t)).toBe(2);

      await t.patch(Widget, 'w', { metadata: { annotations: { [RECORD]: null } } });
      await t.waitFor(Widget, 'w', ({ metadata }) => RECORD in (metadata.annotations ?? {}));
      expect(runsOf(t)).toBe(3);
    },
    pods,
  ));

test('a finished Job that has lost its owner is taken back, and does not run again', () =>
  withOperator(
    operator(),
    async (t) => {
      const { metadata } = await finish(t, {});
      await t.patch(Job, 'w', { metadata: { ownerReferences: null } });
      await t.waitFor(Job, 'w', (job) => job.metadata.ownerReferences?.[0].uid === metadata.uid);
      await t.delete(Job, 'w');
      await t.gone(Job, 'w');
      await expectQuiet(t);
      expect(await t.get(Job, 'w')).toBeUndefined();
    },
    pods,
  ));

test('an ownerless Job of an earlier value is replaced', () =>
  withOperator(
    perImage(),
    async (t) => {
      await finish(t, { image: 'one' });
      await t.stop();
      await t.patch(Job, 'w', { metadata: { ownerReferences: null } });
      await t.apply(Widget, 'w', { spec: { image: 'two' } });
      await t.start();
      await t.ready(Widget, 'w');
      expect(await imageOf(t)).toBe('two');
    },
    pods,
  ));

test('an adopted Job counts for the present value, and not for the next', () =>
  withOperator(
    widgets([Dependent(Setup, { name: 'setup', adopt: true, once: ({ spec }) => spec.image })]),
    async (t) => {
      await t.pods.hang(/^w-/);
      await t.apply(Job, 'w', new Setup().desired({ spec: { image: 'one' } }));
      await put(t, 'w', { image: 'one' });
      await put(t, 'w', { image: 'two' });
      await t.pods.finish(/^w-/);
      await t.ready(Widget, 'w');
      expect([await imageOf(t), runsOf(t)]).toEqual(['two', 1]);
    },
    pods,
  ));

test('a finished Job that has lost its mark does not count for a new value', () =>
  withOperator(
    perImage(),
    async (t) => {
      await finish(t, { image: 'one' });
      await t.stop();
      await t.patch(Job, 'w', { metadata: { annotations: { 'kube-tender/once': null } } });
      await t.apply(Widget, 'w', { spec: { image: 'two' } });
      await t.start();
      await t.ready(Widget, 'w');
      expect([await imageOf(t), runsOf(t)]).toEqual(['two', 2]);
    },
    pods,
  ));

test('finished work stays ready though its Job could no longer be described', () =>
  withOperator(
    operator(),
    async (t) => {
      await finish(t, {});
      expect(readyOf(await put(t, 'w', { isRetired: true })).status).toBe('True');
    },
    pods,
  ));

test('the stored record is read as documented', () =>
  withOperator(operator(), async (t) => {
    const annotations = { [RECORD]: `${t.namespace}/w 74234e98afe7498fb5da` };
    await t.apply(Widget, 'w', { metadata: { annotations }, spec: {} });
    await t.ready(Widget, 'w');
    expect(runsOf(t)).toBe(0);
  }));

async function life(t) {
  for (const image of ['one', 'two']) {
    await t.apply(Widget, 'w', { spec: { image, ttl: 3600 } });
    await t.waitFor(
      Job,
      'w',
      ({ spec }) => spec.ttlSecondsAfterFinished === 3600 && spec.template.spec.containers[0].image === image,
    );
    await t.ready(Widget, 'w');
  }
}

test('no crash runs a Job twice', () =>
  assertSurvivesCrashes(
    perImage(),
    async (t) => {
      await life(t);
      expect(runsOf(t)).toBeLessThanOrEqual(2);
    },
    { ...pods, concurrency: 4 },
  ));

test('it runs under its generated role', () => assertRunsUnderRbac(perImage(), life, pods));

test('it survives meddling', () => assertSurvivesMeddling(perImage(), life, pods));
