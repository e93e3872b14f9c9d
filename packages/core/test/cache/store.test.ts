import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import assert from 'node:assert/strict';
import { type Change, isNewer, Store } from '../../src/cache/store.js';
import type { KubernetesObject } from '../../src/resource/object.js';

interface ServerEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: KubernetesObject;
}

const versionOf = (object: KubernetesObject | undefined) => Number(object?.metadata.resourceVersion ?? 0);
const objectAt = (name: string, uid: string, version: number): KubernetesObject => ({
  apiVersion: 'v1',
  kind: 'Thing',
  metadata: { name, uid, resourceVersion: String(version) },
});

/** A server, and a Store that hears of it by lists, a late watch and late replies. An event's version is its place. */
class World {
  readonly server = new Map<string, KubernetesObject>();
  readonly store = new Store(
    (change) => this.#checkReport(change),
    (object) => object,
  );
  readonly #events: ServerEvent[] = [];
  /** Requests in flight, each a generator of its steps. */
  readonly #requests: Generator[] = [];
  readonly #reported = new Map<string, { current: KubernetesObject | undefined; version: number }>();
  readonly #reportedGone = new Set<string>();
  readonly #ourVersions = new Set<number>();
  #informer: Generator = this.#listAndWatch();
  #watched = 0;
  /** The keys that the list and the watch cover, and those that they are to cover. */
  readonly #covered = new Set<string>();
  readonly #wanted: Set<string>;
  #partListedAt = 0;

  constructor(wanted: string[]) {
    this.#wanted = new Set(wanted);
  }

