import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { ConfigMap, Secret, ValidatingWebhookConfiguration } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { issueCredentials } from '../../src/serve/webhooks/certificates.js';
import { jsonPatchBetween } from '../../src/serve/webhooks/json-patch.js';
import { admitting, crates, refusalOf } from './fixtures.js';

const gate = () => admitting({ resource: ConfigMap }, { validate() {} });
const nameOf = (t) => `webhooks-${t.namespace}`;
const hostOf = (t) => `${nameOf(t)}.${t.namespace}.svc`;
const certificateOf = async (t) => (await t.get(Secret, nameOf(t)))?.data['tls.crt'];
const bundleOf = async (t) =>
  (await t.get(ValidatingWebhookConfiguration, nameOf(t))).webhooks[0].clientConfig.caBundle;

/** Calls the test's operator directly. With no `body`, the request is left unfinished after `start`. */
async function call(t, path: string, { body, start = '', ca, method = 'POST', headers = {} }: any) {
  const target = { host: '127.0.0.1', port: t.runtime.webhooks.port, servername: hostOf(t), agent: false };
  const sent = request({ ...target, ca, path, method, headers: { 'content-type': 'application/json', ...headers } });
  if (body === undefined) sent.write(start);
  else sent.end(typeof body === 'string' ? body : JSON.stringify(body));
  const [response] = await once(sent, 'response');
  const serial = response.socket.getPeerCertificate().serialNumber;
  sent.on('error', () => {});
  return { status: response.statusCode, text: await text(response), serial };
}

test('a malformed or oversized review gets a 4xx that quotes nothing of it', () => {
  const { V1, V2, operator } = crates('malformed.webhooks.example.com');
  return withOperator(admitting({ resource: ConfigMap }, { validate() {} }, operator), async (t) => {
    const ca = atob(await bundleOf(t));
    const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'private' } };
    const admission = (fields) => ({
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      request: { uid: '1', operation: 'CREATE', object, ...fields },
    });
    const conversion = (objects) => ({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'ConversionReview',
      request: { uid: '1', desiredAPIVersion: V1.apiVersion, objects },
    });
    const cases: [number, string, object][] = [
      [200, '/validate/rules', { body: admission({}) }],
      [200, '/convert', { body: conversion([{ apiVersion: V2.apiVersion, kind: V2.kind }]) }],
      ...['', '{"private', 'null', '[]', '['.repeat(100_000), conversion([])].map((body) => [
        400,
        '/validate/rules',
        { body },
      ]),
      ...[
        { uid: 1 },
        { operation: 'private' },
        { operation: 'UPDATE' },
        { object: null },
        { object: { ...object, kind: 'Pod' } },
      ].map((fields) => [400, '/validate/rules', { body: admission(fields) }]),
      ...[null, [null], [{}], [object]].map((objects) => [400, '/convert', { body: conversion(objects) }]),
      [404, '/private', { body: admission({}) }],
      [405, '/convert', { method: 'GET', body: '' }],
      [415, '/convert', { body: '{}', headers: { 'content-type': 'text/private' } }],
      [413, '/convert', { start: '{', headers: { 'content-length': 64 * 2 ** 20 + 1 } }],
      [413, '/validate/rules', { start: ' '.repeat(7 * 2 ** 20 + 1) }],
    ];
    const replies = [];
    for (const [, path, options] of cases) replies.push(await call(t, path, { ...options, ca }));
    expect(replies.map(({ status }) => status)).toEqual(cases.map(([status]) => status));
    expect(JSON.stringify(replies)).not.toContain('private');
    await t.apply(ConfigMap, 'still-served');
  });
});

