import { expect, test } from '@jest/globals';
import { type Context, ContextKey, Dependent, KubernetesDependent, UpdateControl } from 'kube-tender';
import { ConfigMap, Event } from 'kube-tender/kinds';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { conditionOf, fail, gate, put, untilLength, withWidgets } from './harness.js';
import { Widget } from './widget.js';

const LABELS = { metadata: { labels: { seen: 'yes' } } };
const targets = (t: OperatorTest) => t.proxy.writes.map(({ subresource }) => subresource ?? 'resource');

test.each([
  ['nothing', undefined, ['status'], {}],
  ['noUpdate', UpdateControl.noUpdate(), ['status'], {}],
  ['patchStatus', UpdateControl.patchStatus<Widget>({ size: 3 }), ['status'], { status: { size: 3 } }],
  ['patchResource', UpdateControl.patchResource<Widget>(LABELS), ['resource', 'status'], LABELS],
  [
    'patchResourceAndStatus',
    UpdateControl.patchResourceAndStatus<Widget>(LABELS, { size: 3 }),
    ['resource', 'status'],
    { ...LABELS, status: { size: 3 } },
  ],
])('%s writes once, and never again', (_, control, writes, stored) =>
  withWidgets({ reconcile: () => control }, {}, async (t) => {
    await put(t, 'a');
    expect(await t.ready(Widget, 'a')).toMatchObject(stored);
    await t.resync();
    await t.restart();
    await t.settled();
    expect(targets(t)).toEqual(writes);
    expect(await t.list(Event)).toEqual([]);
  }),
);

test('a patch of the spec is reconciled in turn, and one from a stale spec is not sent', () => {
  const { passed, open } = gate();
  const reconcile = async ({ spec }: Widget) => {
    await passed;
    return UpdateControl.patchResource<Widget>({ spec: { size: spec.size + (spec.size % 2) } });
  };
  return withWidgets({ reconcile }, {}, async (t, runs) => {
    await put(t, 'a', 1);
    await untilLength(runs, 1);
    await put(t, 'a', 5);
    open();
    await t.settled();
    expect((await t.reconciled(Widget, 'a')).spec.size).toBe(6);
    expect(runs.map(({ size }) => size)).toEqual([1, 5, 6]);
  });
});

test('a spec edit that lands during our status write is not lost, and is not reported as observed', () => {
  const { passed, open } = gate();
  const reconcile = async ({ spec }: Widget) => {
    if (spec.size === 2) await passed;
    return UpdateControl.patchStatus<Widget>({ size: spec.size });
  };
  return withWidgets({ reconcile }, {}, async (t, runs) => {
    const release = t.proxy.hold({ subresource: 'status' });
    await put(t, 'a');
    await eventually(() => expect(targets(t)).toEqual(['status']));
    await put(t, 'a', 2);
    release();
    await untilLength(runs, 2);
    const between = await t.get(Widget, 'a');
    expect(between).toMatchObject({ metadata: { generation: 2 }, status: { observedGeneration: 1, size: 1 } });
    expect(conditionOf(between, 'Ready')?.observedGeneration).toBe(1);
    open();
    expect((await t.reconciled(Widget, 'a')).status?.size).toBe(2);
  });
});

test("notReady sets Ready alone, and others' conditions and status fields stay", () => {
  const theirs = {
    type: 'Audited',
    status: 'True',
    reason: 'Seen',
    lastTransitionTime: '2020-01-01T00:00:00Z',
  } as const;
  const reconcile = ({ spec }: Widget) =>
    spec.size === 1
      ? UpdateControl.patchStatus<Widget>({ size: 1 }).notReady('Warming up')
      : UpdateControl.patchStatus<Widget>({ size: undefined });
  return withWidgets({ reconcile }, { kit: { start: false } }, async (t) => {
    await put(t, 'a');
    await t.client.patchStatus(Widget, t.keyOf(Widget, 'a'), { note: 'theirs', conditions: [theirs] });
    await t.start();
    const waiting = await t.reconciled(Widget, 'a');
    expect(conditionOf(waiting, 'Ready')).toMatchObject({ status: 'False', reason: 'Waiting', message: 'Warming up' });
    await put(t, 'a', 2);
    expect((await t.ready(Widget, 'a')).status).toEqual({
      note: 'theirs',
      observedGeneration: 2,
      conditions: [theirs, { ...conditionOf(waiting, 'Reconciled'), observedGeneration: 2 }, expect.anything()],
    });
  });
});

