import { expect, test } from '@jest/globals';
import { ControllerConfiguration, defineResource, Operator, TerminalError, UpdateControl } from 'kube-tender';
import { withOperator } from 'kube-tender/testing';
import { z } from 'zod';
import { conditionOf, fail, gate, put, untilLength, withWidgets } from './harness.js';
import { reconcilerOf, Widget } from './widget.js';

const operatorOf = (resource, controllers: Record<string, [(primary: any) => unknown, object?]>) =>
  Object.entries(controllers).reduce(
    (operator, [name, [reconcile, options]]) =>
      operator.register(reconcilerOf({ reconcile }, ControllerConfiguration({ name, resource, ...options }))),
    new Operator({ name: 'widgets' }),
  );

function refuseSize2({ spec }: Widget): void {
  if (spec.size === 2) throw new TerminalError('broken');
}

test("one controller's success hides no other's failure, not even after a restart, and neither wakes the other", () => {
  const ready = () => UpdateControl.patchStatus<Widget>({ conditions: [{ type: 'Ready', status: 'True' }] });
  const options = { generationAware: false };
  return withOperator(operatorOf(Widget, { working: [ready, options], failing: [refuseSize2, options] }), async (t) => {
    await put(t, 'a', 2);
    expect(await t.failed(Widget, 'a')).toBe('failing: broken');
    await t.settled();
    await t.restart();
    await t.resync();
    expect(conditionOf(await t.get(Widget, 'a'), 'Ready')).toMatchObject({ status: 'False' });
    const writes = t.proxy.find({ subresource: 'status' });
    expect(writes.length).toBeLessThanOrEqual(2);
    expect(writes.filter(({ body }) => body.includes('"reason":"Reconciled"'))).toEqual([]);
    await put(t, 'a', 1);
    await t.ready(Widget, 'a');
  });
});

test('a primary is Ready only once every controller has had its say', () => {
  const slow = gate();
  const quick = () => UpdateControl.patchStatus<Widget>({ note: 'quick' });
  return withOperator(operatorOf(Widget, { quick: [quick], slow: [() => slow.passed] }), async (t) => {
    await put(t, 'a');
    const early = await t.waitFor(Widget, 'a', ({ status }) => status?.note === 'quick');
    slow.open();
    expect(conditionOf(early, 'Ready')).toBeUndefined();
    await t.ready(Widget, 'a');
  });
});

test("a controller's failure goes when the primary leaves its selector", () =>
  withOperator(
    operatorOf(Widget, { all: [() => {}], some: [refuseSize2, { labelSelector: '!exempt' }] }),
    async (t) => {
      await put(t, 'a', 2);
      await t.failed(Widget, 'a');
      await t.patch(Widget, 'a', { metadata: { labels: { exempt: 'yes' } } });
      await t.ready(Widget, 'a');
    },
  ));

test("the user may set Ready and conditions of their own, but not Reconciled or the SDK's generation", () => {
  const conditions = ['Reconciled', 'Ready', 'Synced'].map((type) => ({ type, status: 'False' as const }));
  const reconcile = () => UpdateControl.patchStatus<Widget>({ conditions, observedGeneration: 7 });
  return withWidgets({ reconcile }, {}, async (t) => {
    await put(t, 'a');
    expect((await t.reconciled(Widget, 'a')).status).toMatchObject({
      observedGeneration: 1,
      conditions: [{ status: 'True' }, { status: 'False' }, { type: 'Synced', observedGeneration: 1 }],
    });
  });
});

test('Stalled is set by a terminal failure alone, and removed on recovery', () => {
  const reconcile = (widget: Widget) => (widget.spec.size === 3 ? fail() : refuseSize2(widget));
  return withWidgets({ reconcile }, {}, async (t) => {
    const stalledAt = async (size: number) => {
      await put(t, 'a', size);
      await (size === 1 ? t.ready(Widget, 'a') : t.failed(Widget, 'a'));
      return conditionOf(await t.get(Widget, 'a'), 'Stalled');
    };
    expect(await stalledAt(2)).toMatchObject({ status: 'True', reason: 'ReconcileFailed', message: 'broken' });
    expect(await stalledAt(3)).toBeUndefined();
    expect(await stalledAt(13)).toMatchObject({ status: 'True', reason: 'InvalidSpec' });
    expect(await stalledAt(1)).toBeUndefined();
  });
});

test("a reconciler's own Stalled condition stays", () => {
  const conditions = [{ type: 'Stalled', status: 'True' as const, reason: 'NoQuota' }];
  const reconcile = ({ spec }: Widget) => UpdateControl.patchStatus<Widget>(spec.size === 1 ? { conditions } : {});
  return withWidgets({ reconcile }, {}, async (t, runs) => {
    await put(t, 'a');
    await untilLength(runs, 1);
    await put(t, 'a', 2);
    expect(conditionOf(await t.reconciled(Widget, 'a'), 'Stalled')).toMatchObject(conditions[0]!);
  });
});

test('null is stored where the status schema allows it, and elsewhere removes the field', () => {
  const maybe = z.string().nullable().optional();
  const Gauge = defineResource({
    group: 'core.tender.test',
    version: 'v1',
    kind: 'Gauge',
    spec: z.object({ step: z.int() }),
    status: z.object({ last: maybe, plain: z.string(), parts: z.array(z.object({ last: maybe })), free: z.unknown() }),
  });
  const steps = [
    { last: null, plain: 'a', parts: [{ last: null }], free: { any: null } },
    { last: 'b', plain: null, parts: [{}], free: {} },
    { last: null },
    { last: undefined },
  ];
  const reconcile = ({ spec }) => UpdateControl.patchStatus<any>(steps[spec.step]);
  return withOperator(operatorOf(Gauge, { gauge: [reconcile] }), async (t) => {
    const stored: object[] = [];
    for (const step of steps.keys()) {
      await t.apply(Gauge, 'a', { spec: { step } });
      const { conditions: _, observedGeneration: __, ...fields } = (await t.reconciled(Gauge, 'a')).status!;
      stored.push(fields);
      await t.resync();
    }
    const rest = { parts: [{}], free: {} };
    expect(stored).toEqual([steps[0], { last: 'b', ...rest }, { last: null, ...rest }, rest]);
    expect(t.proxy.find({ subresource: 'status' })).toHaveLength(steps.length);
  });
});

test('a status field that the schema lacks is named, however large the object', () =>
  withWidgets({ reconcile: () => UpdateControl.patchStatus<any>({ colour: 'red' }) }, {}, async (t) => {
    await t.apply(Widget, 'a', { metadata: { annotations: { padding: 'x'.repeat(5000) } } });
    expect(await t.failed(Widget, 'a')).toBe('cannot write the status: the schema of Widget has no status.colour.');
  }));
