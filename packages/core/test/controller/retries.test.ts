import { expect, test } from '@jest/globals';
import { type Context, Dependent, DependentsError, TerminalError, UpdateControl, Watch } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { eventually } from 'kube-tender/testing';
import { conditionOf, fail, gate, nextOf, put, untilCached, untilLength, withWidgets } from './harness.js';
import { Sheet, Widget } from './widget.js';

const QUICK = { initialInterval: 10 };
const SLOW = { initialInterval: '1h', maxInterval: '4h' };

test('three failures, then success: four runs, counted from the first, and the next failure starts afresh', () => {
  const reconcile = (_: Widget, { retry }: Context) => (retry.attempt < 4 ? fail() : undefined);
  return withWidgets({ reconcile }, { retry: QUICK }, async (t, runs) => {
    await put(t, 'a');
    await t.reconciled(Widget, 'a');
    await t.settled();
    expect(runs.map(({ attempt, isLast }) => [attempt, isLast])).toEqual([1, 2, 3, 4].map((n) => [n, false]));
    t.trigger(Widget, 'a');
    await eventually(() => expect(runs[4]?.attempt).toBe(1));
  });
});

test('with no retries allowed, the only attempt is the last', () =>
  withWidgets({ reconcile: () => fail() }, { retry: { maxAttempts: 1 }, resync: 0 }, async (t, runs) => {
    await put(t, 'a');
    await t.settled();
    expect(runs).toMatchObject([{ attempt: 1, isLast: true }]);
    expect(nextOf(t, 'a')).toBeUndefined();
  }));

test('after the last attempt the resync still comes', () =>
  withWidgets({ reconcile: () => fail() }, { retry: { ...QUICK, maxAttempts: 2 }, resync: 200 }, async (t, runs) => {
    await put(t, 'a');
    await untilLength(runs, 3);
    expect(runs.slice(1, 3)).toMatchObject([
      { reasons: ['retry'], isLast: true },
      { reasons: ['resync'], isLast: true },
    ]);
  }));

test('an error handler that writes the attempt does not defeat backoff, and a new generation resets it', () => {
  const onError = (_: Widget, error: Error, { retry }: Context) =>
    UpdateControl.patchStatus<Widget>({ attempt: retry.attempt, note: error.message });
  return withWidgets({ reconcile: () => fail(), onError }, { retry: SLOW, generationAware: false }, async (t, runs) => {
    await put(t, 'a');
    await t.settled();
    t.trigger(Widget, 'a');
    await t.settled();
    expect((await t.get(Widget, 'a'))?.status).toMatchObject({ attempt: 2, note: 'out of stock' });
    expect(nextOf(t, 'a')?.milliseconds).toBeGreaterThan(1.5 * 3_600_000);
    await put(t, 'a', 2);
    await t.settled();
    expect(runs.map(({ attempt }) => attempt)).toEqual([1, 2, 1]);
  });
});

test.each([
  ['a terminal error', { reconcile: () => Promise.reject(new TerminalError('out of stock')) }, 'resync'],
  ['noRetry', { reconcile: () => fail(), onError: () => UpdateControl.noUpdate().noRetry() }, 'resync'],
  ['a handler that throws', { reconcile: () => fail(), onError: () => fail('worse') }, 'retry'],
  ['a thrown text', { reconcile: () => Promise.reject('out of stock') }, 'retry'],
])('%s is reported, and sets the right timer', (_, methods, next) =>
  withWidgets(methods, { retry: SLOW }, async (t) => {
    await put(t, 'a');
    expect(await t.failed(Widget, 'a')).toBe('out of stock');
    await t.settled();
    expect(nextOf(t, 'a')?.reason).toBe(next);
  }),
);

test('a terminal error is tried again until its status has been written', () =>
  withWidgets({ reconcile: () => Promise.reject(new TerminalError('never')) }, { retry: QUICK }, async (t, runs) => {
    t.proxy.inject({ subresource: 'status' }, { refuse: 500 }, 2);
    await put(t, 'a');
    await t.failed(Widget, 'a');
    await t.settled();
    expect([runs.length, nextOf(t, 'a')?.reason]).toEqual([3, 'resync']);
  }));

