import { expect, test } from '@jest/globals';
import {
  Client,
  type Context,
  Dependent,
  ExternalDependent,
  KubernetesDependent,
  ReadOnlyDependent,
  SharedDependent,
  UpdateControl,
} from 'kube-tender';
import { ConfigMap, Lease, Secret } from 'kube-tender/kinds';
import { eventually } from 'kube-tender/testing';
import { explanationText } from '../../../testing/src/explanation-text.js';
import { bucketOf } from '../../src/support/buckets.js';
import { gate, put, untilLength, withWidgets } from '../controller/harness.js';
import { Sheet, Widget } from '../controller/widget.js';
import { dependents, heldBy, LONG, NAMES, putAll, sharded, SHORT, untilHolding, withPeer } from './replicas.js';

test('replicas cache and reconcile only their own share, and moving it writes nothing', () =>
  withWidgets({}, { dependents, kit: { replicas: 3 } }, async (t, runs) => {
    await putAll(t);
    await t.settled();
    const cached = () =>
      t.runtimes.map(({ assembly }) =>
        assembly.cluster.caches.informers.reduce((sum, { store }) => sum + store.objects.size, 0),
      );
    expect(runs).toHaveLength(NAMES.length);
    expect(cached().reduce((sum, count) => sum + count)).toBe(2 * NAMES.length);
    expect((await t.get(ConfigMap, 'w0'))?.metadata.labels?.['kube-tender/bucket']).toBe(
      String(bucketOf(`${t.namespace}/w0`)),
    );

    t.proxy.requests = [];
    for (const count of [4, 2]) {
      await t.scale(count);
      await t.settled();
      expect(cached().reduce((sum, each) => sum + each)).toBe(2 * NAMES.length);
    }
    expect(t.proxy.writes).toEqual([]);
    await putAll(t, 2);
    await t.stop();
    expect((await t.get(Lease, 'widgets'))?.spec?.holderIdentity).toBeFalsy();
  }));

test('a replica that gains buckets lists only their dependents, and then sees changes of old and new ones', () =>
  withWidgets({}, { dependents, kit: { config: sharded() } }, async (t) => {
    await withPeer(t, sharded(), async (peer) => {
      await untilHolding(peer, 128);
      await untilHolding(t, 128);
      await putAll(t);
      t.proxy.requests = [];
      await peer.stop();
    });
    await untilHolding(t, 256);
    await t.settled();
    const lists = t.proxy.find({ resource: 'configmaps' }).filter(({ watch }) => !watch);
    const leftOut = lists.map(({ query }) => /bucket notin \((.*)\)/.exec(query.get('labelSelector'))?.[1].split(','));
    expect(leftOut.map((buckets) => buckets?.length)).toEqual([128]);
    expect(t.proxy.writes).toEqual([]);
    for (const name of NAMES) await t.delete(ConfigMap, name);
    for (const name of NAMES) await t.waitFor(ConfigMap, name, ({ data }) => data?.['size'] === '1');
  }));

test('an object with no owner that was deleted while its bucket was elsewhere is gone when the bucket returns', () =>
  withWidgets({}, { dependents, kit: { config: sharded() } }, async (t) => {
    const labels = { 'kube-tender/operator': 'widgets', 'kube-tender/bucket': '255' };
    const cached = (name: string) =>
      t.runtime.assembly.cluster.caches.informers.some(({ store }) => store.objects.has(`${t.namespace}/${name}`));
    await untilHolding(t, 256);
    await t.apply(ConfigMap, 'orphan', { metadata: { labels } });
    await eventually(() => expect(cached('orphan')).toBe(true));
    await withPeer(t, sharded(), async (peer) => {
      await untilHolding(peer, 128);
      await t.delete(ConfigMap, 'orphan');
      // This moves the watch past the deletion.
      await t.apply(ConfigMap, 'later', { metadata: { labels: { ...labels, 'kube-tender/bucket': '0' } } });
      await eventually(() => expect(cached('later')).toBe(true));
      await peer.stop();
    });
    await untilHolding(t, 256);
    expect([cached('orphan'), cached('later')]).toEqual([false, true]);
  }));

