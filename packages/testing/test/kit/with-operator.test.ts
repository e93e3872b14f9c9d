import { expect, test } from '@jest/globals';
import { ControllerConfiguration, injectable, Operator, UpdateControl } from 'kube-tender';
import * as kinds from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { copyWith, Note, noteOperator, oneNote } from '../notes.js';

const { ClusterRole, ConfigMap } = kinds;
const moody = noteOperator({
  dependents: [[copyWith(), { readyWhen: ({ data }) => data.text !== 'wait' }]],
  build: () => ({
    reconcile({ spec }, { log }) {
      log.info(`Read "${spec.text}"`);
      if (spec.text === 'fail') throw new Error('It cannot be done.');
    },
  }),
});

/** Whether the wait is still on after it has asked the server a few times. */
async function isPending(t, waiting) {
  let isOver = false;
  void waiting.then(() => (isOver = true));
  for (let round = 0; round < 5; round++) await t.list(Note);
  return !isOver;
}

test('each waiting helper waits for its condition, at the current generation', () =>
  withOperator(moody, async (t) => {
    await oneNote(t);
    await t.stop();
    await t.apply(Note, 'a', { spec: { text: 'wait' } });
    const [reconciled, ready, failed] = [t.reconciled(Note, 'a'), t.ready(Note, 'a'), t.failed(Note, 'a')];
    const [gone, copied] = [t.gone(Note, 'a'), t.waitFor(ConfigMap, 'a', ({ data }) => data.text === 'done')];
    expect(await isPending(t, Promise.race([reconciled, ready, failed, gone, copied]))).toBe(true);

    await t.start();
    expect((await reconciled).status.observedGeneration).toBe(2);
    await t.apply(Note, 'a', { spec: { text: 'fail' } });
    expect(await failed).toBe('It cannot be done.');
    await t.apply(Note, 'a', { spec: { text: 'done' } });
    expect((await ready).spec.text).toBe('done');
    expect((await copied).data).toEqual({ text: 'done' });
    await t.delete(Note, 'a');
    await gone;
  }));

test('a wait for a condition of a kind with no status fails at once', () =>
  withOperator(moody, async (t) => {
    for (const wait of ['reconciled', 'ready', 'failed'])
      await expect(t[wait](ConfigMap, 'a')).rejects.toThrow('ConfigMap has no status');
  }));

test('settled waits for events that are late', () =>
  withOperator(moody, async (t) => {
    await eventually(() => expect(t.proxy.openWatches).toHaveLength(2));
    t.proxy.pauseWatches();
    await t.apply(Note, 'a', { spec: {} });
    const settled = t.settled();
    expect(await isPending(t, settled)).toBe(true);
    t.proxy.resumeWatches();
    await settled;
    expect((await t.get(ConfigMap, 'a')).data).toEqual({ text: 'hello' });
  }));

test('a replaced service holds across restarts, and only for that test', async () => {
  class Greeter {
    greet = () => 'real';
  }
  @injectable()
  @ControllerConfiguration({ resource: Note })
  class Greeting {
    constructor(private readonly greeter: Greeter) {}
    reconcile = () => UpdateControl.patchStatus({ remark: this.greeter.greet() });
  }
  const operator = new Operator({ name: 'greeting' }).register(Greeting);
  const remark = async (t) => {
    await t.restart();
    await oneNote(t);
    return (await t.get(Note, 'a')).status.remark;
  };
  const customize = (copy) => copy.provide(Greeter, { useValue: { greet: () => 'fake' } });
  expect(await withOperator(operator, remark, { customize })).toBe('fake');
  expect(await withOperator(operator, remark)).toBe('real');
});

test("an operator sees only its test's namespace, and the test's cluster-scoped objects go with it", async () => {
  const first = await withOperator(moody, async (t) => {
    await t.apply(ClusterRole, t.namespace);
    await t.apply(Note, { name: 'far', namespace: await t.createNamespace() }, { spec: {} });
    await t.settled();
    expect(t.proxy.writes).toEqual([]);
    return t.namespace;
  });
  expect(await withOperator(moody, (t) => t.get(ClusterRole, first), { start: false })).toBeUndefined();
});

test("a failure keeps its error, and gains the log and the primary's explanation", async () => {
  const thrown = new RangeError('The assertion.');
  const error = await withOperator(moody, async (t) => {
    await t.apply(Note, 'a', { spec: { text: 'fail' } });
    await t.failed(Note, 'a');
    await t.settled();
    throw thrown;
  }).catch((caught) => caught);
  expect(error).toBe(thrown);
  for (const text of [error.message, error.stack]) {
    expect(text).toMatch(/The assertion.\n\nThe operator's log:[^]*Read "fail"/);
    expect(text).toMatch(/by controller note\n {2}Reconciled=False: It cannot be done.[^]*Because: /);
  }
});

test('makeReady gives each kind that it knows a status that the server accepts', () => {
  const labels = { app: 'a' };
  const pod = { containers: [{ name: 'a', image: 'a' }] };
  const workload = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
  const replicated = [
    { ...workload, replicas: 3 },
    { observedGeneration: 1, readyReplicas: 3, availableReplicas: 3 },
  ];
  const holds = (type) => expect.arrayContaining([expect.objectContaining({ type, status: 'True' })]);
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const cases = {
    Deployment: replicated,
    StatefulSet: replicated,
    ReplicaSet: replicated,
    DaemonSet: [workload, { desiredNumberScheduled: 1, numberReady: 1 }],
    Job: [
      { completions: 2, template: { spec: { ...pod, restartPolicy: 'Never' } } },
      { succeeded: 2, conditions: holds('Complete') },
    ],
    Pod: [pod, { phase: 'Running', conditions: holds('Ready') }],
    PersistentVolumeClaim: [claim, { phase: 'Bound', capacity: { storage: '1Gi' } }],
  };
  return withOperator(moody, async (t) => {
    for (const [kind, [spec, status]] of Object.entries(cases)) {
      await t.apply(kinds[kind], 'a', { spec });
      expect(await t.makeReady(kinds[kind], 'a')).toMatchObject({ kind, status });
      expect(await t.makeReady(kinds[kind], 'a')).toMatchObject({ kind, status });
    }
    await t.apply(ConfigMap, 'a');
    await expect(t.makeReady(ConfigMap, 'a')).rejects.toThrow('not ConfigMap');
  });
});

test('makeReady keeps the times that a Job has', () =>
  withOperator(moody, async (t) => {
    const pod = { containers: [{ name: 'a', image: 'a' }], restartPolicy: 'Never' };
    const job = await t.apply(kinds.Job, 'a', { spec: { template: { spec: pod } } });
    const status = { startTime: '2020-01-01T00:00:00Z' };
    await t.client.patch(kinds.Job, job.metadata, { status }, { subresource: 'status' });
    expect((await t.makeReady(kinds.Job, 'a')).status).toMatchObject({ ...status, succeeded: 1 });
  }));
