import { expect, test } from '@jest/globals';
import { ConfigMap, Secret, ValidatingWebhookConfiguration } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { authoritiesIn, issueCredentials } from '../../src/serve/webhooks/certificates.js';
import { admitting, crates, secretDataOf } from './fixtures.js';

// A renewal has a third of the lifetime, and on a busy machine it needs well over five seconds.
const config = { webhooks: { certificateLifetime: '60s', shutdownDelay: '1s' } };

test('with two replicas and steady writes, rotating or restoring the certificates and restarting each replica fails no call', () => {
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

      const patiently = (check: () => Promise<void>) => eventually(check, { timeout: 60_000 });
      const authority = async () => atob((await t.get(Secret, name)).data['ca.crt']);
      const trusted = async () => {
        const { webhooks } = await t.get(ValidatingWebhookConfiguration, name);
        return authoritiesIn(atob(webhooks[0].clientConfig.caBundle), 0);
      };
      const rotate = async (begin = async () => {}) => {
        const before = await authority();
        await begin();
        await patiently(async () => expect(await authority()).not.toBe(before));
        await t.replaceOldestReplica();
        await patiently(async () => expect(await trusted()).not.toContain(before));
      };
      try {
        const originals = t.runtimes;
        // A restore brings back a certificate that no bundle vouches for. It is then renewed in the usual way.
        await rotate(async () => {
          const restored = await issueCredentials(`${name}.${t.namespace}.svc`, 50_000);
          await t.patch(Secret, name, { data: secretDataOf(restored) });
        });
        await rotate();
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
}, 240_000);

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
