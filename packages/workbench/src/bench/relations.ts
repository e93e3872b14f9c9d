import assert from 'node:assert/strict';
import type { KubernetesObject } from '../../../core/src/index.js';
import { type Figures, range, type Rig } from './rig.js';

export interface Groups {
  readonly groups: number;
  readonly members: number;
  readonly users: number;
}

/** Groups that exist at startup, each with a permission of its own, spread evenly over the users. */
export async function measureShared(rig: Rig, { groups, members, users }: Groups): Promise<Figures> {
  // A stride that is prime, so that groups overlap in many ways.
  const membersOf = (group: number) =>
    range(members).map((seat) => `user-${((group * members + seat) * 7919) % users}`);
  await rig.createAll(
    'UserGroup',
    range(groups).map((group) => [
      `group-${group}`,
      { spec: { members: membersOf(group), permissions: [`p${group}`] } },
    ]),
  );
  await rig.followPrimaries();
  const [onUsers, onBoth] = [await rig.count(['User']), await rig.count(['User', 'UserGroup'])];
  const start = performance.now();
  const operator = rig.startSample();
  await rig.converged(operator);
  const seconds = (performance.now() - start) / 1000;
  await operator.idle();
  const figures = {
    'converge s': seconds,
    'CPU s': operator.cpuSeconds,
    'writes a user': (await onUsers()).writes / users,
    requests: (await onBoth()).requests,
  };
  await operator.stop();

  const made = (await rig.client.list(rig.sample.kind('User'))) as (KubernetesObject & {
    spec: { permissions: string[] };
  })[];
  assert.equal(made.length, users);
  assert.equal(made.flatMap(({ spec }) => spec.permissions).length, groups * members);

  const sinceRestart = await rig.count(['User', 'UserGroup']);
  const restarted = rig.startSample();
  await restarted.idle();
  await restarted.stop();
  return { ...figures, 'restart writes': (await sinceRestart()).writes };
}

/** Every primary reads a ConfigMap of its own, and one that all of them read. */
export async function measureFanOut(rig: Rig, primaries: number): Promise<Figures> {
  const own = range(primaries).map((index) => `input-${index}`);
  await rig.createAll(
    'ConfigMap',
    ['common', ...own].map((name) => [name, {}]),
  );
  await rig.createAll(
    'Benchmark',
    own.map((name) => [name, { spec: { configMaps: ['common', name] } }]),
  );
  await rig.followPrimaries();
  const operator = rig.startSample();
  await rig.converged(operator);
  await operator.idle();

  const figures: Figures = {};
  for (const [label, name] of Object.entries({ one: 'input-0', all: 'common' })) {
    const since = await rig.count(['Benchmark']);
    const before = operator.cpuSeconds;
    await rig.patch('ConfigMap', name, { data: { edited: 'yes' } });
    await operator.idle();
    figures[`read by ${label}: requests`] = (await since()).requests;
    figures[`read by ${label}: CPU s`] = operator.cpuSeconds - before;
  }
  await operator.stop();
  return figures;
}
