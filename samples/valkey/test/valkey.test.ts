import { expect, test } from '@jest/globals';
import { render, withOperator } from 'kube-tender/testing';
import { Server } from '../src/dependents.js';
import operator from '../src/operator.js';
import { Valkey } from '../src/valkey.js';

test('an override merges by name, and cannot change the label that selects the Pods', async () => {
  const podTemplate = {
    metadata: { labels: { team: 'shop', 'samples.example.com/valkey': 'other' } },
    spec: {
      containers: [
        { name: 'valkey', image: 'valkey:next' },
        { name: 'exporter', image: 'exporter:1' },
      ],
    },
  };
  const valkey = await render(operator, Valkey, 'cache', { spec: { podTemplate } });
  expect(valkey.desired(Server)?.spec?.template).toMatchObject({
    metadata: { labels: { team: 'shop', 'samples.example.com/valkey': 'cache' } },
    spec: { containers: [{ image: 'valkey:next', ports: [{ containerPort: 6379 }] }, { name: 'exporter' }] },
  });
});

test('the server refuses less storage, a malformed size, and a name that a Service cannot have', () =>
  withOperator(
    operator,
    async (t) => {
      await t.apply(Valkey, 'cache', { spec: { storage: '2Gi' } });
      await t.apply(Valkey, 'cache', { spec: { storage: '2048Mi' } });
      for (const spec of [{ storage: '2G' }, { storage: 1024 }, {}])
        await expect(t.apply(Valkey, 'cache', { spec })).rejects.toThrow('storage cannot shrink');
      await expect(t.apply(Valkey, 'other', { spec: { storage: 'ten gigs' } })).rejects.toThrow('spec.storage');
      for (const name of ['a.b', '1st', 'x'.repeat(53)])
        await expect(t.apply(Valkey, name, { spec: {} })).rejects.toThrow('the name must');
    },
    { start: false },
  ));
