import { expect, test } from '@jest/globals';
import { type Context, Dependent, UpdateControl, Watch } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { nextOf, put, withWidgets } from '../controller/harness.js';
import { Sheet, Widget } from '../controller/widget.js';

const dependents = [Dependent(Sheet)];
const EXPIRED = { error: 410, reason: 'Expired' };
const fullLists = (t: OperatorTest) =>
  t.proxy.find(({ resource, query }) => resource === 'widgets' && query.get('limit') === '500');
const untilWatching = (t: OperatorTest, count: number) =>
  eventually(() => expect(t.proxy.openWatches).toHaveLength(count));

test.each<[string, (t: OperatorTest) => void, number]>([
  ['a clean end', (t) => t.proxy.cutWatches('clean'), 0],
  ['an end in the middle of a line', (t) => t.proxy.cutWatches('mid-line'), 0],
  ['a reset', (t) => t.proxy.cutWatches('reset'), 0],
  ['a 500 as a stream event', (t) => t.proxy.cutWatches({ error: 500 }), 0],
  ['a 410 as a stream event', (t) => t.proxy.cutWatches(EXPIRED), 1],
  [
    'a 410 as an HTTP status',
    (t) => {
      t.proxy.inject({ resource: 'widgets', watch: true }, { refuse: 410, reason: 'Expired' }, 1);
      t.proxy.cutWatches('clean');
    },
    1,
  ],
])('%s loses no event, and repeats none', (_, cut, lists) =>
  withWidgets({}, { dependents }, async (t, runs) => {
    await Promise.all(['edited', 'deleted', 'drifted', 'untouched'].map((name) => put(t, name)));
    await t.settled();
    await untilWatching(t, 2);
    runs.length = 0;
    t.proxy.requests = [];
    t.proxy.pauseWatches();
    await Promise.all([put(t, 'edited', 2), put(t, 'created'), t.delete(ConfigMap, 'drifted')]);
    await t.client.delete(Widget, t.keyOf(Widget, 'deleted'));
    const release = t.proxy.hold({ resource: 'configmaps', method: 'GET' });
    cut(t);
    t.proxy.resumeWatches();
    // The collector deletes a dependent of the deleted one, and that news must not overtake its owner's.
    await eventually(() => expect(t.explain(Widget, 'deleted')[0]?.isWatched).toBe(false));
    release();
    await t.settled();
    expect(runs.map(({ name }) => name).sort()).toEqual(['created', 'drifted', 'edited']);
    expect(await t.get(ConfigMap, 'drifted')).toBeDefined();
    expect(fullLists(t)).toHaveLength(lists);
    await eventually(() => expect(t.problems()).toEqual([]));
  }),
);

test('a partition shows in readiness, and what changed during it is reconciled afterwards', () =>
  withWidgets({}, { dependents }, async (t) => {
    t.proxy.partition();
    await eventually(() => expect(t.problems().join()).toMatch(/Cannot watch widgets.*Cannot reach the API server/));
    await put(t, 'a');
    t.proxy.heal();
    await t.ready(Widget, 'a');
    await eventually(() => expect(t.problems()).toEqual([]));
  }));

test('a write whose reply is lost is not made twice', () =>
  withWidgets({ cleanup() {} }, { dependents, retry: { initialInterval: 10 } }, async (t) => {
    t.proxy.inject({ resource: 'configmaps', write: true }, { loseReply: true }, 1);
    t.proxy.inject({ resource: 'widgets', write: true }, { loseReply: true }, 1);
    await put(t, 'a');
    expect((await t.ready(Widget, 'a')).metadata.finalizers).toHaveLength(1);
    expect(t.proxy.find({ resource: 'configmaps', write: true }).filter(({ status }) => status! < 300)).toHaveLength(1);
  }));

