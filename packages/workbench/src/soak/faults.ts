import { setTimeout as sleep } from 'node:timers/promises';
import type { ControlPlane } from '../../../testing/src/control-plane/index.js';
import type { Fault, WatchCut } from '../../../testing/src/faults/fault-proxy.js';
import type { Dice } from '../../../testing/src/dice.js';
import type { Replica } from './replica.js';

/** The survivor is never killed, so that a leak in it has time to show. */
export interface Pair {
  readonly survivor: Replica;
  readonly mortal: Replica;
}

type Strike = (pair: Pair, dice: Dice) => unknown;

const CUTS: readonly WatchCut[] = ['clean', 'mid-line', 'reset', { error: 410 }];

const either = ({ survivor, mortal }: Pair, dice: Dice): Replica => dice.pick([survivor, mortal]);

async function faultyWrites({ survivor, mortal }: Pair, fault: Fault): Promise<void> {
  const ends = [survivor, mortal].map(({ proxy }) => proxy.inject({ write: true }, fault, 5));
  await sleep(3000);
  for (const end of ends) end();
}

/** Each has healed when its promise resolves. */
export const FAULTS: Readonly<Record<string, Strike>> = {
  kill: ({ mortal }) => mortal.kill('SIGKILL'),
  terminate: ({ mortal }) => mortal.kill('SIGTERM'),
  freeze: (pair, dice) => either(pair, dice).freeze(2000 + dice.below(5000)),
  async partition(pair, dice) {
    const { proxy } = either(pair, dice);
    proxy.partition();
    await sleep(2000 + dice.below(6000));
    proxy.heal();
  },
  'dead link': (pair, dice) => either(pair, dice).proxy.blackhole(),
  'lost replies': (pair) => faultyWrites(pair, { loseReply: true }),
  'refused writes': (pair) => faultyWrites(pair, { refuse: 500 }),
  async 'late watches'(pair, dice) {
    const { proxy } = either(pair, dice);
    proxy.pauseWatches();
    await sleep(3000);
    proxy.resumeWatches();
  },
  'cut watches': (pair, dice) => either(pair, dice).proxy.cutWatches(dice.pick(CUTS)),
};

/** Strikes until the time is up, and gives how often each fault struck. */
export async function strike(plane: ControlPlane, pairs: readonly Pair[], dice: Dice, until: number) {
  const counts: Record<string, number> = {};
  const lasting: unknown[] = [];
  for (let turn = 1; performance.now() < until; turn++) {
    const name = turn % 60 === 20 ? 'API server restart' : dice.pick(Object.keys(FAULTS));
    counts[name] = (counts[name] ?? 0) + 1;
    const fault = FAULTS[name];
    if (fault) lasting.push(fault(dice.pick(pairs), dice));
    else await plane.restartApiServer();
    await sleep(1000 + dice.below(2000));
  }
  await Promise.all(lasting);
  return counts;
}
