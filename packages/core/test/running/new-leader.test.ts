import { expect, test } from '@jest/globals';
import { ControllerConfiguration } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { explanationText } from '../../../testing/src/explanation-text.js';
import { conditionOf, isListOfAll, put, untilLength, withWidgets } from '../controller/harness.js';
import { reconcilerOf, Widget, widgetOperator } from '../controller/widget.js';
import { dependents, LONG, withRival } from './rival.js';

test('a replica that finds the lease free lists its primaries once', () =>
  withWidgets({}, { kit: { config: { leaderElection: LONG } } }, async (t) => {
    await put(t, 'a');
    await t.ready(Widget, 'a');
    expect(t.proxy.find(isListOfAll)).toHaveLength(1);
  }));

test.each([
  ['works', undefined],
  ['is refused at first', 403],
])('a standby whose watch lags runs nothing that the leader saw replaced or deleted, when its list %s', (_, refuse) =>
  withWidgets({}, { dependents, kit: { config: { leaderElection: LONG } } }, async (leader) => {
    for (const name of ['edited', 'deleted']) await put(leader, name);
    await leader.settled();
    await withRival(leader, LONG, async (standby, runs) => {
      await standby.settled();
      standby.proxy.pauseWatches({ resource: 'widgets' });
      await put(leader, 'edited', 2);
      await leader.delete(Widget, 'deleted');
      await leader.settled();
      const allow = refuse && standby.proxy.inject(isListOfAll, { refuse });
      await leader.stop();
      if (allow) {
        await eventually(() => expect(standby.problems()).toEqual([expect.stringContaining('Forbidden to list')]));
        expect(standby.trigger(Widget, leader.keyOf(Widget, 'deleted'))).toBe(true);
        allow();
      }
      await untilLength(runs, 1);
      standby.proxy.resumeWatches();
      await standby.settled();
      expect(runs).toMatchObject([{ name: 'edited', size: 2 }]);
    });
  }),
);

test.each([
  ['is refused', (proxy, filter) => proxy.inject(filter, { refuse: 403 })],
  ['hangs', (proxy, filter) => proxy.hold(filter)],
])('a namespace whose list %s at a takeover does not hold up the others', (_, obstruct) =>
  withWidgets({}, { kit: { config: { leaderElection: LONG } } }, async (leader) => {
    const [open, closed] = [leader.namespace, await leader.createNamespace()];
    await put(leader, 'in-open');
    await put(leader, 'in-closed', 1, closed);
    await withRival(leader, LONG, async (standby, runs) => {
      standby.runtime.setNamespaces([open, closed]);
      await standby.settled();
      const allow = obstruct(standby.proxy, { resource: 'widgets', namespace: closed });
      await leader.stop();
      await untilLength(runs, 1);
      await standby.settled();
      expect(runs.map(({ name }) => name)).toEqual(['in-open']);
      expect(explanationText(standby.explain(Widget, { namespace: closed, name: 'new' })[0])).toContain(
        'still listing',
      );
      allow();
      await untilLength(runs, 2);
      expect(runs.map(({ name }) => name)).toEqual(['in-open', 'in-closed']);
    });
  }),
);

test('a controller whose list fails at a takeover holds up only the joint success of its kind', () =>
  withWidgets({}, { kit: { config: { leaderElection: LONG } } }, async (leader) => {
    const { namespace } = leader;
    const ran = [];
    const audit = ControllerConfiguration({ name: 'audit', resource: Widget, labelSelector: 'tier!=other' });
    const operator = widgetOperator({ reconcile: () => void ran.push('widget') }).register(
      reconcilerOf({ reconcile: () => void ran.push('audit') }, audit),
    );
    const scenario = async (standby) => {
      await leader.ready(Widget, (await put(leader, 'a')).metadata.name);
      await standby.settled();
      const allow = standby.proxy.inject((request) => isListOfAll(request) && request.query.has('labelSelector'), {
        refuse: 403,
      });
      const notice = standby.proxy.hold({ resource: 'leases' });
      await leader.stop();
      await put(standby, 'a', 2, namespace);
      await standby.settled();
      notice();
      await untilLength(ran, 1);
      await standby.settled();
      expect(ran).not.toContain('audit');
      expect(conditionOf(await leader.get(Widget, 'a'), 'Ready').observedGeneration).toBe(1);
      allow();
      await leader.waitFor(Widget, 'a', (widget) => conditionOf(widget, 'Ready').observedGeneration === 2);
      expect(ran).toContain('audit');
    };
    const controllers = { widget: { namespaces: [namespace] }, audit: { namespaces: [namespace] } };
    await withOperator(operator, scenario, { config: { leaderElection: { ...LONG, namespace }, controllers } });
  }));

test('a new leader does not take what the former one deleted for drift', () =>
  withWidgets({}, { dependents, kit: { config: { leaderElection: LONG } } }, async (leader) => {
    const key = leader.keyOf(Widget, 'a');
    await put(leader, 'a');
    await leader.settled();
    await withRival(leader, LONG, async (standby) => {
      await standby.settled();
      standby.proxy.pauseWatches({ resource: 'widgets' });
      await leader.delete(Widget, 'a');
      await leader.gone(ConfigMap, 'a');
      const { informers } = standby.runtime.assembly.cluster.caches;
      await eventually(() =>
        expect(informers.find(({ selection }) => selection.type.kind === 'ConfigMap').store.objects.size).toBe(0),
      );
      standby.proxy.resumeWatches();
      await leader.stop();
      await put(standby, 'a', 1, leader.namespace);
      await leader.waitFor(ConfigMap, 'a', () => true);
      await standby.settled();
      const actions = standby.explain(Widget, key)[0].runs.flatMap((run) => run.actions);
      expect(actions.map(({ action, drift }) => [action, drift])).toEqual([['created', undefined]]);
    });
  }));

test('an edit and a trigger during the list are kept, though the filter drops the first runs', () =>
  withWidgets({}, { kit: { config: { leaderElection: LONG } } }, async (leader) => {
    for (const name of ['edited', 'quiet', 'triggered']) await put(leader, name);
    await leader.settled();
    const scenario = async (standby, runs) => {
      await standby.settled();
      const list = standby.proxy.hold(isListOfAll);
      await leader.stop();
      await eventually(() => expect(standby.runtime.isLeader).toBe(true));
      expect(standby.trigger(Widget, leader.keyOf(Widget, 'triggered'))).toBe(true);
      await put(standby, 'edited', 2, leader.namespace);
      list();
      await standby.settled();
      expect(runs.map(({ name }) => name).sort()).toEqual(['edited', 'triggered']);
    };
    await withRival(leader, LONG, scenario, { filter: (_, before) => before !== undefined });
  }));