test('a deleted or damaged Secret and a removed caBundle are put back, and a restart writes nothing', () =>
  withOperator(gate(), async (t) => {
    const [certificate, bundle] = [await certificateOf(t), await bundleOf(t)];
    await t.delete(Secret, nameOf(t));
    await eventually(async () => expect(await certificateOf(t)).toBe(certificate));
    await t.patch(Secret, nameOf(t), { data: { 'tls.crt': btoa('damaged') } });
    await eventually(async () => expect(await certificateOf(t)).toBe(certificate));
    const removal = [{ op: 'remove', path: '/webhooks/0/clientConfig/caBundle' }];
    await t.client.jsonPatch(ValidatingWebhookConfiguration, { name: nameOf(t) }, removal);
    await eventually(async () => expect(await bundleOf(t)).toBe(bundle));

    await t.stop();
    const before = t.proxy.requests.length;
    await t.start();
    expect(t.proxy.requests.slice(before).filter(({ method }) => method !== 'GET')).toEqual([]);
    await t.apply(ConfigMap, 'a');
  }));

test("someone else's Secret of the same name is left alone, and the operator says why it is not ready", () =>
  withOperator(
    gate(),
    async (t) => {
      const theirs = await t.apply(Secret, nameOf(t), { stringData: { password: 'theirs' } });
      await t.start();
      expect(t.problems()).toEqual([expect.stringContaining("is not this operator's, so it is left alone")]);
      expect(await t.get(Secret, nameOf(t))).toEqual(theirs);
      await t.delete(Secret, nameOf(t));
      await eventually(() => expect(t.problems()).toEqual([]));
    },
    { start: false },
  ));

test('certificates from files are followed, as Windows saves them too, and a bad pair is named', () => {
  let certificateDirectory: string;
  return withOperator(
    gate(),
    async (t) => {
      certificateDirectory = mkdtempSync(join(t.controlPlane.directory, 'certificates-'));
      const save = (cert: string, key: string) => {
        writeFileSync(join(certificateDirectory, 'tls.crt'), cert);
        writeFileSync(join(certificateDirectory, 'tls.key'), key);
      };
      const [first, second] = await Promise.all([1, 2].map(() => issueCredentials(hostOf(t), 60_000)));
      const ca = [...first.authorities, ...second.authorities].join('');
      const served = async () => (await call(t, '/readyz', { ca, method: 'GET', body: '' })).serial;

      save(first.cert, second.key);
      expect((await refusalOf(t.start())).message).toContain('are not a certificate and its key');
      await t.crash();

      save(first.cert, first.key);
      const injectAuthority = async () => {
        const { webhooks } = await t.waitFor(ValidatingWebhookConfiguration, nameOf(t));
        const patch = webhooks.map((_, at) => ({
          op: 'add',
          path: `/webhooks/${at}/clientConfig/caBundle`,
          value: btoa(ca),
        }));
        await t.client.jsonPatch(ValidatingWebhookConfiguration, { name: nameOf(t) }, patch);
      };
      await Promise.all([t.start(), injectAuthority()]);
      await t.apply(ConfigMap, 'a');
      expect(await served()).toBe(new X509Certificate(first.cert).serialNumber);

      const onWindows = (pem: string) => `\uFEFF${pem.replaceAll('\n', '\r\n')}`;
      save(onWindows(second.cert), onWindows(second.key));
      await eventually(async () => expect(await served()).toBe(new X509Certificate(second.cert).serialNumber));
      expect(await t.list(Secret)).toEqual([]);
    },
    { start: false, config: () => ({ webhooks: { certificateDirectory } }) },
  );
});

test('the patch between two objects turns one into the other on a real server', () =>
  withOperator(gate(), async (t) => {
    const key = fc.constantFrom('a', 'b', 'a.b/c', 'constructor');
    const finalizers = fc.uniqueArray(fc.constantFrom('a/a', 'a/b', 'a/c'), { minLength: 1 });
    const metadata = fc.record(
      { annotations: fc.dictionary(key, fc.string(), { minKeys: 1 }), finalizers },
      { requiredKeys: [] },
    );
    let from = {};
    const { metadata: target } = await t.apply(ConfigMap, 'a');
    for (const to of fc.sample(metadata, { seed: 1, numRuns: 30 })) {
      const patch = jsonPatchBetween({ metadata: from }, { metadata: to });
      const { annotations, finalizers: held } = (await t.client.jsonPatch(ConfigMap, target, patch)).metadata;
      expect({ annotations, finalizers: held }).toEqual({ ...(from = to) });
    }
  }));
