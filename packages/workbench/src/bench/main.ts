// `npm run bench`: each measurement has a fresh control plane, with no proxy in between.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Argument, Command, Option } from 'commander';
import { upTo } from '../options.js';
import { ROOT } from '../sample.js';
import { percentile } from '../statistics.js';
import { chartOf } from './chart.js';
import { BUILDS, bundleWebpage, ENTRANTS, installDotI } from './entrants.js';
import { measureBacklog, measurePages } from './pages.js';
import { type Groups, measureFanOut, measureShared } from './relations.js';
import { countInstructions } from './replay/instructions.js';
import { recordingOf } from './replay/recording.js';
import { type Figures, range, Rig } from './rig.js';
import { measureShare, measureSlowCalls } from './sharding.js';
import { measureLease } from './shared-lease.js';
import { measureWebhooks } from './webhooks.js';

interface Options {
  readonly size: number;
  readonly runs: number;
  readonly entrants: (keyof typeof ENTRANTS)[];
  readonly chart?: string;
  readonly profile?: string;
  readonly recording?: string;
}

type Rows = Record<string, () => Promise<Figures>>;

/** The median of each figure. The rows take turns, so that a noisy minute hits them alike. */
async function measure(rows: Rows, runs: number): Promise<Record<string, Figures>> {
  const taken = new Map<string, Figures[]>();
  for (const _ of range(runs)) {
    for (const [name, take] of Object.entries(rows)) taken.set(name, [...(taken.get(name) ?? []), await take()]);
  }
  const medians = (all: Figures[]) =>
    Object.keys(all[0] ?? {}).map((figure) => {
      const values = all.map((figures) => figures[figure] ?? NaN);
      const median = percentile(values, 50);
      return [figure, median >= 1000 ? Math.round(median) : Number(median.toPrecision(3))] as const;
    });
  return Object.fromEntries([...taken].map(([name, all]) => [name, Object.fromEntries(medians(all))]));
}

function timeHelp(): Promise<Figures> {
  const times = range(15).map(() => {
    const start = performance.now();
    execFileSync(process.execPath, [join(ROOT, 'dist/cli/src/main.js'), '--help']);
    return performance.now() - start;
  });
  return Promise.resolve({ 'median ms': percentile(times, 50) });
}

function casesFor({ size, entrants, profile, recording }: Options): Record<string, Rows> {
  const flags = profile ? ['--cpu-prof', `--cpu-prof-dir=${resolve(profile)}`] : [];
  const on = (sample: string, task: (rig: Rig) => Promise<Figures>) => () => Rig.run(sample, flags, task);
  const shared = (groups: Groups) => on('user-groups', (rig) => measureShared(rig, groups));
  const builds = Object.entries(BUILDS).filter(([name]) => entrants.some((chosen) => chosen === name));
  return {
    pages: Object.fromEntries(
      entrants.map((name) => [name, on('webpage', (rig) => measurePages(rig, ENTRANTS[name], size))]),
    ),
    instructions: { tender: async () => countInstructions(await recordingOf(size, recording)) },
    backlog: { [`${size} pages`]: on('webpage', (rig) => measureBacklog(rig, size)) },
    shared: {
      '500 groups of 20, 2000 users': shared({ groups: 500, members: 20, users: 2000 }),
      '100 owners of one user': shared({ groups: 100, members: 1, users: 1 }),
      '1000 owners of one user': shared({ groups: 1000, members: 1, users: 1 }),
    },
    'fan-out': { [`${size} primaries`]: on('benchmark-inputs', (rig) => measureFanOut(rig, size)) },
    sharding: Object.fromEntries(
      builds.flatMap(([name, build]) =>
        [1, 3].map((count) => [`${count} of ${name}`, on('webpage', (rig) => measureShare(rig, build, count, size))]),
      ),
    ),
    'slow-calls': {
      '1 replica': on('webpage', (rig) => measureSlowCalls(rig, 1)),
      '5 replicas': on('webpage', (rig) => measureSlowCalls(rig, 5)),
    },
    lease: Object.fromEntries(
      [10, 30, 100].map((count) => [`${count} replicas`, on('webpage', (rig) => measureLease(rig, count))]),
    ),
    webhooks: { [`${size} objects`]: on('backups', (rig) => measureWebhooks(rig, size)) },
    help: { 'tender --help': timeHelp },
  };
}

async function bench(chosen: string[], options: Options): Promise<void> {
  for (const [name, rows] of Object.entries(casesFor(options))) {
    if (chosen.length > 0 && !chosen.includes(name)) continue;
    if (name === 'pages' && options.entrants.includes('dot-i')) await installDotI();
    if (name === 'pages' || name === 'sharding') await bundleWebpage();
    console.log(`\n${name}`);
    const results = await measure(rows, options.runs);
    console.table(results);
    if (name === 'pages' && options.chart) writeFileSync(options.chart, chartOf(results));
  }
}

const entrants = Object.keys(ENTRANTS);
await new Command('npm run bench --')
  .description('Measures the samples, with default settings, on Linux.')
  .addArgument(
    new Argument('[cases...]', 'all unless given').choices([
      'pages',
      'instructions',
      'backlog',
      'shared',
      'fan-out',
      'sharding',
      'slow-calls',
      'lease',
      'webhooks',
      'help',
    ]),
  )
  .option('--size <count>', 'how many primaries', upTo(50_000), 1000)
  .option('--runs <count>', 'gives the median of so many runs', upTo(99), 1)
  .addOption(
    new Option('--entrants <names...>', 'who runs the pages and sharding cases').choices(entrants).default(entrants),
  )
  .option('--chart <file>', 'draws the pages case as SVG')
  .option('--profile <folder>', 'writes CPU profiles of the operators')
  .option('--recording <file>', 'keeps the traffic of the instructions case, or reuses it')
  .action(bench)
  .parseAsync();
