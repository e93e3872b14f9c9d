// `npm start`: runs a sample on a local control plane, with its examples applied.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Argument, Command } from 'commander';
import type { Client } from '../../core/src/client/client.js';
import { qualifiedName } from '../../core/src/resource/resource-type.js';
import { messageOf } from '../../core/src/support/errors.js';
import { type ControlPlane, startControlPlane } from '../../testing/src/control-plane/index.js';
import { connectAs } from '../../testing/src/kit/admin.js';
import { TestCluster } from '../../testing/src/kit/cluster.js';
import type { Program } from './program.js';
import { Sample, sampleNames } from './sample.js';

const shellWord = (text: string): string => (/^[\w./:=-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);

async function showExamples(sample: Sample, plane: ControlPlane, client: Client): Promise<void> {
  const flags = ['--kubeconfig', plane.kubeconfig];
  const kubectl = async (...args: string[]) => {
    const cache = ['--cache-dir', join(plane.directory, 'kubectl-cache')];
    return (await promisify(execFile)(plane.kubectl, [...flags, ...cache, ...args])).stdout;
  };
  process.stdout.write(await kubectl('apply', '--filename', join(sample.folder, 'examples')));
  const cluster = new TestCluster(client, 'default');
  for (const kind of sample.primaries) {
    for (const { metadata } of await cluster.list(kind)) await cluster.reconciled(kind, metadata.name);
  }
  const kinds = [...sample.primaries, ...sample.secondaries].map(qualifiedName);
  console.log(`\n${await kubectl('get', kinds.join(','), '--field-selector=metadata.name!=kubernetes')}`);
  console.log('No Pods run on this control plane, so workloads do not become ready. To play with it:\n');
  console.log(`  ${[plane.kubectl, ...flags].map(shellWord).join(' ')} get ${sample.primaries[0]?.plural}`);
}

async function start(name: string, { once }: { once?: boolean }): Promise<void> {
  let operator: Program | undefined;
  let isStopping = false;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => {
      if (!operator) process.exit(130);
      // npm passes on the Ctrl-C that the terminal has sent us too.
      if (!isStopping) operator.signal('SIGTERM');
      isStopping = true;
    });
  }
  console.log('Starting a local control plane…');
  const [plane, sample] = await Promise.all([startControlPlane(), Sample.load(name)]);
  const admin = await connectAs('npm-start', plane.kubeconfig);
  try {
    console.log(`Installed ${(await sample.install(admin.client, plane)).join(', ')}`);
    const { OPERATOR_PROFILE = 'dev', OPERATOR_LOG__LEVEL = 'info' } = process.env;
    operator = sample.start(plane.kubeconfig, { OPERATOR_PROFILE, OPERATOR_LOG__LEVEL });
    operator.onOutput = (text) => process.stdout.write(text);
    await Promise.race([showExamples(sample, plane, admin.client), operator.ended]);
    if (once) operator.signal('SIGTERM');
    else if (operator.isRunning) console.log('\nCtrl-C stops everything.\n');
    process.exitCode = (await operator.ended) ?? (isStopping ? 130 : 1);
  } finally {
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
