import { expect, test } from '@jest/globals';
import { ControllerConfiguration, Dependent, ExternalDependent } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { eventually, type OperatorTest, withOperator } from 'kube-tender/testing';
import { explanationText } from '../../../testing/src/explanation-text.js';
import { fail, isListOfAll, put, untilLength, withWidgets } from '../controller/harness.js';
import { reconcilerOf, Widget, widgetOperator } from '../controller/widget.js';
import { bucketOf } from '../../src/support/buckets.js';
import { dependents, sharded, untilHolding, withPeer } from './replicas.js';

const untilSize = (t: OperatorTest, name: string, size: number) =>
  t.waitFor(ConfigMap, name, ({ data }) => data?.['size'] === String(size));

/** The first replica keeps the lower half of the buckets. */
function namesOf({ namespace }: OperatorTest, replica: 'first' | 'peer', count: number) {
  const names = Array.from({ length: 200 }, (_, index) => `w${index}`);
  return names.filter((name) => bucketOf(`${namespace}/${name}`) < 128 === (replica === 'first')).slice(0, count);
}

/** Two replicas, of which the peer has reconciled four Widgets. */
function withTwo(scenario, options = {}) {
  return withWidgets({}, { dependents, ...options, kit: { config: sharded() } }, async (t, runs) => {
    await untilHolding(t, 256);
    const withBoth = async (peer) => {
      await untilHolding(peer, 128);
      const theirs = namesOf(t, 'peer', 4);
      for (const name of theirs) await put(t, name);
      await peer.settled();
      await t.settled();
      await scenario({ t, peer, runs, theirs });
    };
    await withPeer(t, sharded(), withBoth, {}, options);
  });
}

/** Keeps the first replica from learning that the peer has gone, until the returned function is called. */
async function stopUnnoticed(t: OperatorTest, peer: OperatorTest) {
  const notice = t.proxy.hold({ resource: 'leases' });
  await peer.stop();
  t.proxy.requests = [];
  return notice;
}

test('edits before and after a takeover, and of its own primaries, do not wait for the list of all primaries', () =>
  withTwo(async ({ t, peer, runs, theirs: [before, after, ...quiet] }) => {
    const [own] = namesOf(t, 'first', 1);
    const list = t.proxy.hold(isListOfAll);
    const notice = await stopUnnoticed(t, peer);
    await put(t, before, 2);
    await put(t, own);
    await untilSize(t, own, 1);
    notice();
    await untilSize(t, before, 2);
    await put(t, after, 2);
    await put(t, own, 2);
    await untilSize(t, after, 2);
    await untilSize(t, own, 2);
    expect(t.proxy.find(isListOfAll).map(({ status }) => status)).toEqual([undefined]);

    list();
    await t.settled();
    const reasonsOf = (wanted) => runs.filter(({ name }) => name === wanted).flatMap(({ reasons }) => reasons);
    expect([before, after, ...quiet].map(reasonsOf)).toEqual([['startup'], ['it changed'], ['startup'], ['startup']]);
    expect(t.proxy.writes.filter(({ name }) => quiet.includes(name))).toEqual([]);
    expect(t.proxy.find(({ resource, watch }) => resource === 'widgets' && watch)).toEqual([]);
  }));

test('an edit whose event arrives only after the takeover does not wait for the list either', () =>
  withTwo(async ({ t, peer, theirs: [name] }) => {
    const list = t.proxy.hold(isListOfAll);
    t.proxy.pauseWatches({ resource: 'widgets' });
    const notice = await stopUnnoticed(t, peer);
    for (const size of [2, 3]) await put(t, name, size);
    notice();
    await untilHolding(t, 256);
    t.proxy.resumeWatches();
    await untilSize(t, name, 3);
    expect(t.proxy.find({ resource: 'widgets', name, method: 'GET' })).toHaveLength(1);
    list();
  }));

test('a primary that has yet to be listed is not said to be absent, and its trigger and drift are not lost', () =>
  withTwo(async ({ t, peer, runs, theirs: [name] }) => {
    const list = t.proxy.hold(isListOfAll);
    await peer.stop();
    await untilHolding(t, 256);
    expect(t.trigger(Widget, name)).toBe(true);
    expect(explanationText(t.explain(Widget, name)[0])).toContain('is still listing');
    await t.delete(ConfigMap, name);
    expect(runs).toEqual([]);
    list();
    await untilSize(t, name, 1);
    await t.settled();
    expect(t.trigger(Widget, namesOf(t, 'peer', 5)[4])).toBe(false);
  }));

test('a watch that lags brings no run of what the former holder has since replaced or deleted', () =>
  withTwo(async ({ t, peer, runs, theirs: [edited, deleted] }) => {
    const [own] = namesOf(t, 'first', 1);
    t.proxy.pauseWatches({ resource: 'widgets' });
    for (const name of [edited, deleted]) await put(t, name, 2);
    await peer.settled();
    await put(t, own);
    await put(t, edited, 3);
    await t.delete(Widget, deleted);
    await peer.settled();
    const list = t.proxy.hold(isListOfAll);
    await peer.stop();
    await untilHolding(t, 256);
    t.proxy.resumeWatches();
    await untilSize(t, own, 1);
    list();
    await t.settled();
    const sizesOf = (wanted) => runs.filter(({ name }) => name === wanted).map(({ size }) => size);
    expect([sizesOf(edited), sizesOf(deleted)]).toEqual([[3], []]);
  }));

