import { describe, expect, test } from '@jest/globals';
import { BUCKET_COUNT, bucketOf, formatBuckets, parseBuckets, withoutLeaderBucket } from '../../src/support/buckets.js';
import { mergeTriggers, MOST_FORWARDED_KEYS } from '../../src/leadership/sharding/forwarded-triggers.js';
import { formatTable, parseTable } from '../../src/leadership/sharding/table.js';
import { ShardProtocol } from '../../src/leadership/sharding/protocol.js';
import { Simulation, TIMINGS } from './simulation.js';

const SEEDS = Array.from({ length: Number(process.env.SHARDING_SEEDS ?? 12) }, (_, index) => index + 1);
const sharesOf = (world) => world.living.map((replica) => withoutLeaderBucket(replica.writable()).length);

function settled(seed, count, settings = {}) {
  const world = new Simulation(seed);
  while (world.replicas.length < count) world.start(settings);
  world.run(12_000);
  return world;
}

function expectEvenAndWhole(world) {
  expect(world.unheld()).toEqual([]);
  const shares = sharesOf(world);
  expect(Math.max(...shares) - Math.min(...shares)).toBeLessThanOrEqual(1);
}

const processFaults = [
  (world, replica) => (replica.isAlive = false),
  (world, replica) => replica.leave(),
  (world, replica) => (replica.pausedUntil = world.now + world.random() * 30_000),
  (world, replica) => (replica.cutOffUntil = world.now + world.random() * 30_000),
];

function play(world, faults) {
  for (let turn = 0; turn < 30; turn++) {
    world.faultRate = world.pick([0, 0.02, 0.2]);
    const replica = world.pick(world.living);
    if (replica) world.pick(faults)(world, replica);
    world.run(world.random() * 10_000);
  }
  world.faultRate = 0;
}