  readonly steps = {
    put: (key: string) => void this.#put(key),
    remove: (key: string) => void this.#remove(key),
    write: (key: string, n: number) => this.#covered.has(key) && this.#send(this.#write(key, n)),
    read: (key: string) => this.#covered.has(key) && this.#send(this.#read(key)),
    grow: (key: string) => void this.#wanted.add(key),
    proceed: (_: string, n: number) => {
      const index = n % this.#requests.length;
      if (this.#requests[index]?.next().done) this.#requests.splice(index, 1);
    },
    inform: () => void this.#informer.next(),
    relist: () => void (this.#informer = this.#listAndWatch()),
  };

  finish(): void {
    this.steps.grow('b');
    while (this.#requests.length > 0) this.steps.proceed('', 0);
    for (let step = 0; step < this.#events.length + 10; step++) this.steps.inform();
  }

  #send(request: Generator): void {
    request.next();
    this.#requests.push(request);
  }

  #put(key: string): KubernetesObject {
    const version = this.#events.length + 1;
    const before = this.server.get(key);
    const object = objectAt(key, before?.metadata.uid ?? `uid-${version}`, version);
    this.server.set(key, object);
    this.#events.push({ type: before ? 'MODIFIED' : 'ADDED', object });
    return object;
  }

  #remove(key: string): string | undefined {
    const uid = this.server.get(key)?.metadata.uid;
    if (uid) this.#events.push({ type: 'DELETED', object: objectAt(key, uid, this.#events.length + 1) });
    this.server.delete(key);
    return uid;
  }

  *#listAndWatch(): Generator {
    this.store.beginList();
    for (const key of this.#wanted) this.#covered.add(key);
    yield;
    const snapshot = [...this.server.values()].filter(({ metadata }) => this.#covered.has(metadata.name));
    const version = this.#events.length;
    for (const object of snapshot) {
      yield;
      this.store.listed(object);
    }
    yield;
    this.store.endList(String(version));
    for (this.#watched = version; ;) {
      yield;
      for (const key of this.#wanted) if (!this.#covered.has(key)) yield* this.#listPart(key);
      const event = this.#events[this.#watched];
      if (event) this.#watched++;
      if (event && this.#covered.has(event.object.metadata.name)) this.store.watched(event.type, event.object);
      else this.store.watched('BOOKMARK', objectAt('', '', this.#watched));
    }
  }

  *#listPart(key: string): Generator {
    this.store.beginList();
    const [object, version] = [this.server.get(key), this.#events.length];
    this.#partListedAt = version;
    yield;
    if (object) this.store.listedInPart(object);
    this.store.endPartList(String(version), ({ metadata }) => metadata.name === key);
    this.#covered.add(key);
  }

  *#write(key: string, n: number): Generator {
    const [isDeletion, isReplyLost] = [n % 3 === 0, n >= 8];
    this.store.hold(key);
    yield;
    const removedUid = isDeletion ? this.#remove(key) : undefined;
    const stored = isDeletion ? undefined : this.#put(key);
    this.#ourVersions.add(versionOf(stored));
    yield;
    if (removedUid && !isReplyLost) this.store.observeRemoval(key, removedUid, 'us');
    if (stored && !isReplyLost) this.store.observe(stored, 'us');
    this.store.release(key);
    if (isReplyLost) return;
    const cached = this.store.objects.get(key);
    if (removedUid) assert.notEqual(cached?.metadata.uid, removedUid, 'our deletion is not seen');
    if (stored && this.server.get(key)?.metadata.uid === stored.metadata.uid)
      assert.ok(versionOf(cached) >= versionOf(stored), 'our write is not seen');
  }

  /** As Caches.refresh does. */
  *#read(key: string): Generator {
    const cached = this.store.objects.get(key);
    yield;
    const found = this.server.get(key);
    yield;
    if (found) this.store.observe(found);
    else if (cached) this.store.observeRemoval(key, cached.metadata.uid);
  }

  #checkReport({ key, previous, current, writerId: writer }: Change): void {
    const last = this.#reported.get(key);
    assert.equal(previous, last?.current, 'the reports do not form a chain');
    assert.equal(current, this.store.objects.get(key));
    if (current) {
      assert.ok(versionOf(current) > (last?.version ?? 0), 'it went back, or was reported twice');
      assert.ok(!this.#reportedGone.has(current.metadata.uid), 'a deleted object came back');
      const end = this.#events.find(
        ({ type, object }) => type === 'DELETED' && object.metadata.uid === current.metadata.uid,
      );
      assert.ok(
        key !== 'b' || !end || versionOf(end.object) > this.#partListedAt,
        'it was gone before its part was listed',
      );
      assert.ok(!writer || this.#ourVersions.has(versionOf(current)), "another's change is taken for ours");
    } else {
      assert.ok(previous, 'a deletion was reported twice');
      assert.notEqual(this.server.get(key)?.metadata.uid, previous.metadata.uid, 'a live object was dropped');
      this.#reportedGone.add(previous.metadata.uid);
    }
    this.#reported.set(key, { current, version: versionOf(current ?? previous) });
  }
}

test.each([
  ['lists', ['a', 'b']],
  ['lists, a list of an added part', ['a']],
])(
  'any interleaving of %s, a late watch and our own requests ends equal to the server, one step at a time',
  (_, wanted) => {
    const often = ['put', 'write', 'proceed', 'proceed', 'proceed', 'inform', 'inform', 'inform'] as const;
    const name = fc.constantFrom(...often, ...often, 'remove', 'remove', 'read', 'relist', 'grow');
    const steps = fc.array(fc.tuple(name, fc.constantFrom('a', 'a', 'b'), fc.nat(9)), { maxLength: 70, size: 'max' });
    const property = fc.property(steps, (taken) => {
      const world = new World(wanted);
      for (const [step, key, n] of taken) world.steps[step](key, n);
      world.finish();
      for (const key of ['a', 'b']) assert.equal(world.store.objects.get(key), world.server.get(key));
    });
    fc.assert(property, { seed: 1, numRuns: 3000 });
  },
);

function storeWith(...objects: KubernetesObject[]) {
  const reports: unknown[] = [];
  const store = new Store(
    ({ key, current, writerId: writer }) => reports.push([key, current && versionOf(current), writer]),
    (object) => object,
  );
  const list = (version: number, ...listed: KubernetesObject[]) => {
    store.beginList();
    for (const object of listed) store.listed(object);
    store.endList(String(version));
  };
  list(Math.max(...objects.map(versionOf)), ...objects);
  reports.length = 0;
  return { store, reports, list };
}

test('an echo that beats its reply is ours, and the changes around it are not', () => {
  const { store, reports } = storeWith(objectAt('a', 'x', 1));
  store.hold('a');
  for (const version of [2, 3, 4]) store.watched('MODIFIED', objectAt('a', 'x', version));
  store.observe(objectAt('a', 'x', 3), 'us');
  store.release('a');
  expect(reports).toEqual([2, 3, 4].map((version) => ['a', version, version === 3 ? 'us' : undefined]));
});

test('a list of an added part removes what an earlier time with that part has left, and nothing newer or outside it', () => {
  const { store } = storeWith(objectAt('kept', 'k', 1), objectAt('left', 'l', 2), objectAt('outside', 'o', 3));
  store.hold('held');
  store.watched('ADDED', objectAt('held', 'h', 4));
  store.beginList();
  store.observe(objectAt('newer', 'n', 10));
  store.listedInPart(objectAt('kept', 'k', 1));
  store.endPartList('9', ({ metadata }) => metadata.name !== 'outside');
  store.release('held');
  expect([...store.objects.keys()].sort()).toEqual(['kept', 'newer', 'outside']);
});

test('after a restore of etcd, a list wins over newer versions', () => {
  const { reports, list } = storeWith(objectAt('a', 'x', 50), objectAt('b', 'y', 60));
  list(20, objectAt('a', 'x', 10));
  expect(reports).toEqual([
    ['a', 10, undefined],
    ['b', undefined, undefined],
  ]);
});

test('versions compare as numbers of any size', () => {
  const version = fc.bigInt({ min: 0n, max: 2n ** 64n });
  fc.assert(
    fc.property(version, version, (a, b) => isNewer(String(a), String(b)) === a > b),
    { seed: 1 },
  );
});

test('versions that are not numbers have no order, so only the watch moves an object', () => {
  const store = new Store(
    () => {},
    (object) => object,
  );
  const at = (resourceVersion: string) => ({
    apiVersion: 'v1',
    kind: 'Thing',
    metadata: { name: 'a', uid: 'u', resourceVersion },
  });
  store.watched('ADDED', at('m'));
  store.watched('MODIFIED', at('c'));
  store.observe(at('z'));
  expect(store.objects.get('a')).toEqual(at('c'));
  store.watched('DELETED', at('a'));
  expect(store.objects.size).toBe(0);
});