test('a reconciler that spreads the old status into the new does not bring back old conditions', () => {
  const reconcile = ({ spec, status }: Widget) =>
    spec.size === 1 ? fail() : UpdateControl.patchStatus<Widget>({ ...status, size: spec.size });
  return withWidgets({ reconcile }, {}, async (t) => {
    await put(t, 'a');
    await t.failed(Widget, 'a');
    await put(t, 'a', 2);
    await t.settled();
    expect((await t.get(Widget, 'a'))?.status?.conditions).toMatchObject([
      { type: 'Reconciled', status: 'True', observedGeneration: 2 },
      { type: 'Ready', status: 'True', observedGeneration: 2 },
    ]);
  });
});

test.each([
  [
    'a status that the server refuses',
    UpdateControl.patchStatus<Widget>({ size: 1.5 }),
    /cannot write the status.*size in body/,
  ],
  ['a plain object', { status: { size: 1 } } as never, /must return an UpdateControl/],
])('%s is reported in the conditions', (_, control, message) =>
  withWidgets({ reconcile: () => control }, {}, async (t) => {
    await put(t, 'a');
    expect(await t.failed(Widget, 'a')).toMatch(message);
  }),
);

test('initContext runs first, and what it stores reaches the dependents and the reconciler', () => {
  const PRICE = new ContextKey<number>('price');
  class Bill extends KubernetesDependent<Widget, ConfigMap> {
    readonly resource = ConfigMap;
    desired = (_: Widget, context: Context) => ({ data: { price: String(context.get(PRICE)) } });
  }
  const methods = {
    initContext: ({ spec }: Widget, context: Context) =>
      context.set(PRICE, spec.size === 1 ? fail('no price') : spec.size * 10),
    reconcile: (_: Widget, context: Context) =>
      UpdateControl.patchStatus<Widget>({ note: `${context.result(Bill).outcome} ${context.get(Bill)?.data?.price}` }),
  };
  return withWidgets(methods, { dependents: [Dependent(Bill)] }, async (t, runs) => {
    await put(t, 'a');
    expect(await t.failed(Widget, 'a')).toBe('no price');
    expect([runs, await t.get(ConfigMap, 'a')]).toEqual([[], undefined]);
    await put(t, 'a', 2);
    expect((await t.reconciled(Widget, 'a')).status?.note).toBe('created 20');
  });
});

test("failures and the user's events become Events, and repeats are counted", () => {
  const reconcile = (_: Widget, context: Context) => {
    if (context.retry.attempt <= 3) fail();
    context.recordEvent({ reason: 'Restocked', message: 'It is back' });
  };
  return withWidgets({ reconcile }, { retry: { initialInterval: 10 } }, async (t) => {
    const { uid } = (await put(t, 'a')).metadata;
    await t.reconciled(Widget, 'a');
    await t.settled();
    const involvedObject = { kind: 'Widget', name: 'a', uid };
    expect((await t.list(Event)).toSorted((a, b) => a.count! - b.count!)).toMatchObject([
      { type: 'Normal', reason: 'Restocked', message: 'It is back', count: 1, involvedObject },
      { type: 'Warning', reason: 'ReconcileFailed', message: 'out of stock', count: 3, involvedObject },
    ]);
    const line = { controller: 'widget', resource: `${t.namespace}/a`, reconcileId: expect.any(String), attempt: 3 };
    expect(t.logs).toContainEqual(expect.objectContaining({ level: 'error', message: 'out of stock', ...line }));
  });
});

test('an Event that is refused fails nothing, and is logged once', () => {
  const reconcile = (_: Widget, context: Context) => context.recordEvent({ reason: 'Seen', message: 'seen' });
  return withWidgets({ reconcile }, {}, async (t) => {
    t.proxy.inject({ resource: 'events' }, { refuse: 403 });
    await put(t, 'a');
    await t.resync();
    await t.ready(Widget, 'a');
    expect(t.logs.filter(({ message }) => message.startsWith('Cannot record an Event'))).toHaveLength(1);
  });
});

test("the injected client's write is seen by the next read, although the watch is late", () => {
  const seen: unknown[] = [];
  const reconcile = async ({ metadata }: Widget, { client }: Context) => {
    seen.push(metadata.labels?.seen);
    await client.patch(Widget, metadata, LABELS);
  };
  return withWidgets({ reconcile }, { kit: { start: false } }, async (t) => {
    await put(t, 'a');
    t.proxy.pauseWatches();
    await t.start();
    await t.reconciled(Widget, 'a');
    t.trigger(Widget, 'a');
    await eventually(() => expect(seen).toEqual([undefined, 'yes']));
  });
});
