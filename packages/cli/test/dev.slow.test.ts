import { expect, test } from '@jest/globals';
import { ConfigMap } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { vaultKind, vaultOperator } from './fixtures/vault.js';
import { project, runsVault, start, tenderPath, writeFiles } from './support.js';

const group = 'dev.cli.example.com';
const Vault = vaultKind({ group });
const BUILD = `
  const source = fs.readFileSync('src/main.ts', 'utf8');
  if (source === 'broken') process.exit(1);
  fs.writeFileSync('dist/main.js', source);`;

// The packed SDK's test runs it on a control plane of its own.
test(
  'on the cluster that a flag names, it installs the CRD, and restarts after each good build',
  () =>
    withOperator(
      vaultOperator({ group }),
      async (t) => {
        const folder = project('', {
          'package.json': JSON.stringify({ type: 'module', scripts: { build: 'node build.js' } }),
          'build.js': `import fs from 'node:fs';${BUILD}`,
          'src/main.ts': runsVault({ group }),
          'operator.dev.yaml': 'http: { port: 0 }\nclient: { kubeconfig: absent }',
        });
        const { child, output, ended } = start(folder, [
          process.execPath,
          tenderPath(),
          'dev',
          '--kubeconfig',
          t.proxy.kubeconfig,
        ]);
        const patiently = (check: () => unknown) => eventually(check, { timeout: 50_000 });
        await patiently(() => t.apply(Vault, 'main'));
        await t.ready(Vault, 'main');

        writeFiles(folder, { 'src/main.ts': 'broken' });
        await patiently(() => expect(output.stderr).toContain('The last good one keeps running'));
        writeFiles(folder, { 'src/main.ts': runsVault({ group, isUpgrade: true }) });
        await patiently(async () => expect((await t.get(ConfigMap, 'main'))?.data).toMatchObject({ mode: 'fast' }));

        child.kill('SIGTERM');
        expect((await ended).code).toBe(0);
        await eventually(() => expect(t.proxy.openWatches).toEqual([]));
      },
      { start: false, withoutCrds: [Vault] },
    ),
  120_000,
);
