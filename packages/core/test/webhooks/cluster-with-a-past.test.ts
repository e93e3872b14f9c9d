import { expect, test } from '@jest/globals';
import { customResourceDefinition } from 'kube-tender';
import {
  ConfigMap,
  CustomResourceDefinition,
  Secret,
  ServiceAccount,
  ValidatingWebhookConfiguration,
} from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { Runtime } from '../../src/internal.js';
import { issueCredentials } from '../../src/serve/webhooks/certificates.js';
import { admitting, crates, refusalOf, secretDataOf } from './fixtures.js';

const DAY = 86_400_000;
const gate = (resource = ConfigMap) => admitting({ resource }, { validate() {} });
const nameOf = (t) => `webhooks-${t.namespace}`;
const logged = (t, text: string) => t.logs.filter(({ message }) => message.includes(text));

test.each([
  ['was made immutable', { immutable: true, metadata: { labels: { 'kube-tender/webhooks-of': 'gate' } } }, 'immutable'],
  ['has lost its label', {}, 'expires on'],
])('a certificate that is due is still served if its Secret %s, and the log says why it stays', (_, fields, why) =>
  withOperator(
    gate(),
    async (t) => {
      const due = await issueCredentials(`${nameOf(t)}.${t.namespace}.svc`, 365 * DAY, Date.now() - 300 * DAY);
      const secret = await t.apply(Secret, nameOf(t), { ...fields, data: secretDataOf(due) });
      await t.start();
      expect(t.problems()).toEqual([]);
      await t.apply(ConfigMap, 'a');
      expect(logged(t, why)).toHaveLength(1);
      expect(JSON.stringify(t.logs)).not.toMatch(/PRIVATE KEY|LS0tLS1CRUdJT/);
      expect(await t.get(Secret, nameOf(t))).toEqual(secret);

      await t.delete(Secret, nameOf(t));
      expect((await t.waitFor(Secret, nameOf(t))).data['tls.crt']).not.toBe(secret.data['tls.crt']);
    },
    { start: false },
  ),
);

test('a CRD that is replaced gets its caBundle back', () => {
  const { V1, V2, operator } = crates('replaced.webhooks.example.com');
  return withOperator(operator, async (t) => {
    const name = `crates.${V2.group}`;
    const bundle = async () =>
      (await t.get(CustomResourceDefinition, name)).spec.conversion.webhook.clientConfig.caBundle;
    const before = await bundle();
    await t.patch(CustomResourceDefinition, name, {
      spec: { conversion: { webhook: { clientConfig: { caBundle: null } } } },
    });
    await eventually(async () => expect(await bundle()).toBe(before));
    await eventually(() => t.apply(V1, 'a', { spec: { count: 1 } }));
    expect((await t.reconciled(V2, 'a')).spec).toEqual({ size: { count: 1 } });
  });
});

test('a webhook that calls another Service is left alone, and the log says so once', () =>
  withOperator(gate(), async (t) => {
    const key = { name: nameOf(t) };
    await t.client.jsonPatch(ValidatingWebhookConfiguration, key, [
      { op: 'replace', path: '/webhooks/0/clientConfig/service/name', value: 'other' },
      { op: 'remove', path: '/webhooks/0/clientConfig/caBundle' },
    ]);
    await eventually(() => expect(logged(t, `calls the Service ${t.namespace}/other`)).toHaveLength(1));
    await t.delete(Secret, nameOf(t));
    await t.waitFor(Secret, nameOf(t));
    expect(logged(t, 'calls the Service')).toHaveLength(1);
    expect((await t.get(ValidatingWebhookConfiguration, key)).webhooks[0].clientConfig.caBundle).toBeUndefined();
  }));

test('an operator does not start on a CRD that lacks the conversion, where its first write would erase fields', async () => {
  const { V1, V2, operator } = crates('unconverted.webhooks.example.com');
  await withOperator(
    admitting({ resource: V1 }, { validate() {} }),
    async (t) => {
      await t.apply(V1, 'a', { spec: { count: 3 } });
      await t.client.apply(CustomResourceDefinition, customResourceDefinition(V2));
      await eventually(() => t.list(V2));
      const env = { KUBECONFIG: t.proxy.kubeconfig };
      const config = { http: { port: 0 }, webhooks: { port: 0, namespace: t.namespace }, log: { level: 'error' } };
      const runtime = await Runtime.create(operator.definition, {
        env,
        cwd: t.controlPlane.directory,
        overrides: config,
      });
      try {
        expect((await refusalOf(runtime.start())).message).toMatch(/has no conversion webhook.*tender generate/);
      } finally {
        await runtime.stop();
      }
      expect((await t.get(V1, 'a')).spec).toEqual({ count: 3 });
    },
    { start: false },
  );
});

test.each([
  [Secret, 'gate-settings', { stringData: { key: 'right' } }],
  [ConfigMap, 'kube-root-ca.crt', { data: { other: 'x' } }],
  [ServiceAccount, 'gate', { imagePullSecrets: [{ name: 'right' }] }],
])('with the operator down, what its Pod needs can be put right (%#)', (type, name, fields) =>
  withOperator(gate(type), async (t) => {
    const elsewhere = await t.createNamespace();
    await t.crash();
    await t.apply(type, name, fields);
    for (const key of ['other', { name, namespace: elsewhere }])
      expect((await refusalOf(t.apply(type, key, fields))).message).toContain('failed calling webhook');
  }),
);