test('a 403 is never taken for an empty list, at startup or when listing again', () => {
  const reconcile = (_: Widget, context: Context) =>
    UpdateControl.patchStatus<Widget>({ size: context.secondaries(ConfigMap).length });
  const watch = Watch(ConfigMap, { toPrimaries: () => 'a' });
  return withWidgets({ reconcile }, { dependents: [watch], kit: { start: false } }, async (t) => {
    const forbid = () => t.proxy.inject({ resource: 'configmaps' }, { refuse: 403 });
    await Promise.all([put(t, 'a'), t.apply(ConfigMap, 'input')]);
    let allow = forbid();
    await t.start();
    expect(await t.failed(Widget, 'a')).toMatch(/Forbidden to list configmaps/);
    allow();
    await t.reconciled(Widget, 'a');

    await untilWatching(t, 2);
    allow = forbid();
    t.proxy.cutWatches(EXPIRED, { resource: 'configmaps' });
    await eventually(() => expect(t.problems().join()).toMatch(/Forbidden to list configmaps/));
    await t.resync();
    allow();
    await eventually(() => expect(t.problems()).toEqual([]));
    expect((await t.get(Widget, 'a'))?.status?.size).toBe(1);
    expect(t.proxy.writes.filter(({ body }) => body.includes('"size":0'))).toEqual([]);
  });
});

test('a 404 from a gateway is not taken for a kind that is gone', () =>
  withWidgets({}, { dependents }, async (t) => {
    await put(t, 'a');
    await t.settled();
    const lift = t.proxy.inject({ resource: 'widgets' }, { refuse: 404 });
    t.proxy.cutWatches('reset');
    await eventually(() => expect(t.problems().join()).toMatch(/does not serve widgets/));
    expect(t.explain(Widget, 'a')[0]?.isWatched).toBe(true);
    lift();
    await eventually(() => expect(t.problems()).toEqual([]));
  }));

test('a second error at one place in a watch brings a new list', () =>
  withWidgets({}, {}, async (t) => {
    for (const lists of [1, 1, 2]) {
      await untilWatching(t, 1);
      expect(fullLists(t)).toHaveLength(lists);
      // Or a bookmark could move the place.
      t.proxy.pauseWatches();
      t.proxy.cutWatches({ error: 500 });
      await eventually(() => expect(t.problems()).not.toEqual([]));
      await eventually(() => expect(t.problems()).toEqual([]));
    }
  }));

test.each([
  ['expires is asked for in one reply', { refuse: 410, reason: 'Expired' }, '0'],
  ['breaks is asked for in smaller pages', { loseReply: true } as const, '250'],
])('a list that %s', (_, fault, limit) =>
  withWidgets({}, { kit: { start: false } }, async (t) => {
    await put(t, 'a');
    t.proxy.inject(({ query }) => query.get('limit') === '500', fault);
    await t.start();
    await t.ready(Widget, 'a');
    expect(t.proxy.find(({ query }) => query.get('limit') === limit)).toHaveLength(1);
  }),
);

test('a retry waits for as long as the server has asked', () =>
  withWidgets({}, { dependents, resync: 0 }, async (t) => {
    t.proxy.inject({ resource: 'configmaps', write: true }, { refuse: 429, headers: { 'retry-after': '600' } });
    await put(t, 'a');
    await eventually(() => expect(nextOf(t, 'a')).toEqual({ reason: 'retry', milliseconds: 600_000 }));
  }));

test('with more than 100 watches, the last namespace is heard too', () =>
  withWidgets({}, { dependents }, async (t) => {
    // A namespace need not exist to be watched.
    const others = Array.from({ length: 51 }, (_, index) => `${t.namespace}-${index}`);
    t.setNamespaces(others);
    await untilWatching(t, 102);
    const last = await t.createNamespace();
    t.setNamespaces([...others, last]);
    await untilWatching(t, 104);
    await put(t, 'a', 1, last);
    await t.ready(Widget, { name: 'a', namespace: last });
    expect(t.problems()).toEqual([]);
  }));
