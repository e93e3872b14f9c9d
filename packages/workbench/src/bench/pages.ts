import { percentile } from '../statistics.js';
import type { Entrant } from './entrants.js';
import { type Figures, range, type Rig } from './rig.js';

export const KINDS = ['WebPage', 'ConfigMap', 'Deployment', 'Service'];
const CHANGES = 200;

export async function createPages(rig: Rig, pages: number): Promise<void> {
  const html = (index: number) => `<p>Page ${index}</p>`.padEnd(1024, ' ');
  await rig.createAll(
    'WebPage',
    range(pages).map((index) => [`page-${index}`, { spec: { html: html(index) } }]),
  );
  await rig.followPrimaries();
}

/** Starts on pages that exist, changes some one at a time, and restarts. */
export async function measurePages(rig: Rig, entrant: Entrant, pages: number): Promise<Figures> {
  await createPages(rig, pages);
  const sinceStart = await rig.count(KINDS);
  const start = performance.now();
  const operator = await entrant(rig);
  await rig.converged(operator);
  const seconds = (performance.now() - start) / 1000;
  await operator.idle();
  const { cpuSeconds } = operator;
  const { writes } = await sinceStart();

  const latencies: number[] = [];
  for (const index of range(Math.min(pages, CHANGES)))
    latencies.push(await rig.timeChange(operator, 'WebPage', `page-${index}`, { html: 'edited' }));
  await operator.idle();
  const { peakMebibytes } = operator;
  await operator.stop();

  const sinceRestart = await rig.count(KINDS);
  const restarted = await entrant(rig);
  await restarted.idle();
  const restartCpu = restarted.cpuSeconds;
  await restarted.stop();
  return {
    'CPU s': cpuSeconds,
    'peak MiB': peakMebibytes,
    'converge s': seconds,
    'change p50 ms': percentile(latencies, 50),
    'change p95 ms': percentile(latencies, 95),
    'writes a page': writes / pages,
    'restart CPU s': restartCpu,
    'restart writes': (await sinceRestart()).writes,
  };
}

/** Changes pages from the far end of the startup backlog, while at least half of it is left. */
export async function measureBacklog(rig: Rig, pages: number): Promise<Figures> {
  await createPages(rig, pages);
  const start = performance.now();
  const operator = rig.startSample();
  const lastFirst = range(pages)
    .map((index) => `page-${index}`)
    .sort()
    .reverse();
  await rig.converged(operator, pages - 1);
  const latencies: number[] = [];
  for (const name of lastFirst) {
    latencies.push(await rig.timeChange(operator, 'WebPage', name, { html: 'edited' }));
    if (rig.unobserved < pages / 2) break;
  }
  await rig.converged(operator);
  const seconds = (performance.now() - start) / 1000;
  await operator.stop();
  return { 'backlog s': seconds, 'change p50 ms': percentile(latencies, 50), 'change max ms': Math.max(...latencies) };
}
