import { expect, test } from '@jest/globals';
import {
  ControllerConfiguration,
  Dependent,
  MetricsRegistry,
  Operator,
  ReconcileError,
  TerminalError,
} from 'kube-tender';
import { ConfigMap, Deployment, Event, Pod, Secret } from 'kube-tender/kinds';
import { render, withOperator } from 'kube-tender/testing';
import { Counter, Gauge } from 'prom-client';
import { deployment, expectQuiet, single } from '../dependents/support.js';
import { conditionOf, fail, put, withWidgets } from './harness.js';
import { reconcilerOf, Widget, widgetOperator } from './widget.js';

const reasonsOf = (widget: Widget | undefined) =>
  Object.fromEntries(widget?.status?.conditions?.map(({ type, reason }) => [type, reason]) ?? []);

test('a failure has the reason that its error was given, if that is one word', () => {
  const Claim = single(ConfigMap, ({ spec }) => {
    if (spec.size === 1) throw new TerminalError('too small', { reason: 'StorageCannotShrink' });
    if (spec.size === 2) throw new ReconcileError('down', { reason: 'two words' });
    return {};
  });
  return withWidgets({}, { dependents: [Dependent(Claim, { name: 'claim' })] }, async (t) => {
    await put(t, 'a', 1);
    await t.failed(Widget, 'a');
    await t.settled();
    const chosen = 'StorageCannotShrink';
    expect(reasonsOf(await t.get(Widget, 'a'))).toEqual({
      Reconciled: chosen,
      Ready: chosen,
      Stalled: 'DependentFailed',
    });
    expect((await t.list(Event)).map(({ reason }) => reason)).toEqual([chosen]);
    await put(t, 'a', 2);
    expect(await t.failed(Widget, 'a')).toContain('it must be one word');
    expect(reasonsOf(await t.get(Widget, 'a'))).toEqual({ Reconciled: 'DependentFailed', Ready: 'DependentFailed' });
    await put(t, 'a', 3);
    expect(conditionOf(await t.ready(Widget, 'a'), 'Reconciled')?.status).toBe('True');
  });
});

test('conditions from the context outlast a failure, hold no Secret, and can be removed', () => {
  const Login = single(Secret, (_widget, context) => {
    context.setCondition({ type: 'LoggedIn', status: 'True', message: 'with correct-horse' });
    return { stringData: { password: 'correct-horse' } };
  });
  const reconcile = ({ spec }: Widget, context) => {
    if (spec.size === 3) return context.removeCondition('Small');
    context.setCondition({ type: 'Small', status: spec.size === 1 ? 'True' : true, reason: 'OnlyOne' });
    fail();
  };
  return withWidgets({ reconcile }, { dependents: [Dependent(Login, { name: 'login' })] }, async (t) => {
    await put(t, 'a', 1);
    await t.failed(Widget, 'a');
    const failed = await t.get(Widget, 'a');
    expect(conditionOf(failed, 'Small')).toMatchObject({ status: 'True', reason: 'OnlyOne', observedGeneration: 1 });
    expect(conditionOf(failed, 'LoggedIn')?.message).toMatch(/^with (?!correct)/);
    await put(t, 'a', 2);
    expect(await t.failed(Widget, 'a')).toContain(`its status must be 'True'`);
    await put(t, 'a', 3);
    expect(Object.keys(reasonsOf(await t.ready(Widget, 'a')))).toEqual(['Reconciled', 'Ready', 'LoggedIn']);
    await expectQuiet(t);
  });
});

test('with none of our conditions, the generation advances, but not while pausedWhen holds', () => {
  const reconcile = (_widget, context) => context.setCondition({ type: 'Reconciled', status: 'True', reason: 'Mine' });
  const pausedWhen = ({ metadata }: Widget) => metadata.labels?.['hold'] === 'yes';
  return withWidgets({ reconcile }, { conditions: false, pausedWhen }, async (t, runs) => {
    await put(t, 'a', 1);
    const first = await t.waitFor(Widget, 'a', ({ status }) => status?.observedGeneration === 1);
    expect(reasonsOf(first)).toEqual({ Reconciled: 'Mine' });
    await t.apply(Widget, 'a', { metadata: { labels: { hold: 'yes' } }, spec: { size: 2 } });
    await t.settled();
    expect((await t.get(Widget, 'a'))?.status).toEqual(first.status);
    expect(t.explain(Widget, 'a')[0]?.isPaused).toBe(true);
    await put(t, 'a', 2);
    await t.waitFor(Widget, 'a', ({ status }) => status?.observedGeneration === 2);
    expect(runs.map(({ size }) => size)).toEqual([1, 2]);
  });
});

