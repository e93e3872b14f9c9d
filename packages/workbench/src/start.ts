// `npm start`: runs a sample on a local control plane, with its examples applied.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Argument, Command } from 'commander';
import { messageOf, qualifiedName } from '../../core/src/internal.js';
import { type ControlPlane, startControlPlane } from '../../testing/src/control-plane/index.js';
import { connectAs } from '../../testing/src/kit/admin.js';
import { TestCluster } from '../../testing/src/kit/cluster.js';
import type { Program } from './program.js';
import { Sample, sampleNames } from './sample.js';

const shellWord = (text: string): string => (/^[\w./:=-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);

/** Gives the workloads time to roll out. An example that is still not ready is shown as it is. */
async function untilReady(sample: Sample, cluster: TestCluster): Promise<void> {
  for (const kind of sample.primaries) {
    await Promise.allSettled((await cluster.list(kind)).map(({ metadata }) => cluster.ready(kind, metadata.name)));
  }
}

async function showExamples(sample: Sample, plane: ControlPlane, cluster: TestCluster): Promise<void> {
  const flags = ['--kubeconfig', plane.kubeconfig, '--cache-dir', join(plane.directory, 'kubectl-cache')];
  const kubectl = async (...args: string[]) => {
    const { signal } = cluster.interruption;
    return (await promisify(execFile)(plane.kubectl, [...flags, ...args], { signal })).stdout;
  };
  await sample.untilWebhooksAnswer();
  process.stdout.write(await kubectl('apply', '--filename', join(sample.folder, 'examples')));
  for (const kind of sample.primaries) {
    for (const { metadata } of await cluster.list(kind)) await cluster.reconciled(kind, metadata.name);
  }
  const hasPods = plane.simulatesPods && sample.secondaries.some(({ group }) => group === 'apps');
  if (hasPods) await untilReady(sample, cluster);
  const kinds = [...sample.primaries, ...sample.secondaries].map(qualifiedName);
  console.log(`\n${await kubectl('get', kinds.join(','), '--field-selector=metadata.name!=kubernetes')}`);
  if (hasPods) console.log('The Pods are simulated: they become ready, but no container runs.\n');
}

function invite(sample: Sample, { kubectl, kubeconfig }: ControlPlane): void {
  const line = [kubectl, '--kubeconfig', kubeconfig].map(shellWord).join(' ');
  console.log(`To play with it, in another terminal (samples/${sample.name}/README.md has ideas):\n`);
  console.log(`  ${line} get ${sample.primaries[0]?.plural}\n\nCtrl-C stops everything.\n`);
}

async function start(name: string, { once }: { once?: boolean }): Promise<void> {
  let operator: Program | undefined;
  let [isShown, isStopping] = [false, false];
  const stop = (): void => {
    // The control plane, the database and the operator all end with this process.
    if (!isShown) process.exit(130);
    // npm passes on the Ctrl-C that the terminal has sent us too.
    if (!isStopping) operator?.signal('SIGTERM');
    isStopping = true;
  };
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, stop);
  console.log('Starting a local control plane…');
  const [plane, sample] = await Promise.all([startControlPlane({ pods: true }), Sample.load(name)]);
  const admin = await connectAs('npm-start', plane.kubeconfig);
  const cluster = new TestCluster(admin.client, 'default');
  try {
    console.log(`Installed ${(await sample.install(admin.client, plane)).join(', ')}`);
    const { OPERATOR_PROFILE = 'dev', OPERATOR_LOG__LEVEL = 'info' } = process.env;
    operator = sample.start(plane.kubeconfig, { OPERATOR_PROFILE, OPERATOR_LOG__LEVEL });
    operator.onOutput = (text) => process.stdout.write(text);
    isShown = await Promise.race([
      showExamples(sample, plane, cluster).then(() => true),
      operator.ended.then(() => false),
    ]);
    if (!isShown) throw new Error('The operator ended before its examples were reconciled.');
    if (once) stop();
    else invite(sample, plane);
    process.exitCode = (await operator.ended) ?? 1;
  } finally {
    cluster.interruption.abort();
    await operator?.stop();
    admin.close();
    await plane.stop();
  }
}

await new Command('npm start --')
  .description('Runs a sample on a local control plane. It never uses your kube context.')
  .addArgument(new Argument('[sample]').choices(sampleNames()).default('webpage'))
  .option('--once', 'exit once the examples are reconciled')
  .action(start)
  .parseAsync()
  .catch((error: unknown) => {
    console.error(messageOf(error));
    process.exit(1);
  });