test("a dependent's failure reaches onError by name, and the reconciler's status and reschedule still count", () => {
  const errors: Error[] = [];
  const methods = {
    reconcile: () => UpdateControl.patchStatus<Widget>({ size: 5 }).rescheduleAfter('10m'),
    onError: (_: Widget, error: Error) => void errors.push(error),
  };
  return withWidgets(methods, { retry: SLOW, dependents: [Dependent(Sheet)] }, async (t) => {
    t.proxy.inject({ resource: 'configmaps', write: true }, { refuse: 500, message: 'disk full' });
    await put(t, 'a');
    expect(await t.failed(Widget, 'a')).toBe('sheet: disk full');
    await t.settled();
    expect(errors[0]).toBeInstanceOf(DependentsError);
    expect([...(errors[0] as DependentsError).errors.keys()]).toEqual(['sheet']);
    expect((await t.get(Widget, 'a'))?.status?.size).toBe(5);
    expect(nextOf(t, 'a')).toEqual({ reason: 'reschedule', milliseconds: 600_000 });
  });
});

test('same name, new uid: fresh retry state, never two runs at once, and nothing of the old one is written', () => {
  const { passed, open } = gate();
  const reconcile = async ({ spec }: Widget, { retry }: Context) => {
    if (spec.size === 2) return undefined;
    if (retry.attempt === 3) await passed;
    return fail();
  };
  return withWidgets({ reconcile }, { retry: QUICK }, async (t, runs) => {
    await put(t, 'a');
    await untilLength(runs, 3);
    await t.delete(Widget, 'a');
    const successor = await put(t, 'a', 2);
    await untilCached(t, successor);
    expect(runs).toHaveLength(3);
    t.proxy.requests = [];
    open();
    await t.reconciled(Widget, 'a');
    expect(runs.slice(3)).toMatchObject([{ uid: successor.metadata.uid, attempt: 1 }]);
    expect(t.proxy.writes).toHaveLength(1);
  });
});

test('a resource that fails its schema says why, stops no other, recovers when fixed and can be deleted', () =>
  withWidgets({ cleanup() {} }, {}, async (t, runs) => {
    await Promise.all([put(t, 'bad', 13), put(t, 'good')]);
    expect(await t.failed(Widget, 'bad')).toBe('spec.size: is unlucky');
    expect(conditionOf(await t.get(Widget, 'bad'), 'Ready')).toMatchObject({ status: 'False', reason: 'InvalidSpec' });
    await t.reconciled(Widget, 'good');
    expect(runs.map(({ name }) => name)).toEqual(['good']);

    await put(t, 'bad', 12);
    await t.reconciled(Widget, 'bad');
    await put(t, 'bad', 13);
    await t.failed(Widget, 'bad');
    await t.delete(Widget, 'bad');
    await t.gone(Widget, 'bad');
  }));

test('a resource that makes a mapper throw says why, stops no other, recovers when fixed and can be deleted', () => {
  const toSecondaries = ({ spec }: Widget) => (spec.size === 7 ? fail('no map for 7') : 'map');
  return withWidgets({ cleanup() {} }, { dependents: [Watch(ConfigMap, { toSecondaries })] }, async (t) => {
    await Promise.all([put(t, 'fixed', 7), put(t, 'deleted', 7), put(t, 'good')]);
    expect(await t.failed(Widget, 'fixed')).toBe('configmaps: no map for 7');
    await t.reconciled(Widget, 'good');
    await put(t, 'fixed', 8);
    await t.reconciled(Widget, 'fixed');
    await t.failed(Widget, 'deleted');
    await t.delete(Widget, 'deleted');
    await t.gone(Widget, 'deleted');
  });
});

test('a reconciler that hangs is signalled and reported, others proceed, and it never runs twice at once', () => {
  const { passed, open } = gate();
  const reconcile = ({ metadata, spec }: Widget) => (metadata.name === 'hung' && spec.size === 1 ? passed : undefined);
  return withWidgets({ reconcile }, { timeout: '1s', concurrency: 1 }, async (t, runs) => {
    const hungRuns = () => runs.filter(({ name }) => name === 'hung');
    await put(t, 'hung');
    await untilLength(runs, 1);
    await put(t, 'other');
    expect(await t.failed(Widget, 'hung')).toBe('The reconciliation timed out after 1 s');
    expect(runs[0]?.signal.aborted).toBe(true);
    await t.reconciled(Widget, 'other');
    await untilCached(t, await put(t, 'hung', 2));
    expect(hungRuns()).toHaveLength(1);
    open();
    await t.reconciled(Widget, 'hung');
    expect(hungRuns()[1]).toMatchObject({ size: 2, attempt: 1 });
  });
});
