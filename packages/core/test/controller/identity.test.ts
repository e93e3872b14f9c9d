import { expect, test } from '@jest/globals';
import { type Context, ControllerConfiguration, Dependent, KubernetesDependent, UpdateControl } from 'kube-tender';
import { ConfigMap, Event, ServiceAccount } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { put, withWidgets } from './harness.js';
import { reconcilerOf, Sheet, Widget, widgetOperator } from './widget.js';

const named = (suffix: string) =>
  class extends KubernetesDependent<Widget | ServiceAccount, ConfigMap> {
    readonly resource = ConfigMap;
    desired = ({ kind, metadata }: Widget | ServiceAccount) => ({
      metadata: { name: `${kind.toLowerCase()}-${metadata.name}-${suffix}` },
    });
  };

test("two kinds with one name never see each other's dependents, and two dependents of one kind stay quiet", () => {
  const seen: Record<string, string[]> = {};
  const reconcile = ({ kind }: { kind: string }, context: Context) => {
    seen[kind] = context.secondaries(ConfigMap).map(({ metadata }) => metadata.name);
  };
  const dependents = ['one', 'two'].map((name) => Dependent(named(name), { name }));
  const accounts = ControllerConfiguration({ name: 'account', resource: ServiceAccount });
  const operator = widgetOperator({ reconcile }, { dependents });
  return withOperator(operator.register(reconcilerOf({ reconcile }, accounts, ...dependents)), async (t) => {
    await Promise.all([put(t, 'x'), t.apply(ServiceAccount, 'x')]);
    await t.resync();
    await t.restart();
    await t.settled();
    expect(seen).toEqual({
      Widget: ['widget-x-one', 'widget-x-two'],
      ServiceAccount: ['serviceaccount-x-one', 'serviceaccount-x-two'],
    });
    expect(t.proxy.find({ resource: 'configmaps', write: true })).toHaveLength(4);
  });
});

test('two primaries with 253-character names that differ only at the end stay apart', () => {
  const reconcile = (_: Widget, context: Context) => {
    context.recordEvent({ reason: 'Seen', message: 'seen' });
    return UpdateControl.patchStatus<Widget>({ note: context.get(Sheet)?.data?.size });
  };
  return withWidgets({ reconcile, cleanup() {} }, { dependents: [Dependent(Sheet)] }, async (t) => {
    const [a, b] = ['a', 'b'].map((end) => end.padStart(253, 'x')) as [string, string];
    await Promise.all([put(t, a, 1), put(t, b, 2)]);
    await t.settled();
    expect((await t.list(Widget)).map(({ status }) => status?.note)).toEqual(['1', '2']);
    expect(new Set((await t.list(Event)).map(({ involvedObject }) => involvedObject.name))).toEqual(new Set([a, b]));
    await t.delete(Widget, a);
    await t.gone(ConfigMap, a);
    await t.settled();
    expect((await t.list(ConfigMap)).map(({ metadata }) => metadata.name)).toEqual([b]);
  });
});
