import { expect, test } from '@jest/globals';
import { Dependent, ReconcileError, TerminalError } from 'kube-tender';
import { ConfigMap, Event } from 'kube-tender/kinds';
import { single } from '../dependents/support.js';
import { conditionOf, put, withWidgets } from './harness.js';
import { Widget } from './widget.js';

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
    expect(reasonsOf(await t.get(Widget, 'a'))).toEqual({ Reconciled: chosen, Ready: chosen, Stalled: 'DependentFailed' });
    expect((await t.list(Event)).map(({ reason }) => reason)).toEqual([chosen]);
    await put(t, 'a', 2);
    expect(await t.failed(Widget, 'a')).toContain('it must be one word');
    expect(reasonsOf(await t.get(Widget, 'a'))).toEqual({ Reconciled: 'DependentFailed', Ready: 'DependentFailed' });
    await put(t, 'a', 3);
    expect(conditionOf(await t.ready(Widget, 'a'), 'Reconciled')?.status).toBe('True');
  });
});
