// `npm run soak`: every sample, two replicas each, under random edits and faults on loopback.
import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import type { Client } from '../../../core/src/index.js';
import { messageOf } from '../../../core/src/internal.js';
import { type ControlPlane, startControlPlane } from '../../../testing/src/control-plane/index.js';
import { eventually } from '../../../testing/src/eventually.js';
import { connectAs } from '../../../testing/src/kit/admin.js';
import { createNamespace, TestCluster } from '../../../testing/src/kit/cluster.js';
import { upTo } from '../options.js';
import { Sample } from '../sample.js';
import { percentile } from '../statistics.js';
import { Dice } from '../../../testing/src/dice.js';
import { type Pair, strike } from './faults.js';
import { type Reading, Replica } from './replica.js';
import { type Workload, WORKLOADS } from './workloads.js';

interface Subject extends Pair {
  readonly sample: Sample;
  readonly cluster: TestCluster;
  readonly workload: Workload;
}

const READINGS = 60;
const TIME_TO_HEAL = 120_000;
/** How much the last quarter's median may exceed the second's. The first is the warm-up. */
const SLACK: Reading = { heapMebibytes: 3, sockets: 8 };

async function setUp(plane: ControlPlane, client: Client, isSharded: boolean): Promise<Subject[]> {
  const subjects: Subject[] = [];
  for (const [name, workloadOf] of Object.entries(WORKLOADS)) {
    const sample = await Sample.load(name);
    await sample.install(client, plane);
    const cluster = new TestCluster(client, await createNamespace(client));
    const [survivor, mortal] = [
      await Replica.start(sample, plane, isSharded),
      await Replica.start(sample, plane, isSharded),
    ];
    await eventually(() => assert.match(survivor.output, /has started/));
    subjects.push({ sample, cluster, workload: workloadOf(cluster, sample), survivor, mortal });
  }
  return subjects;
}

/** Gives how many edits the server took. Those that it refuses, or misses while it is down, are no part of the state. */
async function edit({ workload }: Subject, dice: Dice, until: number): Promise<number> {
  let taken = 0;
  while (performance.now() < until) {
    taken += await dice
      .pick(workload.edits)(dice)
      .then(
        () => 1,
        () => 0,
      );
    await sleep(dice.below(400));
  }
  return taken;
}

async function takeReadings(subjects: readonly Subject[], milliseconds: number): Promise<void> {
  for (let turn = 0; turn < READINGS; turn++) {
    await sleep(milliseconds / READINGS);
    for (const { survivor, mortal } of subjects) {
      survivor.probe();
      survivor.proxy.requests = [];
      mortal.proxy.requests = [];
    }
  }
}

async function assertConverged({ sample, cluster, workload }: Subject): Promise<void> {
  for (const kind of sample.primaries) {
    for (const { metadata } of await cluster.list(kind)) {
      assert.ok(!metadata.deletionTimestamp, `${kind.kind} ${metadata.name} is stuck in deletion`);
      await cluster.reconciled(kind, metadata.name);
    }
  }
  await workload.check();
}

/** Prints the subject's figures, and gives its problems. */
async function judge(subject: Subject, edits: number | undefined): Promise<string[]> {
  const { sample, survivor, mortal } = subject;
  const problems = [...survivor.crashes, ...mortal.crashes].map(
    (output) => `a replica crashed:\n${output.slice(-2000)}`,
  );
  await eventually(() => assertConverged(subject), { timeout: TIME_TO_HEAL }).catch((error: unknown) => {
    problems.push(`${messageOf(error)}\n${survivor.output.slice(-2000)}\n${mortal.output.slice(-2000)}`);
  });
  const trends = (['heapMebibytes', 'sockets'] as const).map((figure) => {
    const values = survivor.readings.map((reading) => reading[figure]);
    const quarter = (index: number) => values.slice((values.length * index) / 4, (values.length * (index + 1)) / 4);
    const [early, late] = [percentile(quarter(1), 50), percentile(quarter(3), 50)];
    const trend = `${figure} ${early.toFixed(1)} to ${late.toFixed(1)}`;
    if (!(late - early <= SLACK[figure])) problems.push(`not flat: ${trend}`);
    return trend;
  });
  console.log(`${sample.name}: ${edits} edits, ${trends.join(', ')}`);
  return problems.map((problem) => `${sample.name}: ${problem}`);
}

async function soak({ minutes, seed, sharded }: { minutes: number; seed: string; sharded: boolean }): Promise<void> {
  // Nothing of the user's may point the soak at a server of theirs.
  for (const name of Object.keys(process.env)) if (/^(PG|OPERATOR_)/.test(name)) delete process.env[name];
  console.log(`Soaking for ${minutes} min with --seed ${seed}`);
  const plane = await startControlPlane();
  const admin = await connectAs('soak', plane.kubeconfig);
  const subjects = await setUp(plane, admin.client, sharded);
  const until = performance.now() + minutes * 60_000;
  const [edits, faults] = await Promise.all([
    Promise.all(subjects.map((subject) => edit(subject, new Dice(`${seed} ${subject.sample.name}`), until))),
    strike(plane, subjects, new Dice(seed), until),
    takeReadings(subjects, minutes * 60_000),
  ]);
  console.log('Faults:', faults);
  const problems = (await Promise.all(subjects.map((subject, index) => judge(subject, edits[index])))).flat();
  for (const { survivor, mortal } of subjects) await Promise.all([survivor.close(), mortal.close()]);
  admin.close();
  await plane.stop();
  console.log(problems.join('\n\n') || 'Every sample ended at the expected state, with nothing leaked.');
  process.exitCode = problems.length > 0 ? 1 : 0;
}

await new Command('npm run soak --')
  .description('Runs all samples under random edits and faults, on Linux.')
  .option('--minutes <count>', 'how long', upTo(600), 10)
  .option('--seed <text>', 'repeats the choices of an earlier run', String(randomInt(1e9)))
  .option('--sharded', 'lets the replicas share the work', false)
  .action(soak)
  .parseAsync();