describe('no bucket has two writers, and none stays without one', () => {
  test.each(SEEDS)('with crashes, pauses, partitions, late and lost replies and drifting clocks, seed %i', (seed) => {
    const world = settled(seed, 3);
    const start = () => world.start(world.pick([{}, { leaseDuration: 6000, renewDeadline: 4000, retryPeriod: 1000 }]));
    play(world, [...processFaults, start, start, start]);
    world.start();
    world.run(70_000);
    expectEvenAndWhole(world);
  });

  test.each(SEEDS)('beside replicas without sharding, and others that divide other kinds, seed %i', (seed) => {
    const world = settled(seed, 2);
    const start = () => world.start(world.pick([{}, { sharded: false }, { undivided: ['groups.example.com'] }]));
    play(world, [...processFaults, start, start, start]);
    for (const replica of world.living) replica.leave();
    world.start();
    world.start();
    world.run(70_000);
    expectEvenAndWhole(world);
  });

  test.each(SEEDS)('when the Lease is deleted, garbled or restored, seed %i', (seed) => {
    const world = settled(seed, 5);
    const backup = world.lease;
    world.run(5000);
    const edit = (change) => () => world.lease && world.store({ ...world.lease, ...change });
    play(world, [
      ...processFaults.slice(2),
      () => world.store(undefined),
      () => world.store(backup),
      edit({ table: undefined }),
      edit({ table: '{"rows": [' }),
      edit({ table: backup.table.replace(/"buckets":"[^"]*"/, '"buckets":""') }),
      edit({ holder: '' }),
      edit({ holder: 'nobody', leaseDuration: 1 }),
    ]);
    world.run(80_000);
    expectEvenAndWhole(world);
  });
});

test('the simulation finds the overlap when clocks drift past the bound', () => {
  const overlaps = SEEDS.slice(0, 12).filter((seed) => {
    const world = settled(seed, 4, { drift: 0.45 });
    world.living[0].pausedUntil = Infinity;
    try {
      world.run(60_000);
      return false;
    } catch (error) {
      return / hold \d+/.test(error.message);
    }
  });
  expect(overlaps).not.toEqual([]);
});

test.each([1, 2, 4, 9])('one replica that joins or leaves %i others moves only its own share', (count) => {
  const world = settled(count, count, { drift: 0 });
  world.moves = 0;
  const joiner = world.start({ drift: 0 });
  world.run(5000);
  expectEvenAndWhole(world);
  const share = joiner.writable().size;
  expect(world.moves).toBe(share);
  joiner.leave();
  world.run(3000);
  expectEvenAndWhole(world);
  expect(world.moves).toBe(2 * share);
});

test("a crashed replica's buckets move within the lease duration and two looks, and the others' never", () => {
  const world = settled(1, 3, { drift: 0 });
  const [crashed, ...others] = world.living;
  const before = others.map((replica) => [...replica.writable()]);
  crashed.isAlive = false;
  world.run(TIMINGS.leaseDuration + TIMINGS.retryPeriod * 1.5);
  expectEvenAndWhole(world);
  others.forEach((replica, index) => expect([...replica.writable()]).toEqual(expect.arrayContaining(before[index])));
});

test('a deleted Lease interrupts no replica that can reach the server', () => {
  const world = settled(1, 3, { drift: 0 });
  world.moves = 0;
  world.store(undefined);
  for (let second = 0; second < 30; second++) {
    world.run(1000);
    expect(world.unheld()).toEqual([]);
  }
  expect(world.moves).toBe(0);
});

test('a holder that was typed in by hand stops the work for five minutes at most', () => {
  const world = settled(1, 2, { drift: 0 });
  world.store({ ...world.lease, holder: 'nobody', leaseDuration: 2 ** 40 });
  world.run(310_000);
  expectEvenAndWhole(world);
});

test('each replica writes the Lease about once in a retry period', () => {
  const world = settled(1, 6, { drift: 0 });
  world.writes = 0;
  world.run(100 * TIMINGS.retryPeriod);
  expect(world.writes / 6).toBeLessThan(125);
});

test.each(SEEDS.slice(0, 5))(
  'every forwarded trigger is delivered, through lost replies and a flood, seed %i',
  (seed) => {
    const world = settled(seed, 3);
    world.faultRate = 0.1;
    const keys = Array.from({ length: 1000 }, (_, index) => `shop/page-${index}`);
    for (const key of keys) {
      world.pick(world.living).protocol.forward({ kind: 'pages', bucket: bucketOf(key), key });
      if (world.random() < 0.01) world.run(2000);
    }
    world.faultRate = 0;
    world.run(60_000);
    const delivered = new Set(world.delivered.map(({ bucket, key }) => key ?? bucket));
    expect(keys.filter((key) => !delivered.has(key) && !delivered.has(bucketOf(key)))).toEqual([]);
    expect(parseTable(world.lease.table).triggers).toEqual([]);
  },
);

test('a replica that stops before it has joined still passes on its triggers', () => {
  const world = settled(1, 2);
  world.start();
  const newcomer = world.replicas.at(-1);
  const trigger = { kind: 'pages', bucket: bucketOf('shop/home'), key: 'shop/home' };
  newcomer.protocol.forward(trigger);
  newcomer.leave();
  world.run(10_000);
  expect(world.delivered).toContainEqual(trigger);
  expectEvenAndWhole(world);
});

test('the list of forwarded triggers is bounded', () => {
  const keys = Array.from({ length: 20_000 }, (_, index) => `shop/page-${index}`);
  const merged = mergeTriggers(keys.map((key) => ({ kind: 'pages', bucket: bucketOf(key), key })));
  expect(merged).toHaveLength(MOST_FORWARDED_KEYS + BUCKET_COUNT);
});

test('buckets are stored in labels, so the hash never changes', () => {
  expect(['default/home', 'shop/page-1', 'cluster-wide', 'ü/名'].map(bucketOf)).toMatchInlineSnapshot(`
   [
     34,
     6,
     252,
     169,
   ]
  `);
});

test('numbered names spread evenly over neighbouring buckets', () => {
  const thirds = [0, 0, 0];
  for (let index = 0; index < 9000; index++) thirds[Math.floor((bucketOf(`shop/page-${index}`) * 3) / BUCKET_COUNT)]++;
  expect(Math.max(...thirds)).toBeLessThan(3150);
});

test('a table survives its text, and any edit of the text is noticed', () => {
  const row = { identity: 'a', renewal: '7', leaseDuration: 15_000, buckets: [0, 1, 2, 9, 255, 256] };
  const table = { revision: 7, undivided: ['groups'], rows: [row], triggers: [{ kind: 'pages', bucket: 3 }] };
  const text = formatTable(table);
  expect(parseTable(text)).toEqual(table);
  expect(formatBuckets(parseBuckets('0-2,9,255-256'))).toBe('0-2,9,255-256');
  for (let index = 0; index < text.length; index++)
    expect(parseTable(text.slice(0, index) + text.slice(index + 1))).toBeUndefined();
});

test('buckets that had to stay are offered again in turn, so one that is still needed does not block the others', () => {
  const protocol = new ShardProtocol({ identity: 'a', undivided: [], ...TIMINGS });
  const now = { monotonic: 0, wall: 0 };
  const read = (table) => protocol.observe({ holder: '', leaseDuration: undefined, fingerprint: '', table }, now);
  read('absent');
  protocol.confirm(protocol.propose(now), now, now);
  const joiner = { identity: 'b', renewal: '1', leaseDuration: TIMINGS.leaseDuration, buckets: [] };
  read({ ...protocol.table, rows: [...protocol.table.rows, joiner] });
  protocol.retain(withoutLeaderBucket(protocol.held));
  protocol.propose(now);
  const offered = [...protocol.surplus];
  protocol.retain(offered);
  protocol.propose(now);
  expect([offered.length, protocol.surplus.size]).toEqual([128, 128]);
  expect(offered.filter((bucket) => protocol.surplus.has(bucket))).toEqual([]);
});
