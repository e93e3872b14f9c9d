import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import assert from 'node:assert/strict';
import { GainedParts } from '../../src/cache/gained-parts.js';
import { Store } from '../../src/cache/store.js';

const KEYS = ['a', 'b'];
const versionOf = (object) => Number(object.metadata.resourceVersion);

async function settle() {
  for (let turn = 0; turn < 25; turn++) await Promise.resolve();
}

/** A history of changes, and a cache that hears of it by a late watch and late replies. A version is a place in it. */
class World {
  readonly server = new Map();
  readonly store = new Store(
    ({ key, current }) => current && this.#checkCached(key, current),
    (object) => object,
  );
  readonly violations: string[] = [];
  /** The names read one at a time, and the number of lists of everything. */
  readonly reads: string[] = [];
  listsOfAll = 0;
  listsOfParts = 0;
  readonly held = new Map<string, { since: number }>();
  readonly #events = [];
  /** Each is first answered by the server, and then delivered. */
  readonly #requests: Generator[] = [];
  readonly #deletionsSeen = new Set();
  #watched = 0;
  readonly #parts = new GainedParts(this.store, {
    currentVersion: () => this.#request(() => String(this.#events.length)),
    get: ({ name }) => this.#request(() => (this.reads.push(name), this.server.get(name))),
    pages: () => this.#pages(),
    load: (object) => this.store.listedInPart(object),
    listAgain: async () => this.#listAll(),
  });

  constructor() {
    this.#listAll();
  }

  readonly steps = {
    edit: (key: string) => this.#put(key, undefined),
    outdate: (key: string) => this.#put(key, { observedGeneration: 0 }),
    reconcile: (key: string) => this.#put(key, { observedGeneration: 1 }),
    remove: (key: string) => {
      const last = this.server.get(key);
      if (!this.server.delete(key)) return;
      const metadata = { ...last.metadata, resourceVersion: String(this.#events.length + 1) };
      this.#events.push({ type: 'DELETED', object: { metadata } });
    },
    watch: () => {
      if (this.#watched === this.#events.length) return;
      const { type, object } = this.#events[this.#watched++];
      if (type === 'DELETED') this.#deletionsSeen.add(object.metadata.uid);
      this.store.watched(this.#parts.screen(type, object, this.held.has(object.metadata.name)), object);
    },
    gain: (key: string) => {
      if (this.held.has(key)) return;
      const gain = { since: this.#events.length, found: this.server.get(key) };
      this.held.set(key, gain);
      void this.#parts.open((each) => this.held.get(each) === gain).then((listRest) => listRest?.());
    },
    reply: (key: string) => {
      const object = this.server.get(key);
      const isAccepted = () => object && this.held.has(key) && !this.#parts.mayBeStale(object);
      void this.#request(() => {}).then(
        () => isAccepted() && this.store.observe(object),
        () => {},
      );
    },
    lose: (key: string) => {
      this.held.delete(key);
      this.store.drop(({ metadata }) => metadata.name === key);
    },
    proceed: (_: string, n: number) => {
      const index = n % this.#requests.length;
      if (this.#requests[index]?.next(false).done) this.#requests.splice(index, 1);
    },
    fail: (_: string, n: number) => void this.#requests.splice(n % this.#requests.length, 1)[0]?.return(undefined),
    relist: () => this.#listAll(),
  };

  async finish() {
    for (await settle(); this.#requests.length > 0; await settle()) this.steps.proceed('', 0);
    while (this.#watched < this.#events.length) this.steps.watch();
  }

  #put(name: string, status) {
    const resourceVersion = String(this.#events.length + 1);
    const uid = this.server.get(name)?.metadata.uid ?? resourceVersion;
    const object = { metadata: { name, uid, resourceVersion, generation: 1 }, status };
    this.#events.push({ type: this.server.has(name) ? 'MODIFIED' : 'ADDED', object });
    this.server.set(name, object);
  }

  #request(answer) {
    return new Promise((resolve, reject) => {
      const steps = (function* () {
        try {
          yield;
          const reply = answer();
          yield;
          resolve(reply);
        } finally {
          reject(new Error('refused'));
        }
      })();
      steps.next();
      this.#requests.push(steps);
    });
  }

  async *#pages() {
    this.listsOfParts++;
    const snapshot = await this.#request(() => [...this.server.values()]);
    for (const item of snapshot) yield await this.#request(() => ({ items: [item] }));
  }

  #listAll() {
    this.listsOfAll++;
    this.#parts.suspend();
    this.store.beginList();
    for (const [key, object] of this.server) {
      if (this.held.has(key)) this.store.listed(object);
      else this.#parts.passOver(object);
    }
    this.store.endList(String((this.#watched = this.#events.length)));
    for (const { type, object } of this.#events) if (type === 'DELETED') this.#deletionsSeen.add(object.metadata.uid);
    this.#parts.resume();
  }

  #checkCached(key: string, object) {
    const gain = this.held.get(key);
    if (!gain) this.violations.push(`${key} is not held`);
    else if (versionOf(object) <= gain.since && object !== gain.found)
      this.violations.push(`${key} is older than what its former holder saw`);
    if (this.#deletionsSeen.has(object.metadata.uid)) this.violations.push(`${key} came back after its deletion`);
  }
}

test('with any late watch and late or failed reads, no gained object predates its gain, and all arrive', async () => {
  const often = ['edit', 'reconcile', 'gain', 'watch', 'watch', 'proceed', 'proceed', 'proceed', 'proceed'] as const;
  const name = fc.constantFrom(
    ...often,
    ...often,
    ...often,
    'remove',
    'remove',
    'remove',
    'reply',
    'reply',
    'lose',
    'fail',
    'relist',
  );
  const steps = fc.array(fc.tuple(name, fc.constantFrom('a', 'a', 'b'), fc.nat(9)), { maxLength: 60, size: 'max' });
  const property = fc.asyncProperty(steps, async (taken) => {
    const world = new World();
    for (const [step, key, n] of taken) {
      world.steps[step](key, n);
      if (['gain', 'proceed', 'fail'].includes(step)) await settle();
    }
    await world.finish();
    assert.deepEqual(world.violations, []);
    for (const key of KEYS)
      assert.equal(world.store.objects.get(key), world.held.has(key) ? world.server.get(key) : undefined);
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test('only gained objects whose last event awaited a run are read ahead of the list', async () => {
  const world = new World();
  const { edit, reconcile, remove, watch, gain } = world.steps;
  for (const key of ['edited', 'reconciled', 'deleted', 'not gained']) edit(key);
  reconcile('reconciled');
  remove('deleted');
  for (let event = 0; event < 6; event++) watch();
  for (const key of ['edited', 'reconciled', 'deleted']) gain(key);
  await world.finish();
  expect(world.reads).toEqual(['edited']);
  expect([...world.store.objects.keys()].sort()).toEqual(['edited', 'reconciled']);
  expect(world.listsOfAll).toBe(1);
});

test('of the objects that only a list has shown, those whose status is behind are read first', async () => {
  const world = new World();
  const { edit, outdate, reconcile, relist, gain } = world.steps;
  outdate('behind');
  reconcile('reconciled');
  edit('with no status');
  relist();
  for (const key of world.server.keys()) gain(key);
  await world.finish();
  expect(world.reads).toEqual(['behind']);
});

test('gains during a list share the next one', async () => {
  const world = new World();
  for (const key of ['a', 'b', 'c', 'd']) world.steps.edit(key);
  for (const key of world.server.keys()) world.steps.gain(key);
  await world.finish();
  expect([world.store.objects.size, world.listsOfParts]).toEqual([4, 2]);
});
