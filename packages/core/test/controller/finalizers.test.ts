import { expect, test } from '@jest/globals';
import { type Context, DeleteControl, Dependent } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { conditionOf, fail, gate, put, untilLength, withWidgets } from './harness.js';
import { FINALIZER, Sheet, Widget } from './widget.js';

const THEIRS = 'example.com/theirs';
const dependents = [Dependent(Sheet)];
const retry = { initialInterval: 10 };
const setFinalizers = (t: OperatorTest, finalizers: string[]) => t.patch(Widget, 'a', { metadata: { finalizers } });
const finalizersOf = async (t: OperatorTest) => (await t.get(Widget, 'a'))?.metadata.finalizers;

async function createAndDelete(t: OperatorTest) {
  await put(t, 'a');
  await t.reconciled(Widget, 'a');
  await t.delete(Widget, 'a');
}

test('with no cleanup there is no finalizer', () =>
  withWidgets({}, { dependents }, async (t) => {
    await put(t, 'a');
    expect((await t.reconciled(Widget, 'a')).metadata.finalizers).toBeUndefined();
  }));

test('the finalizer is stored before the first side effect, and comes back if it is removed', () => {
  let inits = 0;
  return withWidgets({ initContext: () => void inits++, cleanup() {} }, { dependents, retry }, async (t, runs) => {
    const allow = t.proxy.inject((request) => request.body.includes(FINALIZER), { refuse: 500 });
    await put(t, 'a');
    await t.failed(Widget, 'a');
    expect([inits, runs, await t.get(ConfigMap, 'a')]).toEqual([0, [], undefined]);
    allow();
    expect((await t.reconciled(Widget, 'a')).metadata.finalizers).toEqual([FINALIZER]);
    await setFinalizers(t, []);
    await eventually(async () => expect(await finalizersOf(t)).toEqual([FINALIZER]));
  });
});

test('cleanup that throws twice succeeds on the third try, and sees its dependents until then', () => {
  const calls: unknown[] = [];
  const cleanup = (_: Widget, context: Context) => {
    calls.push([context.retry.attempt, context.get(Sheet)?.metadata.name]);
    return calls.length < 3 ? fail() : DeleteControl.removeFinalizer();
  };
  return withWidgets({ cleanup }, { dependents, retry }, async (t) => {
    await createAndDelete(t);
    await t.gone(Widget, 'a');
    await t.gone(ConfigMap, 'a');
    expect(calls).toEqual([1, 2, 3].map((attempt) => [attempt, 'a']));
  });
});

test('keepFinalizer holds the resource and its dependents, and says so, until cleanup lets go', () => {
  const reasons: (readonly string[])[] = [];
  let isDone = false;
  const cleanup = (_: Widget, context: Context) => {
    reasons.push(context.reasons);
    return isDone ? undefined : DeleteControl.keepFinalizer('20ms');
  };
  return withWidgets({ cleanup }, { dependents }, async (t) => {
    await createAndDelete(t);
    await untilLength(reasons, 2);
    expect(reasons.slice(0, 2)).toEqual([['it is being deleted'], ['reschedule']]);
    expect(conditionOf(await t.get(Widget, 'a'), 'Ready')).toMatchObject({ status: 'False', reason: 'Deleting' });
    expect(await t.get(ConfigMap, 'a')).toBeDefined();
    isDone = true;
    await t.gone(Widget, 'a');
  });
});

test('at startup a terminating resource is cleaned up, and nothing is made for one that was never ours', () => {
  const cleaned: string[] = [];
  const cleanup = ({ metadata }: Widget) => void cleaned.push(metadata.name);
  return withWidgets({ cleanup }, { dependents, kit: { start: false } }, async (t, runs) => {
    for (const [name, finalizer] of Object.entries({ ours: FINALIZER, theirs: THEIRS })) {
      await t.apply(Widget, name, { metadata: { finalizers: [finalizer] }, spec: {} });
      await t.delete(Widget, name);
    }
    await t.start();
    await t.gone(Widget, 'ours');
    await t.settled();
    expect([cleaned, runs, t.proxy.writes.map(({ name }) => name)]).toEqual([['ours'], [], ['ours']]);
  });
});

test("another party's finalizer, removed while we add ours, does not come back", () =>
  withWidgets({ cleanup() {} }, {}, async (t) => {
    const release = t.proxy.hold({ resource: 'widgets', write: true });
    await t.apply(Widget, 'a', { metadata: { finalizers: [THEIRS] }, spec: {} });
    await eventually(() => expect(t.proxy.writes).toHaveLength(1));
    await setFinalizers(t, []);
    release();
    expect((await t.reconciled(Widget, 'a')).metadata.finalizers).toEqual([FINALIZER]);
  }));

test("another party's finalizer, removed while we remove ours, does not come back, and a third one stays", () => {
  let cleanups = 0;
  return withWidgets({ cleanup: () => void cleanups++ }, {}, async (t) => {
    await t.apply(Widget, 'a', { metadata: { finalizers: [THEIRS, 'example.com/third'] }, spec: {} });
    await t.settled();
    t.proxy.requests = [];
    const release = t.proxy.hold({ resource: 'widgets', write: true });
    await t.delete(Widget, 'a');
    await eventually(() => expect(t.proxy.writes).toHaveLength(1));
    await setFinalizers(t, ['example.com/third', FINALIZER]);
    release();
    await t.resync();
    expect([await finalizersOf(t), cleanups]).toEqual([['example.com/third'], 1]);
  });
});

test('a deletion that lands during our status write is not lost, and is not reported as observed', () => {
  const { passed, open } = gate();
  const observed: unknown[] = [];
  const cleanup = ({ metadata, status }: Widget) => {
    observed.push([metadata.generation, status?.observedGeneration]);
    return passed;
  };
  return withWidgets({ cleanup }, {}, async (t) => {
    const release = t.proxy.hold({ subresource: 'status' });
    await put(t, 'a');
    await eventually(() => expect(t.proxy.find({ subresource: 'status' })).toHaveLength(1));
    await t.delete(Widget, 'a');
    release();
    await eventually(() => expect(observed).toEqual([[2, 1]]));
    open();
    await t.gone(Widget, 'a');
  });
});

test('with no finalizer, a deletion during our status write is no failure', () =>
  withWidgets({}, {}, async (t) => {
    const release = t.proxy.hold({ subresource: 'status' });
    await put(t, 'a');
    await eventually(() => expect(t.proxy.writes).toHaveLength(1));
    await t.delete(Widget, 'a');
    release();
    await t.settled();
    expect(t.logs.filter(({ level }) => level === 'error' || level === 'warn')).toEqual([]);
  }));