test('a former holder explains a primary with no runs of its own', () =>
  withWidgets({}, { dependents, kit: { config: sharded() } }, async (t) => {
    await putAll(t);
    await withPeer(t, sharded(), async (peer) => {
      await untilHolding(peer, 128);
      const explained = NAMES.map((name) => t.explain(Widget, name)[0]);
      expect(explained.map(({ runs }) => runs.length > 0)).toEqual(explained.map(({ placement }) => placement.isHere));
      expect(heldBy(t).length).toBeLessThan(NAMES.length);
    });
  }));

test("a crashed replica's primaries go to the others", () =>
  withWidgets({}, { dependents, kit: { replicas: 2, config: { leaderElection: SHORT } } }, async (t) => {
    await putAll(t);
    await t.crashHolderOf(Widget, 'w0');
    await putAll(t, 2);
    expect(t.runtimes).toHaveLength(1);
  }));

test('a handover waits for the runs in progress, which can still write', () => {
  const { passed, open } = gate();
  const reconcile = async () => {
    await passed;
    return UpdateControl.patchStatus<Widget>({ note: 'first' });
  };
  return withWidgets({ reconcile }, { dependents, concurrency: 50, kit: { config: sharded() } }, async (t, runs) => {
    await putAll(t);
    await untilLength(runs, NAMES.length);
    await withPeer(t, sharded(), async (peer, peerRuns) => {
      await eventually(() => expect(heldBy(t).length).toBeLessThan(NAMES.length));
      const reads = () => peer.proxy.find({ resource: 'leases' }).length;
      const before = reads();
      await eventually(() => expect(reads()).toBeGreaterThan(before + 6));
      expect(peerRuns).toEqual([]);
      const leaving = NAMES.find((name) => !heldBy(t).includes(name));
      expect(explanationText(t.explain(Widget, leaving)[0])).toContain('moving to or from this replica');
      open();
      await untilHolding(peer, 128);
      await untilLength(peerRuns, NAMES.length - heldBy(t).length);
      expect(runs.filter(({ signal }) => signal.aborted)).toEqual([]);
      expect((await t.list(Widget)).map(({ status }) => status?.note)).toEqual(NAMES.map(() => 'first'));
    });
  });
});

test('a run that outlasts a handover and ignores its signal keeps its bucket here, and another moves instead', () => {
  const { passed, open } = gate();
  const reconcile = async ({ spec }: Widget) => void (spec.size === 2 && (await passed));
  const config = { ...sharded(), shutdownTimeout: '200ms' };
  return withWidgets({ reconcile }, { dependents, kit: { config } }, async (t, runs) => {
    const bucket = (name: string) => bucketOf(`${t.namespace}/${name}`);
    // The highest buckets are the first to go.
    const [stuck, neighbour] = Array.from({ length: 5000 }, (_, index) => `w${index}`).filter((n) => bucket(n) === 255);
    await put(t, stuck, 2);
    await untilLength(runs, 1);
    await withPeer(t, config, async (peer, peerRuns) => {
      await untilHolding(peer, 128);
      await untilHolding(t, 128);
      await put(t, neighbour);
      await t.waitFor(ConfigMap, neighbour, ({ data }) => data?.['size'] === '1');
      // Its client names no primary, so the run can still write.
      expect(runs[0]?.signal.aborted).toBe(true);
      expect(peerRuns.map(({ name }) => name)).toEqual([]);
      expect(t.logs).toContainEqual({
        level: 'warn',
        message: expect.stringContaining('Bucket 255 is not handed over'),
      });
      open();
      await put(t, stuck, 3);
      await t.waitFor(ConfigMap, stuck, ({ data }) => data?.['size'] === '3');
    }).finally(open);
  });
});

test('a replica that is cut off is fenced for each key, also through an injected client, and then joins again', () => {
  const { passed, open } = gate();
  const refusals: string[] = [];
  let injected: Client;
  const reconcile = async ({ metadata: { name, namespace }, spec }: Widget, { client }: Context) => {
    if (spec.size !== 2 || refusals.length > 0) return;
    await passed;
    for (const each of [client, injected])
      await each.create(Secret, { metadata: { name, namespace } }).catch((error) => refusals.push(error.name));
  };
  return withWidgets({ reconcile }, { dependents, kit: { config: sharded(SHORT) } }, (t, runs) =>
    withPeer(t, sharded(SHORT), async (peer) => {
      injected = t.runtime.assembly.wiring.resolve(Client);
      await untilHolding(peer, 128);
      await putAll(t);
      const [name] = heldBy(t);
      await put(t, name, 2);
      await eventually(() => expect(runs.at(-1)?.size).toBe(2));
      const allow = t.proxy.inject({ resource: 'leases' }, { refuse: 500 });
      await untilHolding(peer, 256);
      expect(runs.at(-1)?.signal.aborted).toBe(true);
      allow();
      await untilHolding(peer, 128);
      open();
      await untilLength(refusals, 2);
      expect(await t.list(Secret)).toEqual([]);
      await untilHolding(t, 128);
      await putAll(t, 3);
    }),
  );
});

