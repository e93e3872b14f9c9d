import { expect, test } from '@jest/globals';
import { Deployment } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { deploymentManifest } from '../src/generate/deployment.js';
import { fixedSite } from '../src/generate/site.js';
import { inspect } from '../src/inspect.js';
import { vaultOperator } from './fixtures/vault.js';
import { folderWith } from './support.js';

test('a server-side apply can turn leader election off, and on again', () => {
  const operator = vaultOperator({ group: 'strategy.cli.example.com' });
  return withOperator(operator, async (t) => {
    const strategies = [];
    for (const enabled of [true, false, true]) {
      const folder = folderWith({ 'operator.yaml': `leaderElection: { enabled: ${enabled} }` });
      const { spec } = await inspect(operator.definition, {}, folder);
      const applied = await t.client.apply(
        Deployment,
        deploymentManifest({ spec }, fixedSite(spec, t.namespace), { image: 'operator' }),
      );
      strategies.push(applied.spec.strategy.type);
    }
    expect(strategies).toEqual(['RollingUpdate', 'Recreate', 'RollingUpdate']);
  });
});
