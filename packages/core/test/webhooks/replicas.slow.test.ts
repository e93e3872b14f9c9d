import { expect, test } from '@jest/globals';
import { ConfigMap, Secret, ValidatingWebhookConfiguration } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { authoritiesIn } from '../../src/serve/webhooks/certificates.js';
import { admitting, crates } from './fixtures.js';

const config = { webhooks: { certificateLifetime: '15s', shutdownDelay: '1s' } };

test('with two replicas and steady writes, rotating the certificates and restarting each replica fails no call', () => {
  const { V1, V2, operator } = crates('rotation.webhooks.example.com');
  const mutate = ({ spec }) => void (spec.size.unit = `unit-${spec.size.count}`);
  return withOperator(
    admitting({ resource: V2 }, { mutate, validate() {} }, operator),
    async (t) => {
      const name = `webhooks-${t.namespace}`;
      const failures: string[] = [];
      let [count, isDone] = [100, false];
      const keepWriting = async (key: string) => {
        while (!isDone) {
          const own = count++;
          try {
            await t.apply(V1, key, { spec: { count: own } });
            expect((await t.get(V2, key)).spec.size).toEqual({ count: own, unit: `unit-${own}` });
          } catch (error) {
            failures.push(String(error));
          }
        }
      };
      const writers = ['a', 'b', 'c'].map(keepWriting);

      const patiently = (check: () => Promise<void>) => eventually(check, { timeout: 30_000 });
      const authority = async () => atob((await t.get(Secret, name)).data['ca.crt']);
      const trusted = async () => {
        const { webhooks } = await t.get(ValidatingWebhookConfiguration, name);
        return authoritiesIn(atob(webhooks[0].clientConfig.caBundle), 0);
      };
      const rotate = async (meanwhile = async () => {}) => {
        const before = await authority();
        await patiently(async () => expect(await authority()).not.toBe(before));
        await meanwhile();
        await patiently(async () => expect(await trusted()).not.toContain(before));
      };
      try {
        const originals = t.runtimes;
        await rotate();
        await rotate(() => t.replaceOldestReplica());
        await rotate(() => t.replaceOldestReplica());
        expect(t.runtimes.filter((replica) => originals.includes(replica))).toEqual([]);
      } finally {
        isDone = true;
        await Promise.all(writers);
      }
      expect(failures).toEqual([]);
      expect(count).toBeGreaterThan(130);
    },
    { replicas: 2, config },
  );
}, 180_000);

test('every replica answers, and the others go on when one stops', () => {
  const instances = new Set();
  const rules = {
    validate() {
      instances.add(this);
    },
  };
  return withOperator(
    admitting({ resource: ConfigMap }, rules),
    async (t) => {
      let count = 0;
      const write = () => t.apply(ConfigMap, `c${count++}`);
      await eventually(async () => {
        await Promise.all([write(), write(), write(), write()]);
        expect(instances.size).toBe(2);
      });
      await t.scale(1);
      await Promise.all([write(), write(), write(), write()]);
    },
    { replicas: 2 },
  );
});