test('a replica that caches all primaries lists them again, so it revives no outside object of a deleted one', () => {
  const outside = new Set<string>();
  class Outside extends ExternalDependent<Widget, { size: number }> {
    desired = () => ({ size: 1 });
    fetch = ({ primary }) => (outside.has(primary.metadata.name) ? { size: 1 } : undefined);
    apply = (desired, _, { primary }) => (outside.add(primary.metadata.name), desired);
    delete = (_, { primary }) => void outside.delete(primary.metadata.name);
  }
  const scenario = async ({ t, peer, runs, theirs: [deleted, ...rest] }) => {
    t.proxy.pauseWatches({ resource: 'widgets' });
    await t.delete(Widget, deleted);
    await eventually(async () => expect(await t.get(Widget, deleted)).toBeUndefined());
    await peer.stop();
    await untilLength(runs, rest.length);
    await t.runtime.idle();
    expect(outside).toEqual(new Set(rest));
    t.proxy.resumeWatches();
  };
  return withTwo(scenario, { dependents: [Dependent(Outside)] });
});

test('a new leader lists the primaries of a kind that is not divided, so it runs no deleted one', () => {
  const options = { dependents, sharded: false };
  return withWidgets({}, { ...options, kit: { config: sharded() } }, async (leader) => {
    for (const name of ['kept', 'deleted']) await put(leader, name);
    await untilSize(leader, 'deleted', 1);
    const scenario = async (peer, runs) => {
      await untilHolding(peer, 128);
      await peer.settled();
      peer.proxy.pauseWatches({ resource: 'widgets' });
      await leader.delete(Widget, 'deleted');
      const list = peer.proxy.hold(isListOfAll);
      const explained = () => explanationText(peer.explain(Widget, leader.keyOf(Widget, 'kept'))[0]);
      expect(explained()).toContain('is the leader, which holds its kind');
      await leader.stop();
      await eventually(() => expect(explained()).toContain('is still listing'));
      list();
      await untilLength(runs, 1);
      peer.proxy.resumeWatches();
      await peer.settled();
      expect(runs.map(({ name }) => name)).toEqual(['kept']);
    };
    await withPeer(leader, sharded(), scenario, {}, options);
  });
});

test('a late reply to its own write brings no run of what the former holder has since replaced', () =>
  withTwo(async ({ t, peer, runs, theirs: [name] }) => {
    const key = t.keyOf(Widget, name);
    t.proxy.pauseWatches({ resource: 'widgets' });
    const deliverReply = t.runtime.assembly.cluster.caches.beginWrite(Widget, key, undefined);
    const stored = await t.client.patch(Widget, key, { metadata: { annotations: { seen: 'yes' } } });
    await put(t, name, 2);
    await peer.settled();
    const list = t.proxy.hold(isListOfAll);
    await peer.stop();
    await eventually(() => expect(t.proxy.find(isListOfAll).at(-1).status).toBeUndefined());
    deliverReply({ stored });
    await t.runtime.idle();
    list();
    t.proxy.resumeWatches();
    await t.settled();
    expect(runs.filter((run) => run.name === name).map(({ size }) => size)).toEqual([2]);
  }));

test('a primary that has left the selector is not run, though it awaited a run', () =>
  withTwo(
    async ({ t, peer, runs, theirs: [left, stayed] }) => {
      const [own] = namesOf(t, 'first', 1);
      const notice = await stopUnnoticed(t, peer);
      for (const name of [left, stayed, own]) await put(t, name, 2);
      await untilSize(t, own, 2);
      t.proxy.pauseWatches({ resource: 'widgets' });
      await t.client.patch(Widget, t.keyOf(Widget, left), { metadata: { labels: { tier: 'other' } } });
      notice();
      await untilSize(t, stayed, 2);
      t.proxy.resumeWatches();
      await t.settled();
      expect(t.proxy.find({ resource: 'widgets', name: left }).map(({ method }) => method)).toEqual(['GET']);
      expect(runs.map(({ name }) => name)).not.toContain(left);
    },
    { labelSelector: 'tier!=other' },
  ));

test.each([
  ['the first read', ({ resource, query }) => resource === 'widgets' && query.has('limit')],
  ['the list', isListOfAll],
])('when %s of gained primaries is refused, the replica says so, and gets them later', (_, filter) =>
  withTwo(async ({ t, peer, runs, theirs }) => {
    const allow = t.proxy.inject(filter, { refuse: 403 });
    await peer.stop();
    await eventually(() => expect(t.problems()).toEqual([expect.stringContaining('Forbidden to list widgets')]));
    allow();
    await untilLength(runs, theirs.length);
    await t.settled();
    expect(runs.map(({ name }) => name).sort()).toEqual(theirs.toSorted());
  }),
);

test('two controllers of one kind wait for both lists, so a takeover leaves their joint verdict as it is', () => {
  const failing = ControllerConfiguration({
    name: 'audit',
    resource: Widget,
    labelSelector: 'tier!=other',
    retry: { maxAttempts: 1 },
  });
  const operator = widgetOperator().register(reconcilerOf({ reconcile: () => fail() }, failing));
  const scenario = async (t: OperatorTest) => {
    const names = [...namesOf(t, 'first', 3), ...namesOf(t, 'peer', 3)];
    for (const name of names) await put(t, name);
    await t.settled();
    const ofAudit = (request) => isListOfAll(request) && request.query.has('labelSelector');
    const list = t.proxy.hold(ofAudit);
    t.proxy.requests = [];
    const scaled = t.scale(1);
    await eventually(() => expect(t.proxy.find(isListOfAll).map(({ status }) => status)).toContain(200));
    const reads = t.proxy.find({ resource: 'leases' }).length;
    await eventually(() => expect(t.proxy.find({ resource: 'leases' }).length).toBeGreaterThan(reads + 3));
    list();
    await scaled;
    await t.settled();
    expect(t.proxy.writes).toEqual([]);
  };
  return withOperator(operator, scenario, { replicas: 2 });
});
