import { fileURLToPath } from 'node:url';
import { eventually } from '../../../testing/src/eventually.js';
import type { Program } from '../program.js';
import type { Launch } from '../sample.js';
import { createPages } from './pages.js';
import { type Figures, NAMESPACE, range, type Rig } from './rig.js';

const SLOW_CALL = fileURLToPath(new URL('entrants/slow-call.js', import.meta.url));
const SLOW_PAGES = 2000;
/** Enough that some are on any one replica. */
const PROBES = 40;
const DRIFT_PROBES = 15;

type Replicas = [Program, ...Program[]];

/** One replica runs without sharding. Resolves when several have even shares. */
async function startReplicas(rig: Rig, count: number, launch: Launch): Promise<Replicas> {
  const variables = { OPERATOR_SHARDING__ENABLED: String(count > 1) };
  const replicas = range(count).map(() => rig.startSample(launch, variables)) as Replicas;
  const heldBy = ({ output }: Program) => Number([...output.matchAll(/Holding (\d+) of/g)].at(-1)?.[1]);
  await eventually(() => {
    const isReady = (replica: Program) =>
      replica.output.includes('has started') && (count === 1 || Math.abs(heldBy(replica) - 256 / count) < 1);
    if (!replicas.every(isReady)) throw new Error(`The replicas have not divided the work:\n${replicas[0].output}`);
  });
  await Promise.all(replicas.map((replica) => replica.idle()));
  return replicas;
}

/**
 * Seconds from the signal until edits of pages on every replica have been reconciled, and until the pages that are
 * listed last have their deleted ConfigMaps back, which shows that the new holders have run all that they gained.
 */
async function timeMove(rig: Rig, pages: number, leaver: Program, survivor: Program, signal: NodeJS.Signals) {
  const ConfigMap = rig.sample.kind('ConfigMap');
  const names = range(pages).map((index) => `page-${index}`);
  const lastListed = names.toSorted().slice(-DRIFT_PROBES);
  const deleted = lastListed.map((name) => ({ name: `${name}-html`, namespace: NAMESPACE }));
  const start = performance.now();
  const seconds = () => (performance.now() - start) / 1000;
  await leaver.stop(signal);
  const changes = names.slice(0, PROBES).map((name) => rig.timeChange(survivor, 'WebPage', name, { html: signal }));
  const [edits] = await Promise.all([
    Promise.all(changes).then(seconds),
    ...deleted.map((key) => rig.client.delete(ConfigMap, key)),
  ]);
  for (const key of deleted) {
    const isBack = async () =>
      (await rig.client.get(ConfigMap, key)) ?? Promise.reject(new Error(`${key.name} is gone.`));
    await eventually(isBack, { timeout: 120_000 });
  }
  const figures = { [`${signal} edits s`]: edits, [`${signal} all s`]: seconds() };
  await survivor.idle();
  return figures;
}

/** The most that any one replica uses, while pages are created under running replicas. */
export async function measureShare(rig: Rig, build: Launch, count: number, pages: number): Promise<Figures> {
  const replicas = await startReplicas(rig, count, build);
  // Not the peak: the first write to the Lease raises that for a moment, which would hide part of the growth.
  const idle = Math.min(...replicas.map(({ residentMebibytes }) => residentMebibytes));
  await createPages(rig, pages);
  const [survivor, stopped, crashed] = replicas;
  await rig.converged(survivor);
  await Promise.all(replicas.map((replica) => replica.idle()));
  const peak = Math.max(...replicas.map(({ peakMebibytes }) => peakMebibytes));
  const figures: Figures = {
    'CPU s': Math.max(...replicas.map(({ cpuSeconds }) => cpuSeconds)),
    'idle MiB': idle,
    'peak MiB': peak,
    'MiB above idle': peak - idle,
  };
  if (stopped && crashed) {
    Object.assign(figures, await timeMove(rig, pages, stopped, survivor, 'SIGTERM'));
    Object.assign(figures, await timeMove(rig, pages, crashed, survivor, 'SIGKILL'));
  }
  await Promise.all(replicas.map((replica) => replica.stop()));
  return figures;
}

export async function measureSlowCalls(rig: Rig, count: number): Promise<Figures> {
  const replicas = await startReplicas(rig, count, { main: SLOW_CALL });
  const start = performance.now();
  await createPages(rig, SLOW_PAGES);
  await rig.converged(replicas[0]);
  const seconds = (performance.now() - start) / 1000;
  await Promise.all(replicas.map((replica) => replica.stop()));
  return { 'converge s': seconds };
}