test("common labels go on the object alone, and users' metrics are served beside ours", () => {
  const Workload = single(Deployment, () => ({ ...deployment(), metadata: { labels: { tier: 'own' } } }));
  const env = { OPERATOR_DEFAULTS__COMMON_LABELS: 'team=shop, tier=web' };
  const dependents = [Dependent(Workload, { name: 'workload' })];
  return withWidgets({}, { dependents, kit: { env } }, async (t) => {
    await put(t, 'a');
    const { metadata, spec } = await t.waitFor(Deployment, 'a');
    expect(metadata.labels).toMatchObject({ team: 'shop', tier: 'own' });
    expect([spec?.selector.matchLabels, spec?.template.metadata?.labels]).toEqual([{ app: 'w' }, { app: 'w' }]);

    const { wiring, metrics } = t.runtime.assembly;
    const registers = [wiring.resolve(MetricsRegistry)];
    new Counter({ name: 'backups_total', help: 'Backups.', registers }).inc(3);
    new Gauge({ name: 'broken', help: 'Throws.', registers, collect: () => fail() }).set(1);
    new Gauge({ name: 'workqueue_depth', help: 'Taken.', registers }).set(1);
    const page = await metrics.scrape();
    expect(page.match(/^(backups_total 3|broken|# TYPE workqueue_depth)/gm)).toEqual([
      '# TYPE workqueue_depth',
      'backups_total 3',
    ]);
  });
});

test.each([
  ['team', 'is not a label such as'],
  ['team=a b', 'is not a value for team'],
  ['kube-tender/operator=x', 'is reserved'],
])('the common labels "%s" are refused', (commonLabels, message) =>
  expect(render(widgetOperator(), Widget, 'a', {}, { config: { defaults: { commonLabels } } })).rejects.toThrow(
    message,
  ),
);

test('a condition on a Pod, as for a readiness gate, is written once', () => {
  const reconcile = (_pod, context) => context.setCondition({ type: 'example.com/InPool', status: 'True' });
  const controller = ControllerConfiguration({ name: 'gate', resource: Pod });
  const operator = new Operator({ name: 'gates' }).register(reconcilerOf({ reconcile }, controller));
  return withOperator(operator, async (t) => {
    await t.apply(Pod, 'a', { spec: { containers: [{ name: 'a', image: 'a' }] } });
    const { status } = await t.waitFor(Pod, 'a', (pod) => Boolean(pod.status?.conditions));
    expect(status?.conditions).toMatchObject([{ type: 'example.com/InPool', status: 'True', reason: 'InPool' }]);
    await expectQuiet(t);
  });
});

test('a terminal failure is Stalled in the run that removes a Stalled of our own', () => {
  const reconcile = ({ spec }: Widget, context) => {
    if (spec.size === 1) return context.setCondition({ type: 'Stalled', status: 'True', reason: 'NoQuorum' });
    context.removeCondition('Stalled');
    throw new TerminalError('too large');
  };
  return withWidgets({ reconcile }, {}, async (t) => {
    await put(t, 'a', 1);
    await t.ready(Widget, 'a');
    await put(t, 'a', 2);
    await t.failed(Widget, 'a');
    expect(conditionOf(await t.get(Widget, 'a'), 'Stalled')).toMatchObject({ status: 'True', message: 'too large' });
    await expectQuiet(t);
  });
});

test("a type that holds a Secret's value is left out with a warning, unless the status has it already", () => {
  const Login = single(Secret, ({ spec }) => ({ stringData: { host: spec.size === 1 ? 'none' : 'db.example.com' } }));
  const reconcile = ({ spec }: Widget, context) => {
    context.setCondition({ type: 'db.example.com/Up', status: spec.size === 1 ? 'True' : 'False' });
    if (spec.size === 2) context.setCondition({ type: 'db.example.com/New', status: 'True' });
  };
  return withWidgets({ reconcile }, { dependents: [Dependent(Login, { name: 'login' })] }, async (t) => {
    await put(t, 'a', 1);
    await t.ready(Widget, 'a');
    await put(t, 'a', 2);
    const widget = await t.ready(Widget, 'a');
    expect(conditionOf(widget, 'db.example.com/Up')?.status).toBe('False');
    expect(conditionOf(widget, 'db.example.com/New')).toBeUndefined();
    expect(JSON.stringify(t.logs)).toContain('[redacted]/New is left out');
  });
});
