import { expect, test } from '@jest/globals';
import { z } from 'zod';
import {
  ControllerConfiguration,
  type CrdManifest,
  defineResource,
  olderVersion,
  Operator,
} from '../../../core/src/index.js';
import { ConfigMap, CustomResourceDefinition } from '../../../core/src/kinds.js';
import { withOperator } from '../../src/index.js';
import { installCrds, LOOPBACK_LABEL } from '../../src/kit/crds.js';

const names = { group: 'crds.testing.tender.test', kind: 'Tank' };
const key = { name: `tanks.${names.group}` };
const v1 = defineResource({ ...names, version: 'v1', spec: z.object({ size: z.int() }) });
const current = { ...names, version: 'v2', spec: z.object({ litres: z.int() }) };
const both = defineResource({ ...current, olderVersions: [olderVersion(v1, {})] });

const withWebhook = (crd: CrdManifest): CrdManifest => {
  const webhook = { conversionReviewVersions: ['v1'], clientConfig: { url: 'https://127.0.0.1:1/convert' } };
  return {
    ...crd,
    metadata: { ...crd.metadata, labels: { [LOOPBACK_LABEL]: 'true' } },
    spec: { ...crd.spec, conversion: { strategy: 'Webhook', webhook } },
  };
};

@ControllerConfiguration({ resource: ConfigMap })
class Idle {
  reconcile() {}
}

test('a CRD keeps its conversion webhook if the server refuses the removal of a version', () =>
  withOperator(
    new Operator({ name: 'idle' }).register(Idle),
    async ({ client, controlPlane }) => {
      const strategy = async () => (await client.get(CustomResourceDefinition, key))?.spec.conversion?.strategy;
      await installCrds(client, [v1]);
      await installCrds(client, [both], withWebhook);
      const clientConfig = { caBundle: Buffer.from(controlPlane.ca).toString('base64') };
      await client.patch(CustomResourceDefinition, key, { spec: { conversion: { webhook: { clientConfig } } } });

      await expect(installCrds(client, [defineResource(current)])).rejects.toThrow('storedVersions');
      expect(await strategy()).toBe('Webhook');

      await client.patchStatus(CustomResourceDefinition, key, { storedVersions: ['v2'] });
      await installCrds(client, [defineResource(current)]);
      expect(await strategy()).toBe('None');
      await client.delete(CustomResourceDefinition, key);
    },
    { start: false },
  ));
