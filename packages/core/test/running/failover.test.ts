import { expect, test } from '@jest/globals';
import { type Context, Dependent, UpdateControl } from 'kube-tender';
import { ConfigMap, Lease } from 'kube-tender/kinds';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { gate, put, type Run, untilCached, untilLength, withWidgets } from '../controller/harness.js';
import { Sheet, Widget } from '../controller/widget.js';

const dependents = [Dependent(Sheet)];
const LONG = { enabled: true, leaseDuration: '120s', renewDeadline: '100s', retryPeriod: '100ms' };
const SHORT = { enabled: true, leaseDuration: '2s', renewDeadline: '1500ms', retryPeriod: '100ms' };

const isListOfWidgets = ({ resource, query }) => resource === 'widgets' && Number(query.get('limit')) > 1;

/** A second replica, which competes in the first one's namespace. */
function withRival(first: OperatorTest, lease: object, scenario: (t: OperatorTest, runs: Run[]) => Promise<void>) {
  const { namespace } = first;
  const config = { leaderElection: { ...lease, namespace }, controllers: { widget: { namespaces: [namespace] } } };
  const reconcile = () => UpdateControl.patchStatus<Widget>({ note: 'rival' });
  return withWidgets({ reconcile }, { dependents, kit: { config } }, scenario);
}

test('a standby is ready and idle, and lists only the primaries again when the leader stops', () =>
  withWidgets({}, { dependents, kit: { config: { leaderElection: LONG } } }, async (leader) => {
    await put(leader, 'a');
    await leader.ready(Widget, 'a');
    await withRival(leader, LONG, async (standby, runs) => {
      await untilCached(standby, await put(leader, 'b'));
      await leader.ready(Widget, 'b');
      await standby.settled();
      expect([runs, standby.problems(), standby.proxy.find({ write: true })]).toEqual([[], [], []]);
      expect(standby.trigger(Widget, leader.keyOf(Widget, 'a'))).toBe(false);
      expect(await (await fetch(`${standby.url}/metrics`)).text()).toContain('master_status{name="widgets"} 0');

      standby.proxy.requests = [];
      await leader.stop();
      await untilLength(runs, 2);
      await standby.settled();
      expect(standby.proxy.find(({ query }) => query.has('limit')).map(({ resource }) => resource)).toEqual([
        'widgets',
      ]);
      expect(standby.proxy.writes.map(({ subresource }) => subresource)).toEqual(['status', 'status']);
    });
  }));

test('a replica that finds the lease free lists its primaries once', () =>
  withWidgets({}, { kit: { config: { leaderElection: LONG } } }, async (t) => {
    await put(t, 'a');
    await t.ready(Widget, 'a');
    expect(t.proxy.find(isListOfWidgets)).toHaveLength(1);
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
      const allow = refuse && standby.proxy.inject(isListOfWidgets, { refuse });
      await leader.stop();
      if (allow) {
        await eventually(() => expect(standby.problems()).toEqual([expect.stringContaining('Forbidden to list')]));
        expect(standby.trigger(Widget, leader.keyOf(Widget, 'deleted'))).toBe(false);
        allow();
      }
      await untilLength(runs, 1);
      standby.proxy.resumeWatches();
      await standby.settled();
      expect(runs).toMatchObject([{ name: 'edited', size: 2, reasons: ['startup'] }]);
    });
  }),
);

test('a namespace that cannot be listed at a takeover does not hold up the others', () =>
  withWidgets({}, { kit: { config: { leaderElection: LONG } } }, async (leader) => {
    const [open, closed] = [leader.namespace, await leader.createNamespace()];
    await put(leader, 'in-open');
    await put(leader, 'in-closed', 1, closed);
    await withRival(leader, LONG, async (standby, runs) => {
      standby.runtime.setNamespaces([open, closed]);
      await standby.settled();
      const allow = standby.proxy.inject({ resource: 'widgets', namespace: closed }, { refuse: 403 });
      await leader.stop();
      await untilLength(runs, 1);
      await standby.settled();
      expect(runs.map(({ name }) => name)).toEqual(['in-open']);
      allow();
      await untilLength(runs, 2);
      expect(runs.map(({ name }) => name)).toEqual(['in-open', 'in-closed']);
    });
  }));

test('a leader that cannot renew is signalled and sends no write, and leads again after its rival', () => {
  const { passed, open } = gate();
  const refusals: string[] = [];
  const reconcile = async ({ metadata: { namespace }, status }: Widget, { client }: Context) => {
    if (!status) {
      await passed;
      await client.create(ConfigMap, { metadata: { name: 'late', namespace } }).catch((e) => refusals.push(e.message));
    }
    return UpdateControl.patchStatus<Widget>({ note: 'first' });
  };
  return withWidgets({ reconcile }, { dependents, kit: { config: { leaderElection: SHORT } } }, async (t, runs) => {
    await put(t, 'a');
    await untilLength(runs, 1);
    const allow = t.proxy.inject({ resource: 'leases' }, { refuse: 500 });
    await withRival(t, SHORT, async (rival) => {
      await t.waitFor(Widget, 'a', ({ status }) => status?.note === 'rival');
      expect(runs[0]?.signal.aborted).toBe(true);
      t.proxy.requests = [];
      open();
      await t.settled();
      expect(refusals).toEqual([expect.stringContaining('does not hold the lease')]);
      expect(t.proxy.find(({ write, resource }) => write && resource !== 'leases')).toEqual([]);
      allow();
      await rival.stop();
    });
    await t.waitFor(Widget, 'a', ({ status }) => status?.note === 'first');
  });
});

test('a drain that times out aborts the run, fences its writes and releases the lease', () => {
  const { passed, open } = gate();
  const refusals: string[] = [];
  const reconcile = async ({ metadata }: Widget, { client }: Context) => {
    await passed;
    await client.delete(Widget, metadata).catch((error) => refusals.push(error.name));
  };
  const config = { leaderElection: LONG, shutdownTimeout: '100ms' };
  return withWidgets({ reconcile }, { kit: { config } }, async (t, runs) => {
    await put(t, 'a');
    await untilLength(runs, 1);
    await t.stop();
    expect(runs[0]?.signal.aborted).toBe(true);
    expect(t.logs).toContainEqual({ level: 'warn', message: expect.stringContaining('still run after 0.1 s') });
    expect((await t.get(Lease, 'widgets'))?.spec?.holderIdentity).toBeFalsy();
    open();
    await eventually(() => expect(refusals).toHaveLength(1));
    expect(t.proxy.writes).toEqual([]);
  });
});