test('a former leader that has joined again writes no shared object', () => {
  const { passed, open } = gate();
  const merges: unknown[] = [];
  class Index extends SharedDependent<Widget, ConfigMap, string> {
    readonly resource = ConfigMap;
    contribute({ metadata }: Widget) {
      return { index: metadata.name };
    }
    async merge(names: readonly string[]) {
      if (merges.push(names) === 1) await passed;
      return { data: { names: names.join() } };
    }
  }
  const config = { ...sharded(SHORT), shutdownTimeout: '200ms' };
  const options = { dependents: [Dependent(Index)] };
  return withWidgets({}, { ...options, kit: { config } }, async (t) => {
    await put(t, 'a');
    await untilLength(merges, 1);
    const scenario = async (peer) => {
      const allow = t.proxy.inject({ resource: 'leases' }, { refuse: 500 });
      await untilHolding(peer, 256);
      allow();
      await untilHolding(t, 128);
      await t.waitFor(ConfigMap, 'index', ({ data }) => data?.['names'] === 'a');
      t.proxy.requests = [];
      open();
      await t.runtime.idle();
      expect(t.proxy.writes.filter(({ resource }) => resource === 'configmaps')).toEqual([]);
    };
    await withPeer(t, config, scenario, {}, options).finally(open);
  });
});

test.each(['default', 'dry-run'])(
  'a rollout that switches sharding on and off never has both at work, and rewrites nothing, with the %s matcher',
  (matcher) => {
    const unsharded = { leaderElection: { ...LONG, enabled: true } };
    class Key extends KubernetesDependent<Widget, Secret> {
      readonly resource = Secret;
      desired = ({ spec }: Widget) => ({ stringData: { size: String(spec.size) } });
    }
    // A Secret, and any object with the dry-run matcher, is compared whole and not by a hash.
    const options = { dependents: [Dependent(Sheet, { matcher }), Dependent(Key)] };
    return withWidgets({}, { ...options, kit: { config: unsharded } }, async (old, oldRuns) => {
      await putAll(old);
      await old.settled();
      await withPeer(
        old,
        sharded(),
        async (next, runs) => {
          await eventually(() =>
            expect(next.logs).toContainEqual({ level: 'warn', message: expect.stringContaining('without sharding') }),
          );
          expect([runs, next.problems(), next.trigger(Widget, old.keyOf(Widget, 'w0'))]).toEqual([[], [], false]);
          await old.stop();
          await untilLength(runs, NAMES.length);
          await next.settled();
          expect(next.proxy.writes).toEqual([]);

          oldRuns.length = 0;
          await old.start();
          await eventually(() =>
            expect(old.logs.map(({ message }) => message).join()).toContain('kube-tender/sharded-replicas holds'),
          );
          await putAll(old, 2);
          await next.settled();
          expect(oldRuns).toEqual([]);
          old.proxy.requests = [];
          await next.stop();
          await untilLength(oldRuns, NAMES.length);
          await old.settled();
          expect(old.proxy.writes).toEqual([]);
        },
        {},
        options,
      );
    });
  },
);

test('a replica that would divide other kinds waits, says why, and takes over when the others have gone', () =>
  withWidgets({}, { dependents, kit: { config: sharded() } }, async (t) => {
    await putAll(t);
    const scenario = async (peer, runs) => {
      const text = () => explanationText(peer.explain(Widget, t.keyOf(Widget, 'w0'))[0]);
      await eventually(() => expect(text()).toContain('this one would keep widgets.core.tender.test there'));
      expect(runs).toEqual([]);
      await t.stop();
      await untilLength(runs, NAMES.length);
    };
    await withPeer(t, sharded(), scenario, {}, { sharded: false });
  }));

