import { beforeAll, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { sharedControlPlane, type ControlPlaneAccess } from '../../../testing/src/control-plane/index.js';
import { connectAs } from '../../../testing/src/kit/admin.js';
import { installCrds } from '../../../testing/src/kit/crds.js';
import { ServerClient } from '../../src/client/server-client.js';
import { ConfigMap, Secret } from '../../src/kinds.js';
import { defineResource } from '../../src/resource/define-resource.js';
import { externalResource } from '../../src/resource/external-resource.js';
import { behindProxy, newNamespace } from './support.js';

const names = { group: `g${randomUUID().slice(0, 8)}.example.com`, version: 'v1', kind: 'Box' };
const Box = defineResource({ ...names, spec: z.object({ content: z.unknown() }) });

let plane: ControlPlaneAccess;
beforeAll(async () => {
  plane = await sharedControlPlane();
  const { client, close } = await connectAs('test', plane.kubeconfig);
  await installCrds(client, [Box]).finally(close);
}, 180_000);

async function connected() {
  const { proxy, transport } = await behindProxy(plane);
  const key = { namespace: await newNamespace(plane), name: 'a' };
  return { proxy, key, client: new ServerClient({ transport: () => transport, fieldManager: 'test' }) };
}

describe('a 404', () => {
  test('means absent when it names the object, at no further request', async () => {
    const { client, proxy, key } = await connected();
    for (const type of [ConfigMap, Secret, Box]) {
      for (const missing of [key, { ...key, namespace: 'no-such-namespace' }]) {
        expect([await client.get(type, missing), await client.delete(type, missing)]).toEqual([undefined, false]);
      }
    }
    expect(proxy.requests).toHaveLength(12);
  });

  test('means absent when discovery does not have the kind', async () => {
    const { client, key } = await connected();
    for (const other of [{ group: 'none.example.com' }, { kind: 'Crate' }]) {
      const type = externalResource({ ...names, ...other });
      expect([await client.get(type, key), await client.delete(type, key)]).toEqual([undefined, false]);
    }
  });

  test('is an error from a gateway, or for a version that is not served', async () => {
    const { client, proxy, key } = await connected();
    const expectUnknown = async (type) => {
      const unknown = { code: 404, message: expect.stringMatching(/^Cannot tell whether \w+ a exists/) };
      await expect(client.get(type, key)).rejects.toMatchObject(unknown);
      await expect(client.delete(type, key)).rejects.toMatchObject(unknown);
    };
    await expectUnknown(externalResource({ ...names, version: 'v2' }));
    for (const requests of [{ name: 'a' }, {}]) {
      proxy.inject(requests, { refuse: 404 });
      for (const type of [ConfigMap, Secret, Box]) await expectUnknown(type);
    }
  });
});

describe('an apply', () => {
  async function storing() {
    const { client, key } = await connected();
    return async (content) =>
      (await client.apply(Box, { metadata: key, spec: { content } }, { dryRun: true })).spec.content;
  }

  test('keeps every code point, in values and in keys', async () => {
    const store = await storing();
    const PLANE = 0x10000;
    for (let first = 0; first < 17 * PLANE; first += PLANE) {
      const content = {};
      for (let start = first; start < first + PLANE; start += 128) {
        if (start >= 0xd800 && start <= 0xdfff) continue;
        const text = String.fromCodePoint(...Array.from({ length: 128 }, (_, index) => start + index));
        content[text] = text;
      }
      expect(await store(content)).toEqual(content);
    }
  }, 60_000);

  test('keeps text and numbers that mean something else in YAML', async () => {
    const store = await storing();
    const pieces = [...' \t\n\r\0"\'\\/#:,{}[]&*!|>%?~\u007f\u0085\u00a0\u2028\u2029\ufeff\uffff🌍'];
    const words = ['<<', '---', '...', 'null', 'yes', '0x1', '1e3', '2001-01-01', '\\u0085'];
    const text = fc.string({ unit: fc.constantFrom(...pieces, ...words), maxLength: 4 });
    const number = fc.double({ min: -1e15, max: 1e15, noNaN: true }).map((value) => value + 0);
    const content = fc.dictionary(text, fc.oneof(text, number), { minKeys: 50, noNullPrototype: true });
    for (const sample of fc.sample(content, { seed: 1, numRuns: 20 })) expect(await store(sample)).toEqual(sample);
  });
});
