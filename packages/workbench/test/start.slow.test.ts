import { expect, jest, test } from '@jest/globals';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith, succeed } from '../../cli/test/support.js';
import { root } from '../../tooling/src/project.js';
import { blocksOf, npmStart, patiently } from './support.js';

jest.setTimeout(300_000);

const SHOWN = {
  backups: /weekly +0 4 \* \* 0 +4 +True/,
  'benchmark-inputs': /nightly +\["thresholds"\] +False/,
  'postgres-schema': /orders +orders_\w{16} +True/,
  'user-groups': /alice +\["read","write"\]/,
  valkey: /statefulset.apps\/cache +\d\/2/,
  webpage: /deployment.apps\/hello +(\d)\/\1/,
};
const samples = readdirSync(join(root, 'samples'));
const shell = (script: string) => succeed(root, ['sh', '-ec', script], { env: { KUBECACHEDIR: folderWith() } });

test.each(samples)('%s with --once shows its examples, and ends', async (name) => {
  const run = await npmStart([name, '--once']);
  expect([await run.ended, run.output()]).toEqual([0, expect.stringMatching(SHOWN[name])]);
  // Its control plane is gone by the time that anyone could use the line.
  expect(run.output()).not.toContain('--kubeconfig');
  await run.expectNoTrace();
});

test.each(samples)("%s takes the printed line and its README's commands, until Ctrl-C", async (name) => {
  const run = await npmStart([name]);
  const { line, command } = await run.kubectl();
  expect(await shell(line)).toMatch(/^NAME .*READY.*\n\w+/);
  const ideas = blocksOf(`samples/${name}/README.md`, 'sh').find((block) => block.startsWith('kubectl'))!;
  await shell(ideas.replace(/^kubectl/gm, () => command));
  expect(run.interrupt().join()).toContain('kube-apiserver');
  // The exit code is that of npm's shell, which may die of the signal.
  await run.ended;
  expect(run.output()).not.toMatch(/error|warn/i);
  await run.expectNoTrace();
});

test.each([
  ['the servers start', (run) => expect(run.files()).not.toEqual([])],
  ['the operator starts', (run) => expect(run.output()).toContain('Installed')],
])('Ctrl-C while %s leaves no trace, and prints no error', async (_, isTime) => {
  const run = await npmStart(['postgres-schema', '--once']);
  await patiently(() => isTime(run));
  run.interrupt();
  await run.ended;
  expect(run.output()).toMatch(/^Starting .*\n(Installed .*\n)?(.* info .*\n|.* created\n)*$/);
  await run.expectNoTrace();
});

test.each(['SIGHUP', 'SIGKILL'] as const)('%s leaves no trace', async (signal) => {
  const run = await npmStart(['postgres-schema']);
  await run.kubectl();
  run.interrupt(signal);
  await run.ended;
  await run.expectNoTrace();
});

test("an operator that cannot start fails the command, with the operator's words", async () => {
  const run = await npmStart(['--once'], { OPERATOR_LOG__LEVL: 'debug' });
  expect(await run.ended).toBe(1);
  expect(run.output()).toMatch(/Did you mean OPERATOR_LOG__LEVEL.*\nThe operator ended before .*\n$/);
  await run.expectNoTrace();
});
