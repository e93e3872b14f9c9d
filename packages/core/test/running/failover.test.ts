import { expect, test } from '@jest/globals';
import { type Context, UpdateControl } from 'kube-tender';
import { ConfigMap, Lease } from 'kube-tender/kinds';
import { eventually } from 'kube-tender/testing';
import { gate, put, untilCached, untilLength, withWidgets } from '../controller/harness.js';
import { Widget } from '../controller/widget.js';
import { dependents, LONG, withRival } from './rival.js';

const SHORT = { enabled: true, leaseDuration: '2s', renewDeadline: '1500ms', retryPeriod: '100ms' };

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