test('a trigger that reaches the wrong replica is passed on, and explain names the holder', () =>
  withWidgets({}, { dependents, kit: { config: sharded() } }, (t) =>
    withPeer(t, sharded(), async (peer, runs) => {
      await untilHolding(peer, 128);
      await putAll(t);
      const [name] = heldBy(peer, t.namespace);
      const { holder } = peer.explain(Widget, t.keyOf(Widget, name))[0].placement;
      await eventually(() =>
        expect(explanationText(t.explain(Widget, name)[0])).toContain(`The replica ${holder} holds its bucket`),
      );
      expect(t.trigger(Widget, name)).toBe(true);
      await eventually(() =>
        expect(runs.at(-1)).toMatchObject({ name, reasons: ['a trigger in code, on another replica'] }),
      );
    }),
  ));

test.each([
  ['deleted', (t) => t.delete(Lease, 'widgets')],
  [
    'garbled',
    (t) =>
      t.client.patch(Lease, t.keyOf(Lease, 'widgets'), { metadata: { annotations: { 'kube-tender/shards': '{' } } }),
  ],
])('a Lease that is %s heals, and no work moves', (_, damage) =>
  withWidgets({}, { dependents, kit: { replicas: 2 } }, async (t, runs) => {
    await putAll(t);
    await damage(t);
    await t.waitFor(Lease, 'widgets', ({ metadata }) => {
      const { rows } = JSON.parse(metadata.annotations['kube-tender/shards']);
      return rows.length === 2 && rows.every(({ identity }) => identity !== '(unknown)');
    });
    await t.settled();
    expect(runs).toHaveLength(NAMES.length);
  }),
);

test('an object whose bucket label is wrong, garbled or missing is still repaired', () =>
  withWidgets({}, { dependents, kit: { replicas: 2 } }, async (t) => {
    await putAll(t);
    const label = (name) => String(bucketOf(`${t.namespace}/${name}`));
    const edits = ['0', '255', '100', '200', 'seven', null];
    for (const [index, bucket] of edits.entries()) {
      const patch = { metadata: { labels: { 'kube-tender/bucket': bucket } }, data: { size: 'edited' } };
      await t.client.patch(ConfigMap, t.keyOf(ConfigMap, NAMES[index]), patch);
    }
    for (const name of NAMES) {
      const { metadata } = await t.waitFor(ConfigMap, name, ({ data }) => data?.['size'] === '1');
      expect(metadata.labels['kube-tender/bucket']).toBe(label(name));
    }
  }));

test('a replica that cannot list its new share does not take it for empty', () =>
  withWidgets({}, { dependents, kit: { replicas: 2 } }, async (t) => {
    await putAll(t);
    await t.settled();
    const allow = t.proxy.inject(({ resource, query }) => resource === 'configmaps' && query.has('limit'), {
      refuse: 403,
    });
    const moving = NAMES.find((name) => !t.runtime.assembly.claim.ofKind(Widget).holds(`${t.namespace}/${name}`));
    t.proxy.requests = [];
    await t.scale(1);
    expect(await t.failed(Widget, moving)).toContain('configmaps');
    expect(t.proxy.writes.filter(({ resource }) => resource === 'configmaps')).toEqual([]);
    allow();
    await putAll(t, 2);
  }));

test('a read-only dependent wakes the replica that holds the reader, and each outside object is polled by one', () => {
  const pollers = new Map<string, Set<object>>();
  const polls: string[] = [];
  class Theme extends ReadOnlyDependent<Widget, Secret> {
    readonly resource = Secret;
    references() {
      return ['theme'];
    }
  }
  class Outside extends ExternalDependent<Widget, { size: number }> {
    desired() {
      return { size: 1 };
    }
    fetch({ primary }) {
      const { name } = primary.metadata;
      polls.push(name);
      pollers.set(name, (pollers.get(name) ?? new Set()).add(this));
      return { size: 1 };
    }
    apply() {}
    delete() {}
  }
  const all = [...dependents, Dependent(Theme), Dependent(Outside, { poll: '100ms', keepOnDeletion: true })];
  return withWidgets({}, { dependents: all, kit: { replicas: 2 } }, async (t, runs) => {
    await putAll(t);
    await t.scale(3);
    await t.settled();
    runs.length = polls.length = 0;
    pollers.clear();
    await t.apply(Secret, 'theme');
    await untilLength(runs, NAMES.length);
    await untilLength(polls, NAMES.length * 5);
    expect(runs.map(({ name }) => name).sort()).toEqual(NAMES.toSorted());
    expect([...pollers.values()].map(({ size }) => size)).toEqual(NAMES.map(() => 1));
  });
});
